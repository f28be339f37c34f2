//! Checks what is written under a key against its description, giving the values that it stands for.

use itertools::Itertools;

use crate::error::{Checked, Origin, Problem};
use crate::registry::{Fallback, Family, Kind, Range, Registry, Setting};
use crate::space::Space;
use crate::value::{Data, Value, number_text};
use crate::yaml::{Content, Entry, Node};

/// How far from 1 probabilities may sum, so that three of 0.333333 will do.
const SUM_TOLERANCE: f64 = 1e-5;

/// Whether `node` lists alternatives. Where the setting is itself a list, it takes a list of lists.
pub(crate) fn is_axis(node: &Node, kind: Kind) -> bool {
    let is_list = |node: &Node| matches!(node.content, Content::List(_));
    is_list(node) && (!matches!(kind, Kind::List(_)) || node.items().first().is_some_and(is_list))
}

impl Registry {
    /// The values that `node` gives to a setting.
    pub(crate) fn check(&self, node: &Node, setting: Setting) -> Checked<Space> {
        if !is_axis(node, setting.kind) {
            return self.check_alternative(node, setting);
        }
        let items = node.some_items(setting.name)?.iter();
        items.map(|item| self.check_alternative(item, setting)).try_collect().map(Space::union)
    }

    /// The values of one item of an axis.
    pub(crate) fn check_alternative(&self, node: &Node, setting: Setting) -> Checked<Space> {
        let is_none = match &node.content {
            _ if matches!(setting.kind, Kind::Any) => false,
            Content::Null => true,
            Content::Text(text) => text.eq_ignore_ascii_case("none"),
            _ => false,
        };
        match setting.fallback {
            Fallback::Unset if is_none => Ok(Space::single(node.origin, Data::Unset)),
            _ => self.check_one(node, setting.name, setting.kind),
        }
    }

    /// The point at which nothing is written.
    pub(crate) fn blank(&self, settings: &[Setting]) -> Value {
        let options =
            self.check_options("", &[], settings).expect("the settings' fallbacks are valid");
        Space::value(Origin::Default, Data::Group, options).get(0)
    }

    pub(crate) fn check_one(&self, node: &Node, key: &str, kind: Kind) -> Checked<Space> {
        let single = |data| Space::single(node.origin, data);
        match kind {
            Kind::Number(range) => Ok(single(Data::Number(range.check(node, key)?))),
            Kind::Word(words) => {
                let words: Vec<_> = words.iter().map(|word| (*word, *word)).collect();
                Ok(single(Data::Name(node.one_of(key, &words)?)))
            }
            Kind::Text => Ok(single(Data::Json(node.text(key)?.into()))),
            Kind::Verbatim => Ok(single(Data::Json(node.verbatim(key)?.into()))),
            Kind::Any => Ok(single(Data::Json(node.json(key)?))),
            Kind::List(item) => {
                let items =
                    node.some_items(key)?.iter().map(|node| self.check_one(node, key, *item));
                Ok(Space::list(node.origin, items.collect::<Checked<_>>()?))
            }
            Kind::Group(options) => {
                let entries: Vec<_> = node.entries(key)?.iter().collect();
                Ok(Space::value(
                    node.origin,
                    Data::Group,
                    self.check_options(key, &entries, options)?,
                ))
            }
            Kind::NumberOr(range, _) if node.as_number().is_some() => {
                self.check_one(node, key, Kind::Number(range))
            }
            Kind::SharesOr(_)
                if matches!(node.content, Content::Map(_)) && node.get("name").is_none() =>
            {
                check_shares(node, key).map(single)
            }
            Kind::Choice(family) | Kind::NumberOr(_, family) | Kind::SharesOr(family) => {
                self.check_choice(node, key, family)
            }
        }
    }

    fn check_choice(&self, node: &Node, key: &str, family: Family) -> Checked<Space> {
        let (name, entries) = match &node.content {
            Content::Map(entries) => {
                (node.get("name"), entries.iter().filter(|entry| entry.key != "name").collect())
            }
            _ => (Some(node), Vec::new()),
        };
        let members: Vec<_> =
            self.members(family).into_iter().map(|member| (member.name, member)).collect();
        let member = match (name, family) {
            (Some(name), Family::Nets(_)) if name.as_number().is_some() => {
                return Err(name.expected(key, "the name of one of `nets`, or a mapping"));
            }
            (Some(name), _) => name.one_of(key, &members)?,
            (None, Family::Nets(own)) => *own,
            (None, _) => return Err(node.missing(&format!("a mapping under `{key}`"), "name")),
        };
        Ok(Space::value(
            node.origin,
            Data::Name(member.name),
            self.check_options(member.name, &entries, member.options)?,
        ))
    }

    fn check_options(
        &self,
        owner: &str,
        entries: &[&Entry],
        options: &[Setting],
    ) -> Checked<Vec<(&'static str, Space)>> {
        if let Some(stray) =
            entries.iter().find(|entry| options.iter().all(|option| option.name != entry.key))
        {
            let names = options.iter().map(|option| option.name);
            return Err(
                Problem::unknown(&format!("`{owner}` option"), &stray.key, names).at(stray.origin)
            );
        }
        let check = |option: &Setting| match entries.iter().find(|entry| entry.key == option.name) {
            Some(entry) => self.check(&entry.value, *option),
            None => self.fallback(*option),
        };
        options.iter().map(|option| Ok((option.name, check(option)?))).collect()
    }

    fn fallback(&self, setting: Setting) -> Checked<Space> {
        let node = |content| Node { origin: Origin::Default, content };
        let name = |name: &str| node(Content::Text(name.to_owned()));
        let node = match (setting.fallback, setting.kind) {
            (Fallback::Required, Kind::Group(_)) => node(Content::Null),
            (Fallback::Required, _) => return Ok(Space::single(Origin::Default, Data::Missing)),
            (Fallback::Unset, _) => return Ok(Space::single(Origin::Default, Data::Unset)),
            (Fallback::Number(number), _) => node(Content::Number(number)),
            (Fallback::Name(text), _) => name(text),
            (Fallback::Names(names), _) => {
                node(Content::List(names.iter().copied().map(name).collect()))
            }
        };
        self.check_one(&node, setting.name, setting.kind)
    }
}

impl Range {
    pub(crate) fn check(self, node: &Node, key: &str) -> Checked<f64> {
        node.as_number()
            .filter(|&number| self.contains(number))
            .ok_or_else(|| node.expected(key, self))
    }
}

fn check_shares(node: &Node, key: &str) -> Checked<Data> {
    let share = |entry: &Entry| {
        Ok((entry.key.to_lowercase(), Range::FRACTION.check(&entry.value, &entry.key)?))
    };
    let shares = node.entries(key)?.iter().map(share).collect::<Checked<Vec<_>>>()?;
    let sum = shares.iter().fold(0.0, |sum, (_, share)| sum + share);
    if (sum - 1.0).abs() > SUM_TOLERANCE {
        let sum = number_text((sum * 1e9).round() / 1e9);
        let message = format!(
            "these probabilities sum to {sum}, not 1; to compare distributions, list them as a conditional axis: \
             `{key}: [uniform, {{...}}]`"
        );
        return Err(Problem::Impossible(message).at(node.origin));
    }
    Ok(Data::Shares(shares))
}
