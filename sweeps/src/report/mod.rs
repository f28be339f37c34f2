//! The tables that a sweep asks for, with every selector already matched.
//!
//! A mistake in a report is thus found before any training, and filling a table in needs nothing
//! of the language: only positions in [`Sweep::conditions`](crate::Sweep::conditions).

mod catalogue;
mod layout;
mod spec;
mod stop_early;
mod tune;

pub(crate) use catalogue::Catalogue;
pub(crate) use spec::{KEYS as TABLE_KEYS, TableSpec};
pub use stop_early::StopEarly;
pub(crate) use stop_early::{KEYS as STOP_EARLY_KEYS, StopEarlySpec};
pub use tune::{Criterion, Goal, Margin};

use indexmap::IndexMap;

use crate::Labels;

/// A table without its numbers.
#[derive(Debug, Clone, PartialEq)]
pub struct Layout {
    /// Its `title`, or the sweep's name.
    pub title: String,
    /// What stands above each row's labels.
    pub headings: Vec<String>,
    /// The columns after the labels.
    pub columns: Vec<Column>,
    /// Whether every metric that the rows have comes before them, as for a program that names no `columns`.
    pub shows_all_metrics: bool,
    /// What follows each mean.
    pub spread: Spread,
    /// At least one.
    pub rows: Vec<LayoutRow>,
    /// The row that the others are compared with.
    pub baseline: Option<usize>,
    /// How each row picks one of its candidates.
    pub tuning: Option<Tuning>,
}

/// A column of a table.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Column {
    /// The statistics of this metric.
    Metric(String),
    /// The value of the setting at this dotted path.
    Setting(String),
}

impl Column {
    /// Its metric, or its setting's path.
    pub fn name(&self) -> &str {
        let (Self::Metric(name) | Self::Setting(name)) = self;
        name
    }

    /// Its metric, if it is not a setting.
    pub fn metric(&self) -> Option<&str> {
        matches!(self, Self::Metric(_)).then(|| self.name())
    }
}

/// A measure of spread across seeds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    /// The sample standard deviation.
    StandardDeviation,
    /// The standard error of the mean.
    StandardError,
}

impl Spread {
    /// Its name under `spread`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::StandardDeviation => "sd",
            Self::StandardError => "se",
        }
    }
}

/// A row of a table.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LayoutRow {
    /// One for each heading, empty where an axis has no effect.
    pub labels: Vec<String>,
    /// Exactly one, unless the table is tuned. Conditions are never pooled.
    pub candidates: Vec<Candidate>,
    /// A paper's numbers, by metric.
    pub published: IndexMap<String, Published>,
    /// Why the published numbers should not be held against ours.
    pub no_verdict: Option<String>,
}

/// A condition that a row may show.
#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    /// The condition.
    pub condition: usize,
    /// The condition, of the same cell, whose metrics tuning looks at.
    pub judged_at: usize,
    /// Its values for the table's [`Column::Setting`]s.
    pub settings: Labels,
}

/// A number from a paper.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Published {
    /// The mean.
    pub mean: f64,
    /// The standard deviation, if the paper gives one.
    pub sd: Option<f64>,
}

/// How a table chooses among settings.
#[derive(Debug, Clone, PartialEq)]
pub struct Tuning {
    /// The dotted paths of the settings that are chosen.
    pub over: Vec<String>,
    /// Applied in order.
    pub by: Vec<Criterion>,
    /// Whether a criterion looks at the test set, which a table must then admit.
    pub uses_test_data: bool,
}
