//! A table with its numbers, before it is written in any format.

use odesweep_sweeps::report::{Column, Published, Spread};

use crate::Estimate;

/// A table, ready for any format.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    /// What stands above it.
    pub title: String,
    /// The axes that label its rows. Rows that a report labels itself have one heading, which is empty.
    pub headings: Vec<String>,
    /// The columns after the labels.
    pub columns: Vec<Column>,
    /// What follows each mean.
    pub spread: Spread,
    /// In the order of the report, or of the axes.
    pub rows: Vec<TableRow>,
    /// What a reader must know about the table as a whole.
    pub notes: Vec<String>,
}

/// One condition, over its seeds.
#[derive(Debug, Clone, PartialEq)]
pub struct TableRow {
    /// One for each heading, empty where an axis has no effect.
    pub labels: Vec<String>,
    /// One for each column.
    pub cells: Vec<Cell>,
    /// What a reader must know about its published numbers.
    pub note: Option<String>,
}

/// What a row has in one column.
#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    /// The value of a setting, if it has one there.
    Setting(Option<String>),
    /// The statistics of a metric.
    Metric(Measurement),
}

impl Cell {
    /// Its value, if it is a setting's and has one.
    pub fn setting(&self) -> Option<&str> {
        match self {
            Self::Setting(value) => value.as_deref(),
            Self::Metric(_) => None,
        }
    }

    /// Its statistics, if it is a metric's.
    pub fn measurement(&self) -> Option<&Measurement> {
        match self {
            Self::Metric(measurement) => Some(measurement),
            Self::Setting(_) => None,
        }
    }
}

/// A metric at one condition.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Measurement {
    /// Over the seeds that succeeded, if any did.
    pub estimate: Option<Estimate>,
    /// Why those are not all the seeds, as in "2 of 3; 1 diverged".
    pub shortfall: Option<String>,
    /// From the baseline row, paired by seed.
    pub difference: Option<Estimate>,
    /// The paper's number.
    pub published: Option<Published>,
    /// Whether the two agree, where they can be compared.
    pub agrees: Option<bool>,
    /// Whether it is the best of its column.
    pub is_best: bool,
}
