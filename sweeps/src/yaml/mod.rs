//! YAML as a tree whose nodes know where they were written.

mod overrides;
mod read;
mod source;

pub use read::MAX_FILE_BYTES;
pub(crate) use source::Source;

use itertools::Itertools;
use serde_json::Value as Json;

use crate::error::{Checked, Fault, Origin, Problem};
use crate::value::number_text;

/// A YAML value, with aliases and merge keys already followed.
#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub(crate) origin: Origin,
    pub(crate) content: Content,
}

#[derive(Debug, Clone)]
pub(crate) enum Content {
    Null,
    Flag(bool),
    /// Written with no point and no exponent.
    Integer(i64),
    Number(f64),
    Text(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

/// A member of a mapping. The origin is the key's.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) key: String,
    pub(crate) origin: Origin,
    pub(crate) value: Node,
}

impl Node {
    /// The fault of finding this node where `key` needs something else.
    pub(crate) fn expected(&self, key: &str, expected: impl ToString) -> Fault {
        let found = match &self.content {
            Content::Null => "empty".to_owned(),
            Content::Flag(flag) => flag.to_string(),
            Content::Integer(number) => number.to_string(),
            Content::Number(number) => number_text(*number),
            Content::Text(text) => format!("`{text}`"),
            Content::List(items) if items.is_empty() => "an empty list".to_owned(),
            Content::List(_) => "a list".to_owned(),
            Content::Map(entries) if entries.is_empty() => "an empty mapping".to_owned(),
            Content::Map(_) => "a mapping".to_owned(),
        };
        Problem::Expected { key: key.to_owned(), expected: expected.to_string(), found }
            .at(self.origin)
    }

    /// Quotes are forgiven, since other YAML readers need them around `1e-5`, and so is `10_000`.
    pub(crate) fn as_number(&self) -> Option<f64> {
        let number = match &self.content {
            Content::Integer(number) => *number as f64,
            Content::Number(number) => *number,
            Content::Text(text) => text.replace('_', "").parse().ok()?,
            _ => return None,
        };
        // Adding zero turns -0 into 0, which would otherwise be another identity.
        number.is_finite().then_some(number + 0.0)
    }

    pub(crate) fn text(&self, key: &str) -> Checked<String> {
        match &self.content {
            Content::Text(text) => Ok(text.trim().to_owned()),
            Content::Number(number) => Ok(number_text(*number)),
            _ => self.verbatim(key),
        }
    }

    /// Text exactly as it was written, which a number such as `3.10` no longer is.
    pub(crate) fn verbatim(&self, key: &str) -> Checked<String> {
        match &self.content {
            Content::Text(text) => Ok(text.clone()),
            Content::Flag(flag) => Ok(flag.to_string()),
            Content::Integer(number) => Ok(number.to_string()),
            Content::Number(_) => Err(self.expected(key, "text, which takes quotes here")),
            _ => Err(self.expected(key, "text")),
        }
    }

    pub(crate) fn flag(&self, key: &str) -> Checked<bool> {
        match self.content {
            Content::Flag(flag) => Ok(flag),
            _ => self.one_of(key, &[("true", true), ("false", false)]),
        }
    }

    /// The same value in JSON, with each mapping's keys sorted.
    pub(crate) fn json(&self, key: &str) -> Checked<Json> {
        Ok(match &self.content {
            Content::Null => Json::Null,
            Content::Flag(flag) => (*flag).into(),
            Content::Integer(number) => (*number).into(),
            Content::Number(_) => {
                self.as_number().ok_or_else(|| self.expected(key, "finite"))?.into()
            }
            Content::Text(text) => text.as_str().into(),
            Content::List(items) => items.iter().map(|item| item.json(key)).try_collect()?,
            Content::Map(entries) => {
                let sorted = entries.iter().sorted_by_key(|entry| &entry.key);
                sorted.map(|entry| Ok((entry.key.clone(), entry.value.json(key)?))).try_collect()?
            }
        })
    }

    /// Finds the name that this node spells, in any case.
    pub(crate) fn one_of<T: Copy>(&self, what: &str, named: &[(&str, T)]) -> Checked<T> {
        let names = || named.iter().map(|(name, _)| *name);
        let Content::Text(text) = &self.content else {
            return Err(
                self.expected(what, format!("one of {}", names().collect::<Vec<_>>().join(", ")))
            );
        };
        let found = named.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        found
            .map(|(_, item)| *item)
            .ok_or_else(|| Problem::unknown(what, text, names()).at(self.origin))
    }

    /// The items of a list. Anything else stands for a list of itself alone, and null for an empty one.
    pub(crate) fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            Content::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// Like [`Node::items`], where there must be at least one.
    pub(crate) fn some_items(&self, key: &str) -> Checked<&[Node]> {
        Some(self.items())
            .filter(|items| !items.is_empty())
            .ok_or_else(|| self.expected(key, "one or more values"))
    }

    /// The members of a mapping. Null stands for an empty one, as when all its lines are commented out.
    pub(crate) fn entries(&self, key: &str) -> Checked<&[Entry]> {
        match &self.content {
            Content::Map(entries) => Ok(entries),
            Content::Null => Ok(&[]),
            _ => Err(self.expected(key, "a mapping")),
        }
    }

    /// The values under `keys`, in that order, of a mapping that may have no others.
    pub(crate) fn fields<const N: usize>(
        &self,
        key: &str,
        keys: [&str; N],
    ) -> Checked<[Option<&Node>; N]> {
        if let Some(stray) =
            self.entries(key)?.iter().find(|entry| !keys.contains(&entry.key.as_str()))
        {
            return Err(Problem::unknown("key", &stray.key, keys).at(stray.origin));
        }
        Ok(keys.map(|key| self.get(key)))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        let Content::Map(entries) = &self.content else { return None };
        entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    /// The fault of this mapping having no `key`.
    pub(crate) fn missing(&self, owner: &str, key: &'static str) -> Fault {
        Problem::Missing { owner: owner.to_owned(), key }.at(self.origin)
    }
}
