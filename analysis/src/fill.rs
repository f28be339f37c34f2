//! Fills a layout with numbers.

use itertools::Itertools;
use odesweep_sweeps::report::{Candidate, Column, Layout, LayoutRow, Tuning};

use crate::statistics::{Estimates, Samples};
use crate::tally::Tally;
use crate::{AnalysisError, Cell, Measurement, Results, Table, TableRow, cautions, tune};

/// Of a program's, in a table that names no columns.
const MAX_FOUND_METRICS: usize = 8;

pub(crate) fn table(results: &Results<'_>, mut layout: Layout) -> Result<Table, AnalysisError> {
    if layout.shows_all_metrics {
        let found = results.rows.iter().flat_map(|(_, row)| row.metrics.keys()).unique();
        layout.columns.splice(..0, found.take(MAX_FOUND_METRICS).cloned().map(Column::Metric));
    }
    let criteria = layout.tuning.as_ref().map_or(&[][..], |tuning| &tuning.by);
    let shown = layout.columns.iter().filter_map(Column::metric);
    let metrics =
        shown.chain(criteria.iter().map(|criterion| criterion.metric.as_str())).map(str::to_owned);
    let samples = Samples::new(results, metrics.collect(), layout.spread)?;
    let estimates = samples.estimates()?;

    let chosen = layout.rows.iter().map(|row| match &row.candidates[..] {
        [only] => Some(only),
        candidates => tune::choose(candidates, criteria, &estimates, results.sweep.plan().seeds),
    });
    let chosen = chosen.collect_vec();
    let baseline = layout.baseline.and_then(|row| chosen[row]).map(|candidate| candidate.condition);
    let differences = baseline.map(|baseline| samples.differences(baseline)).transpose()?;
    let numbers =
        Numbers { estimates, baseline, differences, tallies: Tally::of_each_condition(results) };

    let mut notes = notes(results, &layout, &numbers);
    notes.extend(cautions::of_table(results, &layout, &chosen));
    let rows = layout.rows.iter().zip(chosen).map(|(row, chosen)| TableRow {
        labels: row.labels.clone(),
        cells: layout.columns.iter().map(|column| numbers.cell(column, row, chosen)).collect(),
        note: row.no_verdict.clone(),
    });
    let rows = rows.collect();
    Ok(Table {
        title: layout.title,
        headings: layout.headings,
        columns: layout.columns,
        spread: layout.spread,
        rows,
        notes,
    })
}

struct Numbers {
    estimates: Estimates,
    /// The baseline row's condition, once it has one.
    baseline: Option<usize>,
    differences: Option<Estimates>,
    tallies: Vec<Tally>,
}

impl Numbers {
    fn cell(&self, column: &Column, row: &LayoutRow, chosen: Option<&Candidate>) -> Cell {
        match column {
            Column::Setting(path) => {
                Cell::Setting(chosen.and_then(|chosen| chosen.settings.get(path).cloned()))
            }
            Column::Metric(metric) => {
                let ours = match chosen {
                    Some(chosen) => self.measurement(metric, chosen.condition),
                    None => Measurement {
                        shortfall: Some(self.why_none_is_chosen(row)),
                        ..Measurement::default()
                    },
                };
                Cell::Metric(Measurement { published: row.published.get(metric).copied(), ..ours })
            }
        }
    }

    fn measurement(&self, metric: &str, condition: usize) -> Measurement {
        let estimate = self.estimates.get(metric, condition);
        let differences = self.differences.as_ref().filter(|_| self.baseline != Some(condition));
        Measurement {
            estimate,
            shortfall: self.tallies[condition].shortfall(estimate.map_or(0, |estimate| estimate.n)),
            difference: differences.and_then(|differences| differences.get(metric, condition)),
            published: None,
        }
    }

    fn why_none_is_chosen(&self, row: &LayoutRow) -> String {
        match self.tally_of_candidates(row).unsuccessful() {
            reasons if reasons.is_empty() => "untuned; a criterion was not measured".to_owned(),
            reasons => format!("untuned; {reasons}"),
        }
    }

    fn tally_of_candidates(&self, row: &LayoutRow) -> Tally {
        row.candidates.iter().map(|candidate| self.tallies[candidate.judged_at]).sum()
    }
}

fn notes(results: &Results<'_>, layout: &Layout, numbers: &Numbers) -> Vec<String> {
    let mut notes = vec![if layout.columns.iter().any(|column| column.metric().is_some()) {
        format!("Mean ± {} over seeds (n).", layout.spread.as_str())
    } else {
        "No trial has reported a metric.".to_owned()
    }];
    if let Some(baseline) = layout.baseline {
        let label =
            layout.rows[baseline].labels.iter().filter(|label| !label.is_empty()).join(", ");
        notes.push(format!("Δ is the difference from \"{label}\", paired by seed."));
    }
    if let Some(tuning) = &layout.tuning {
        notes.push(describe(tuning));
        if tuning.uses_test_data {
            notes.push(
                "That choice looked at the test data, so these numbers are optimistic.".to_owned(),
            );
        }
        if layout.rows.iter().any(|row| numbers.tally_of_candidates(row).is_unfinished()) {
            notes.push("Some candidates have not finished, so the choice may change.".to_owned());
        }
    }
    match results.rows.len() - results.placed().count() {
        0 => {}
        strays => notes.push(format!(
            "Left out because their labels are no point of this sweep: {strays} of the rows."
        )),
    }
    notes
}

fn describe(tuning: &Tuning) -> String {
    let criteria = tuning.by.iter().map(|criterion| &criterion.metric).join(", then ");
    format!(
        "Tuned over {} by {criteria}, among candidates with every seed.",
        tuning.over.join(", ")
    )
}
