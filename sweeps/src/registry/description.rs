//! The vocabulary in which settings and choices are described.

use std::fmt;
use std::ops::{Bound, RangeBounds};

use crate::value::number_text;

/// Something that a sweep can choose by name, and its options.
#[derive(Debug, Clone, Copy)]
pub struct Description {
    /// In lower case.
    pub name: &'static str,
    /// Within a family, options of one name must be of one kind, since a dotted path reaches them all.
    pub options: &'static [Setting],
}

impl Description {
    /// A choice with these options.
    pub const fn new(name: &'static str, options: &'static [Setting]) -> Self {
        Self { name, options }
    }
}

/// A setting, or an option of a choice.
#[derive(Debug, Clone, Copy)]
pub struct Setting {
    /// Its key.
    pub name: &'static str,
    /// What it can be.
    pub kind: Kind,
    /// What it is when neither the sweep nor the task gives it.
    pub fallback: Fallback,
}

impl Setting {
    /// A required setting.
    pub const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, fallback: Fallback::Required }
    }

    /// A required number.
    pub const fn number(name: &'static str, range: Range) -> Self {
        Self::new(name, Kind::Number(range))
    }

    /// One of these words, and by default the first.
    pub const fn word(name: &'static str, words: &'static [&'static str]) -> Self {
        Self::new(name, Kind::Word(words)).or_named(words[0])
    }

    /// One of these choices, and by default the first.
    pub const fn choice(name: &'static str, members: &'static [Description]) -> Self {
        Self::new(name, Kind::Choice(Family::Listed(members))).or_named(members[0].name)
    }

    /// Makes it optional. An option added to a released task or regulariser must be optional, or the
    /// identities of stored trainings would change.
    pub const fn optional(self) -> Self {
        Self { fallback: Fallback::Unset, ..self }
    }

    /// Gives it a number as its default.
    pub const fn or(self, number: f64) -> Self {
        Self { fallback: Fallback::Number(number), ..self }
    }

    /// Gives it a word or a choice as its default.
    pub const fn or_named(self, name: &'static str) -> Self {
        Self { fallback: Fallback::Name(name), ..self }
    }
}

/// What a setting can be.
#[derive(Debug, Clone, Copy)]
pub enum Kind {
    /// A number.
    Number(Range),
    /// One of these words.
    Word(&'static [&'static str]),
    /// Any text, without the spaces around it.
    Text,
    /// Text that is kept exactly as it is written.
    Verbatim,
    /// Whatever JSON can hold.
    Any,
    /// A list of one or more.
    List(&'static Kind),
    /// A mapping of options.
    Group(&'static [Setting]),
    /// A bare name, or a mapping of `name` and options.
    Choice(Family),
    /// A number or a choice.
    NumberOr(Range, Family),
    /// A mapping of candidates to probabilities, or a choice.
    SharesOr(Family),
}

/// The members that a choice is made among.
#[derive(Debug, Clone, Copy)]
pub enum Family {
    /// These and no others.
    Listed(&'static [Description]),
    /// The registry's tasks.
    Tasks,
    /// The models.
    Models,
    /// The sweep's `nets`, and the task's own network, which a mapping with no `name` means.
    Nets(&'static Description),
    /// The registry's solvers, and these.
    Solvers(&'static [Description]),
    /// The registry's regularisers, and these.
    Regularizers(&'static [Description]),
}

/// What a setting is when nothing gives it.
#[derive(Debug, Clone, Copy)]
pub enum Fallback {
    /// That is an error, except for a group, whose options have their own fallbacks.
    Required,
    /// Absent. It can also be written `none`.
    Unset,
    /// This number.
    Number(f64),
    /// This word or choice.
    Name(&'static str),
    /// A list of these choices.
    Names(&'static [&'static str]),
}

/// The finite numbers that a setting accepts.
#[derive(Debug, Clone, Copy)]
pub struct Range {
    /// The lower end.
    pub low: Bound<f64>,
    /// The upper end.
    pub high: Bound<f64>,
    /// Whether fractions are refused.
    pub whole: bool,
}

impl Range {
    /// Any number.
    pub const ANY: Self = Self::new(Bound::Unbounded, Bound::Unbounded);
    /// Above 0.
    pub const POSITIVE: Self = Self::new(Bound::Excluded(0.0), Bound::Unbounded);
    /// 0 or above.
    pub const NON_NEGATIVE: Self = Self::new(Bound::Included(0.0), Bound::Unbounded);
    /// From 0 to 1.
    pub const FRACTION: Self = Self::new(Bound::Included(0.0), Bound::Included(1.0));
    /// From 0 up to, but not, 1.
    pub const BELOW_ONE: Self = Self::new(Bound::Included(0.0), Bound::Excluded(1.0));
    /// A count that fits 32 bits, from 1.
    pub const COUNT: Self = Self::whole(1, 1_000_000_000);
    /// Every whole number that a float holds exactly.
    pub const SEED: Self = Self::whole(0, (1 << f64::MANTISSA_DIGITS) - 1);

    /// The numbers between two bounds.
    pub const fn new(low: Bound<f64>, high: Bound<f64>) -> Self {
        Self { low, high, whole: false }
    }

    /// The whole numbers from `low` to `high`.
    pub const fn whole(low: u64, high: u64) -> Self {
        Self { low: Bound::Included(low as f64), high: Bound::Included(high as f64), whole: true }
    }

    pub(crate) fn contains(self, number: f64) -> bool {
        (self.low, self.high).contains(&number) && (!self.whole || number.fract() == 0.0)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.whole { "a whole number" } else { "a number" })?;
        match self.low {
            Bound::Included(low) => write!(f, " from {}", number_text(low))?,
            Bound::Excluded(low) => write!(f, " above {}", number_text(low))?,
            Bound::Unbounded => {}
        }
        match (self.low, self.high) {
            (_, Bound::Included(high)) => write!(f, " up to {}", number_text(high)),
            (_, Bound::Excluded(high)) => write!(f, " to below {}", number_text(high)),
            (Bound::Included(_), Bound::Unbounded) => f.write_str(" up"),
            _ => Ok(()),
        }
    }
}
