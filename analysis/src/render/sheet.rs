//! A table as columns of text: what the formats for people have in common.

use indexmap::IndexSet;
use itertools::Itertools;

use odesweep_sweeps::report::{Column, Spread};

use super::digits::Digits;
use crate::verdict::decimals;
use crate::{Cell, Estimate, Measurement, Table};

pub(super) const NOTHING: &str = "–";

/// A heading, and for each row the lines of its cell.
pub(super) struct TextColumn {
    pub(super) heading: String,
    pub(super) cells: Vec<Vec<String>>,
    /// The rows whose cells are the best, ascending.
    pub(super) best: Vec<usize>,
}

/// A table with one line to a row.
pub(super) struct Sheet {
    pub(super) columns: Vec<TextColumn>,
    pub(super) notes: Vec<String>,
}

impl TextColumn {
    fn new(heading: impl Into<String>, cells: impl IntoIterator<Item = Option<String>>) -> Self {
        Self {
            heading: heading.into(),
            cells: cells.into_iter().map(Vec::from_iter).collect(),
            best: Vec::new(),
        }
    }

    pub(super) fn line(&self, row: usize) -> String {
        self.cells[row].join(" ").trim_start().to_owned()
    }

    pub(super) fn is_best(&self, row: usize) -> bool {
        self.best.binary_search(&row).is_ok()
    }

    /// In characters.
    pub(super) fn width(&self) -> usize {
        self.cells
            .iter()
            .flatten()
            .chain([&self.heading])
            .map(|line| line.chars().count())
            .max()
            .unwrap_or(0)
    }
}

/// Notes on single rows, numbered as they are first needed.
#[derive(Default)]
pub(super) struct Footnotes(IndexSet<String>);

impl Footnotes {
    /// `text`, with a mark that leads to `note`.
    pub(super) fn mark(&mut self, text: &str, note: &str) -> String {
        format!("{text} [{}]", self.0.insert_full(note.to_owned()).0 + 1)
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().zip(1..).map(|(note, number)| format!("[{number}] {note}"))
    }
}

/// Where a metric's difference and its published number go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Extras {
    /// In columns of their own.
    Beside,
    /// On further lines of its cell.
    Below,
}

impl Table {
    pub(super) fn sheet(&self) -> Sheet {
        let mut footnotes = Footnotes::default();
        let mut columns = self.label_columns(&mut footnotes);
        columns.extend(self.value_columns(Extras::Beside));
        let notes =
            self.notes.iter().cloned().chain(self.note_on_best("Bold")).chain(footnotes.lines());
        Sheet { columns, notes: notes.collect() }
    }

    pub(super) fn note_on_best(&self, mark: &str) -> Option<String> {
        let mut measurements =
            self.rows.iter().flat_map(|row| &row.cells).filter_map(Cell::measurement);
        measurements
            .any(|it| it.is_best)
            .then(|| format!("{mark} marks the best mean of the rows with all their seeds."))
    }

    pub(super) fn label_columns(&self, footnotes: &mut Footnotes) -> Vec<TextColumn> {
        let column = |(index, heading): (usize, &String)| {
            let labels = self.rows.iter().map(|row| {
                let label = if row.labels[index].is_empty() { NOTHING } else { &row.labels[index] };
                Some(
                    row.note
                        .as_ref()
                        .map_or_else(|| label.to_owned(), |note| footnotes.mark(label, note)),
                )
            });
            TextColumn::new(heading, labels)
        };
        self.headings.iter().enumerate().map(column).collect()
    }

    pub(super) fn value_columns(&self, extras: Extras) -> Vec<TextColumn> {
        let columns = self.columns.iter().enumerate().flat_map(|(index, column)| {
            let cells = self.rows.iter().map(|row| &row.cells[index]);
            match column.metric() {
                Some(_) => metric_columns(
                    column,
                    self.spread,
                    &cells.filter_map(Cell::measurement).collect_vec(),
                    extras,
                ),
                None => vec![TextColumn::new(
                    &column.label,
                    cells.map(|cell| Some(cell.setting().unwrap_or(NOTHING).to_owned())),
                )],
            }
        });
        columns.collect()
    }
}

fn metric_columns(
    column: &Column,
    spread: Spread,
    measurements: &[&Measurement],
    extras: Extras,
) -> Vec<TextColumn> {
    let means = || measurements.iter().filter_map(|measurement| Some(measurement.estimate?.mean));
    let digits = Digits::of(column.digits, means());
    let width = means().map(|mean| digits.write(mean).len()).max().unwrap_or(0);
    let cells =
        measurements.iter().map(|measurement| ours(measurement, spread, digits, width)).collect();
    let best = measurements.iter().positions(|measurement| measurement.is_best).collect();
    let mut columns = vec![TextColumn { heading: column.label.clone(), cells, best }];

    let differences =
        measurements.iter().map(|measurement| difference(measurement, digits)).collect_vec();
    let published =
        measurements.iter().map(|measurement| published(measurement, column.digits)).collect_vec();
    for (name, texts) in [("Δ", differences), ("paper", published)] {
        match extras {
            _ if texts.iter().all(Option::is_none) => {}
            Extras::Beside => {
                columns.push(TextColumn::new(format!("{name} {}", column.label), texts))
            }
            Extras::Below => {
                for (lines, text) in columns[0].cells.iter_mut().zip(texts) {
                    lines.extend(text.map(|text| format!("{name} {text}")));
                }
            }
        }
    }
    columns
}

/// The mean is padded to `width`, which lines up the decimal points of a column.
fn ours(measurement: &Measurement, spread: Spread, digits: Digits, width: usize) -> Vec<String> {
    let numbers = measurement.estimate.map(|estimate @ Estimate { mean, n, .. }| {
        (
            plus_minus(
                format!("{:>width$}", digits.write(mean)),
                estimate.spread(spread).map(|spread| digits.write_beside(mean, spread)),
            ),
            n,
        )
    });
    match (numbers, &measurement.shortfall) {
        (Some((numbers, n)), None) => vec![format!("{numbers} ({n})")],
        (Some((numbers, _)), Some(shortfall)) => vec![numbers, format!("({shortfall})")],
        (None, Some(shortfall)) => vec![format!("({shortfall})")],
        (None, None) => vec![NOTHING.to_owned()],
    }
}

fn difference(measurement: &Measurement, digits: Digits) -> Option<String> {
    let (ours, difference) = measurement.estimate.zip(measurement.difference)?;
    let (Estimate { mean, n, .. }, spread) = (difference, difference.spread(Spread::Interval));
    let write = |number| digits.write_beside(ours.mean, number);
    let sign = if mean < 0.0 { '-' } else { '+' };
    Some(format!("{} ({n})", plus_minus(format!("{sign}{}", write(mean.abs())), spread.map(write))))
}

/// With all of the paper's digits, and zeros up to the column's.
fn published(measurement: &Measurement, digits: Option<u8>) -> Option<String> {
    let verdict = measurement.agrees.map_or("", |agrees| if agrees { "≈ " } else { "≠ " });
    measurement.published.map(|published| {
        let decimals = decimals([published.mean].into_iter(), digits);
        plus_minus(
            format!("{verdict}{:.decimals$}", published.mean),
            published.sd.map(|sd| sd.to_string()),
        )
    })
}

fn plus_minus(mean: String, spread: Option<String>) -> String {
    [mean].into_iter().chain(spread).join(" ± ")
}
