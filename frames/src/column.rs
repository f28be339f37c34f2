//! The wanted columns, in the one form that every format is read into.

use std::borrow::Cow;
use std::collections::BTreeMap;

use icu_normalizer::ComposingNormalizer;
use polars::prelude::StringChunked;

use crate::MAX_BYTES;
use crate::error::{Fault, Problem, shown};
use crate::header::Header;

/// Spellings of a missing value in any column.
pub(crate) const MISSING: [&str; 11] =
    ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "null", "NULL"];
/// These, in any case, are missing values except in a category, where `none` or `-` can be a class.
const MISSING_NUMBER: [&str; 17] = [
    "na", "n/a", "n.a.", "#na", "#n/a", "nan", "-nan", "null", "\\n", "none", "missing", "-", "--",
    "\u{2013}", "\u{2014}", "?", ".",
];

#[derive(Debug)]
pub(crate) enum Column {
    /// Cells as they were written.
    Written(StringChunked),
    /// Numbers, or times of day and durations in seconds. NaN is a missing value.
    Typed(Vec<f64>),
    /// Likewise, in seconds since 1970.
    Dates(Vec<f64>),
}

impl Column {
    pub(crate) fn of_floats(values: impl Iterator<Item = Option<impl Into<f64>>>) -> Self {
        Self::Typed(values.map(|value| value.map_or(f64::NAN, Into::into)).collect())
    }

    /// Integers that a float would round are kept as their digits, since they may be ids.
    pub(crate) fn of_integers(
        values: impl Iterator<Item = Option<impl Into<i128>>> + Clone,
    ) -> Self {
        let values = values.map(|value| value.map(Into::<i128>::into));
        if values.clone().flatten().all(|value| value.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS) {
            Self::of_floats(values.map(|value| value.map(|value| value as i64 as f64)))
        } else {
            Self::Written(values.map(|value| value.map(|value| value.to_string())).collect())
        }
    }

    pub(crate) fn of_booleans(values: impl Iterator<Item = Option<bool>>) -> Self {
        Self::Written(values.map(|value| value.map(|v| if v { "true" } else { "false" })).collect())
    }

    /// Whole seconds are split off first, which gives the very float that the written time gives.
    pub(crate) fn of_ticks(ticks: impl Iterator<Item = Option<i64>>, per_second: i64) -> Self {
        let seconds = |ticks: i64| {
            ticks.div_euclid(per_second) as f64
                + ticks.rem_euclid(per_second) as f64 / per_second as f64
        };
        Self::of_floats(ticks.map(|ticks| ticks.map(seconds)))
    }

    /// Takes its seconds to count from 1970.
    pub(crate) fn dated(self) -> Self {
        if let Self::Typed(seconds) = self { Self::Dates(seconds) } else { self }
    }
}

/// Each cell trimmed, or `None` if it is missing.
pub(crate) fn cells(column: &StringChunked, category: bool) -> impl Iterator<Item = Option<&str>> {
    let missing = move |cell: &str| {
        !cell.ends_with(|c: char| c.is_ascii_digit())
            && (MISSING.contains(&cell)
                || !category && MISSING_NUMBER.iter().any(|m| m.eq_ignore_ascii_case(cell)))
    };
    column.iter().map(move |cell| cell.map(str::trim).filter(|cell| !missing(cell)))
}

/// With each accented letter as one character, which macOS may write as two.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    ComposingNormalizer::new_nfc().normalize(text)
}

/// Refuses a file that would decode to too many floats, before they are allocated.
pub(crate) fn check_size(rows: usize, columns: usize) -> Result<(), Problem> {
    let fits = rows.saturating_mul(columns) as u64 <= MAX_BYTES / size_of::<f64>() as u64;
    if fits { Ok(()) } else { Err(Problem::TooLarge("the wanted columns decode to")) }
}

#[derive(Debug)]
pub(crate) struct Table {
    pub(crate) header: Header,
    /// By their place in the header.
    pub(crate) columns: BTreeMap<usize, Column>,
    pub(crate) height: usize,
    /// The line on which each row starts. It is empty if the file has no lines.
    pub(crate) lines: Vec<usize>,
}

impl Table {
    pub(crate) fn row_number(&self, row: usize) -> usize {
        self.lines.get(row).copied().unwrap_or(row + 1)
    }

    pub(crate) fn fault(&self, row: usize, column: usize, problem: Problem) -> Fault {
        problem.at(Some(self.row_number(row)), Some(&self.header.names[column]))
    }

    /// The fault of two cells that cannot both be right, placed at the later one.
    pub(crate) fn conflict(&self, mut pair: [Witness; 2]) -> Fault {
        pair.sort_by_key(|witness| (witness.row, witness.column));
        let [first, Witness { row, column, cell, is }] = pair;
        let (line, name) = (self.row_number(first.row), shown(&self.header.names[first.column]));
        let other = format!("{} in row {line}, column {name}", shown(first.cell));
        self.fault(
            row,
            column,
            Problem::Conflict { cell: shown(cell), is, other, other_is: first.is },
        )
    }
}

/// A cell that shows how the file is written.
#[derive(Clone, Copy)]
pub(crate) struct Witness<'a> {
    pub(crate) row: usize,
    pub(crate) column: usize,
    pub(crate) cell: &'a str,
    /// What it shows, as the predicate of a sentence.
    pub(crate) is: &'static str,
}
