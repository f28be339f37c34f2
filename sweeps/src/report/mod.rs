//! The tables that a sweep asks for, with every selector already matched.
//!
//! A mistake in a report is thus found before any training, and filling a table in needs nothing
//! of the language: only positions in [`Sweep::conditions`](crate::Sweep::conditions).

mod catalogue;
mod column;
mod layout;
mod paper;
mod plot;
mod spec;
mod stop_early;
mod tune;

pub(crate) use catalogue::Catalogue;
pub use column::Column;
pub(crate) use column::{BEST, KEYS as COLUMN_KEYS};
pub(crate) use paper::Paper;
pub use plot::{Along, Picture, PlotLayout, Subject};
pub(crate) use plot::{KEYS as PLOT_KEYS, PICTURES, SCALES};
pub(crate) use spec::{KEYS as TABLE_KEYS, TableSpec};
pub use stop_early::StopEarly;
pub(crate) use stop_early::{KEYS as STOP_EARLY_KEYS, StopEarlySpec};
pub use tune::{Criterion, Goal, Margin};

use indexmap::IndexMap;
use itertools::Itertools;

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
    /// The epoch that each row shows.
    pub epoch: Epoch,
    /// What sorts the rows, best first.
    pub order: Option<Criterion>,
    /// Whether some choice looks at the test set, which a table must then admit.
    pub uses_test_data: bool,
    /// How many seeds are behind the published numbers, if that is known.
    pub paper_seeds: Option<u64>,
    /// What is drawn of it.
    pub plots: Vec<PlotLayout>,
}

/// Which epoch of its trainings a row shows.
#[derive(Debug, Clone, PartialEq)]
pub enum Epoch {
    /// The final weights.
    Last,
    /// This point of the curves.
    Number(u32),
    /// The point of the curves whose mean over the seeds is best.
    Best(Criterion),
}

/// A measure of spread across seeds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    /// The sample standard deviation.
    StandardDeviation,
    /// The standard error of the mean.
    StandardError,
    /// Half the width of Student's 95% interval for the mean.
    Interval,
}

impl Spread {
    pub(crate) const ALL: [Self; 3] =
        [Self::StandardDeviation, Self::StandardError, Self::Interval];

    /// Its name under `spread`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::StandardDeviation => "sd",
            Self::StandardError => "se",
            Self::Interval => "ci95",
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

impl LayoutRow {
    /// Its labels as one.
    pub fn label(&self) -> String {
        self.labels.iter().filter(|label| !label.is_empty()).join(", ")
    }
}

/// A condition that a row may show.
#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    /// The condition.
    pub condition: usize,
    /// The condition, of the same cell, whose metrics tuning looks at.
    pub judged_at: usize,
    /// The position of its cell. Conditions of one cell share their curves.
    pub cell: usize,
    /// Its values for the table's columns of settings.
    pub settings: Labels,
    /// How it differs from the paper's run, if its row has published numbers: each setting with our value, and theirs.
    pub departures: Vec<(String, String)>,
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
}
