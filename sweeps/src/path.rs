//! Dotted paths, such as `regularizer.weight`.

use std::fmt;

use crate::error::{Checked, Origin, Problem};
use crate::registry::{Kind, Registry, Setting, settings};
use crate::value::{Data, Value};

/// The keys that lead to a setting or to an option within one. A path passes through a list into
/// all its items, and leads nowhere in a choice that lacks the option.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Path {
    keys: Vec<&'static str>,
    is_evaluation: bool,
}

impl Path {
    pub(crate) fn of(key: &'static str) -> Self {
        Self {
            keys: vec![key],
            is_evaluation: settings::EVALUATION.iter().any(|it| it.name == key),
        }
    }

    /// Finds the setting that `text` names, in a training or an evaluation.
    pub(crate) fn parse(
        text: &str,
        origin: Origin,
        registry: &Registry,
    ) -> Checked<(Self, Setting)> {
        // A program's setting is one name, whatever dots it has.
        if let Some(own) = registry.settings().iter().find(|setting| setting.name == text) {
            return Ok((Self { keys: vec![own.name], is_evaluation: false }, *own));
        }
        let mut found: Option<(Self, Setting)> = None;
        for key in text.split('.') {
            let valid = match &found {
                None => [registry.settings(), settings::EVALUATION].concat(),
                Some((_, parent)) => options_of(parent.kind, registry),
            };
            let Some(&setting) = valid.iter().find(|setting| setting.name == key) else {
                let what =
                    found.map_or("setting".to_owned(), |(path, _)| format!("`{path}` option"));
                return Err(Problem::unknown(&what, key, valid.iter().map(|setting| setting.name))
                    .at(origin));
            };
            let path = found.map_or(Self::of(setting.name), |(mut path, _)| {
                path.keys.push(setting.name);
                path
            });
            found = Some((path, setting));
        }
        Ok(found.expect("splitting gives at least one key"))
    }

    pub(crate) fn first(&self) -> &'static str {
        self.keys[0]
    }

    pub(crate) fn depth(&self) -> usize {
        self.keys.len()
    }

    pub(crate) fn is(&self, key: &str) -> bool {
        self.keys == [key]
    }

    /// Whether it leads to an option within what `other` leads to.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.depth() > other.depth() && self.keys.starts_with(&other.keys)
    }

    /// Whether it leads into an evaluation rather than a training.
    pub(crate) fn is_evaluation(&self) -> bool {
        self.is_evaluation
    }

    /// The first value that it leads to and `wanted` accepts.
    pub(crate) fn find<'a>(
        &self,
        root: &'a Value,
        wanted: &impl Fn(&Value) -> bool,
    ) -> Option<&'a Value> {
        fn descend<'a>(
            keys: &[&str],
            value: &'a Value,
            wanted: &impl Fn(&Value) -> bool,
        ) -> Option<&'a Value> {
            match (keys, &value.data) {
                ([], _) => wanted(value).then_some(value),
                (_, Data::List(items)) => items.iter().find_map(|item| descend(keys, item, wanted)),
                ([key, rest @ ..], _) => descend(rest, value.option(key)?, wanted),
            }
        }
        descend(&self.keys, root, wanted)
    }

    /// The label of what it leads to, if that is set.
    pub(crate) fn label(&self, root: &Value) -> Option<String> {
        self.find(root, &Value::is_set).map(Value::to_string)
    }

    /// Puts `new` wherever the path leads. Where it names the same choice as the value that it
    /// replaces, it keeps that value's options unless it has written ones.
    pub(crate) fn assign(&self, root: &mut Value, new: &Value) {
        fn descend(keys: &[&str], value: &mut Value, new: &Value) {
            match (keys, &mut value.data) {
                ([], _) => overlay(value, new),
                (_, Data::List(items)) => {
                    items.iter_mut().for_each(|item| descend(keys, item, new))
                }
                ([key, rest @ ..], _) => {
                    value.option_mut(key).into_iter().for_each(|option| descend(rest, option, new))
                }
            }
        }
        descend(&self.keys, root, new);
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.keys.join("."))
    }
}

fn overlay(old: &mut Value, new: &Value) {
    if new.options.is_empty() || !old.data.is(&new.data) {
        return old.clone_from(new);
    }
    old.origin = new.origin;
    for ((_, old), (_, new)) in old.options.iter_mut().zip(&new.options) {
        if new.is_written() {
            overlay(old, new);
        }
    }
}

/// Every option that some value of this kind has.
pub(crate) fn options_of(kind: Kind, registry: &Registry) -> Vec<Setting> {
    match kind {
        Kind::Number(_) | Kind::Word(_) | Kind::Text | Kind::Verbatim | Kind::Any => Vec::new(),
        Kind::Group(options) => options.to_vec(),
        Kind::List(item) => options_of(*item, registry),
        Kind::Choice(family) | Kind::NumberOr(_, family) | Kind::SharesOr(family) => {
            registry.members(family).iter().flat_map(|member| member.options).copied().collect()
        }
    }
}
