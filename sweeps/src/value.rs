//! Checked values: what labels are written from and selectors are matched against.

use std::fmt;
use std::ops::Index;

use itertools::Itertools;
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde_json::Value as Json;

use crate::error::Origin;

/// A setting's value. A choice holds every option that its description lists, set or not, so a
/// value can be changed and read without the registry.
#[derive(Debug, Clone)]
pub(crate) struct Value {
    pub(crate) origin: Origin,
    pub(crate) data: Data,
    pub(crate) options: Vec<(&'static str, Value)>,
}

#[derive(Debug, Clone)]
pub(crate) enum Data {
    /// Optional and not given, or without effect.
    Unset,
    /// Required and not given so far.
    Missing,
    Number(f64),
    /// A choice, or a plain word.
    Name(&'static str),
    /// Text, or any value for a program.
    Json(Json),
    /// Options that belong to no choice, like those of `split`.
    Group,
    List(Vec<Value>),
    /// Probabilities by candidate.
    Shares(Vec<(String, f64)>),
}

impl Data {
    /// Whether two values are the same but for their options. Lists are not compared.
    pub(crate) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unset, Self::Unset) | (Self::Group, Self::Group) => true,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Name(a), Self::Name(b)) => a == b,
            (Self::Json(a), Self::Json(b)) => a == b || (a.is_number() && a.as_f64() == b.as_f64()),
            (Self::Shares(a), Self::Shares(b)) => {
                a.len() == b.len() && a.iter().all(|share| b.contains(share))
            }
            _ => false,
        }
    }
}

static UNSET: Value = Value::unwritten(Data::Unset);

/// An option that a value does not have reads as unset.
impl Index<&str> for Value {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        self.option(key).unwrap_or(&UNSET)
    }
}

impl Value {
    pub(crate) const fn unwritten(data: Data) -> Self {
        Self { origin: Origin::Default, data, options: Vec::new() }
    }

    pub(crate) fn option(&self, key: &str) -> Option<&Self> {
        self.options.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub(crate) fn option_mut(&mut self, key: &str) -> Option<&mut Self> {
        self.options.iter_mut().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// Gives an option, if there is one by that name, a value that labels will not show.
    pub(crate) fn fill(&mut self, key: &str, data: Data) {
        if let Some(option) = self.option_mut(key) {
            *option = Self::unwritten(data);
        }
    }

    pub(crate) fn is_set(&self) -> bool {
        !matches!(self.data, Data::Unset | Data::Missing)
    }

    /// Whether the user wrote any part of it.
    pub(crate) fn is_written(&self) -> bool {
        self.origin != Origin::Default || self.children().any(Self::is_written)
    }

    pub(crate) fn items(&self) -> &[Self] {
        if let Data::List(items) = &self.data { items } else { &[] }
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = &Self> {
        self.items().iter().chain(self.options.iter().map(|(_, option)| option))
    }

    /// Calls `visit` on this value and then on everything within it.
    pub(crate) fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        if let Data::List(items) = &mut self.data {
            items.iter_mut().for_each(|item| item.walk_mut(visit));
        }
        self.options.iter_mut().for_each(|(_, option)| option.walk_mut(visit));
    }

    /// The name of a choice, and empty for anything else.
    pub(crate) fn name(&self) -> &'static str {
        if let Data::Name(name) = self.data { name } else { "" }
    }

    pub(crate) fn as_number(&self) -> Option<f64> {
        if let Data::Number(number) = self.data { Some(number) } else { None }
    }

    pub(crate) fn number(&self) -> f64 {
        self.as_number().expect("its description makes it a number")
    }

    /// A word, as the variant of `T` that has its name.
    pub(crate) fn as_variant<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(IntoDeserializer::<value::Error>::into_deserializer(self.name())).ok()
    }

    pub(crate) fn variant<T: DeserializeOwned>(&self) -> T {
        self.as_variant().expect("its description lists only variants")
    }

    fn labelled_options(&self) -> impl Iterator<Item = &(&'static str, Self)> {
        let is_group = matches!(self.data, Data::Group);
        self.options
            .iter()
            .filter(move |(_, option)| option.is_set() && (is_group || option.is_written()))
    }
}

/// The label: a name, then the options that the user wrote, as in `rk4 step=0.5`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nested = |value: &Self| match value.labelled_options().next() {
            Some(_) => format!("({value})"),
            None => value.to_string(),
        };
        let mut options =
            self.labelled_options().map(|(key, option)| format!("{key}={}", nested(option)));
        match &self.data {
            Data::Unset | Data::Missing => Ok(()),
            Data::Number(number) => f.write_str(&number_text(*number)),
            Data::Name(name) => {
                f.write_str(name)?;
                options.try_for_each(|option| write!(f, " {option}"))
            }
            // Text keeps its quotes where it would pass for another value.
            Data::Json(Json::String(text)) if !text.is_empty() && text.parse::<Json>().is_err() => {
                f.write_str(text)
            }
            Data::Json(json) => write!(f, "{json}"),
            Data::Group => f.write_str(&options.join(" ")),
            Data::List(items) => write!(f, "[{}]", items.iter().map(nested).format(", ")),
            Data::Shares(shares) => {
                let shares =
                    shares.iter().map(|(name, share)| format!("{name}={}", number_text(*share)));
                write!(f, "({})", shares.format(" "))
            }
        }
    }
}

/// The one way that a number is written, however it was spelt: `200`, `0.001`, `1e-5`.
pub(crate) fn number_text(number: f64) -> String {
    let text = format!("{number:?}");
    text.strip_suffix(".0").map(str::to_owned).unwrap_or(text)
}
