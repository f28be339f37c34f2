//! Plots of a table's rows, as SVG.

mod axis;
mod canvas;
mod lines;
mod pictures;
mod scatter;
mod shares;

use itertools::Itertools;
use odesweep_sweeps::Status;
use odesweep_sweeps::report::{Candidate, Layout, Picture, PlotLayout, Subject};

use crate::selection::Selection;
use crate::text::markdown;
use crate::{AnalysisError, Record, Results};

/// Twice the colours: more could not be told apart.
const MAX_ROWS: usize = 18;
/// Of a row's curves.
const MAX_SEEDS: usize = 100;

/// A figure. Text in it is escaped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plot {
    /// What a reader must know about it.
    pub caption: String,
    /// An `svg` element that needs no other file.
    pub svg: String,
}

impl Plot {
    pub(crate) fn markdown(&self, file: &str) -> String {
        format!("![]({file})\n\n{}\n", markdown(&self.caption))
    }
}

/// What a plot is drawn from.
struct Drawing<'a> {
    selection: &'a Selection<'a>,
    plot: &'a PlotLayout,
    /// Each with its label.
    rows: Vec<(String, &'a Candidate)>,
}

impl Drawing<'_> {
    /// A row's entry in a legend, which counts its seeds if they are fewer than the plot could take.
    fn entry(&self, row: usize, seeds: u64, most: u64) -> String {
        let (label, all) = (&self.rows[row].0, self.selection.results.sweep().plan().seeds);
        if seeds < all.min(most) {
            format!("{label} ({seeds} of {all} seeds)")
        } else {
            label.clone()
        }
    }

    /// What the table calls a metric.
    fn heading<'a>(&'a self, metric: &'a str) -> &'a str {
        let column = self.selection.layout.columns.iter().find(|column| column.name == metric);
        column.map_or(metric, |column| &column.label)
    }
}

/// With no headings above it, a bare number needs its axis's name.
fn label(layout: &Layout, row: usize) -> String {
    let parts =
        layout.headings.iter().zip(&layout.rows[row].labels).filter(|(_, it)| !it.is_empty());
    let parts = parts.map(|(axis, label)| match label.parse::<f64>() {
        Ok(_) if !axis.is_empty() => format!("{axis} {label}"),
        _ => label.clone(),
    });
    parts.format(", ").to_string()
}

/// There is no plot until there is something to draw.
pub(crate) fn draw(
    selection: &Selection,
    plot: &PlotLayout,
    chosen: &[Option<&Candidate>],
) -> Result<Option<Plot>, AnalysisError> {
    let label = |(row, candidate): (usize, _)| (label(selection.layout, row), candidate);
    let rows = rows(plot, chosen).take(MAX_ROWS).map(label).collect();
    let drawing = Drawing { selection, plot, rows };
    let mut drawn = match &plot.subject {
        Subject::Lines(along, names) => drawing.lines(*along, names)?,
        Subject::Against(x, names) => drawing.scatter(x, names)?,
        Subject::Picture(Picture::Shares) => drawing.shares()?,
        Subject::Picture(Picture::Positions) => drawing.positions()?,
        Subject::Picture(Picture::Density) => drawing.densities()?,
    };
    let count = self::rows(plot, chosen).count();
    if let Some(drawn) = drawn.as_mut().filter(|_| count > MAX_ROWS) {
        drawn.caption += &format!(" These are the first {MAX_ROWS} of {count} rows.");
    }
    Ok(drawn)
}

/// Those whose curves it reads.
pub(crate) fn records<'r>(
    results: &'r Results,
    plot: &PlotLayout,
    chosen: &[Option<&Candidate>],
) -> Vec<&'r Record> {
    let rows = rows(plot, chosen).take(MAX_ROWS).filter(|_| is_of_trainings(plot));
    rows.flat_map(|(_, candidate)| seeds(results, candidate)).collect()
}

/// Of rows that differ only in their evaluation, a plot of trainings draws the first.
fn rows<'c>(
    plot: &PlotLayout,
    chosen: &[Option<&'c Candidate>],
) -> impl Iterator<Item = (usize, &'c Candidate)> {
    let rows = plot.rows.iter().filter_map(|&row| Some((row, chosen[row]?)));
    rows.unique_by(|(row, candidate)| if is_of_trainings(plot) { candidate.cell } else { *row })
}

fn is_of_trainings(plot: &PlotLayout) -> bool {
    !matches!(plot.subject, Subject::Against(..) | Subject::Picture(Picture::Shares))
}

/// As in a table, a seed that ended badly is left out.
fn seeds<'r>(
    results: &'r Results,
    row: &Candidate,
) -> impl Iterator<Item = &'r Record> + Clone + use<'r> {
    let is_lost =
        |it: &Record| matches!(it.status, Status::Diverged | Status::OverBudget | Status::Failed);
    results.of_condition(row.condition).take(MAX_SEEDS).filter(move |record| !is_lost(record))
}
