//! Tables and exports, from rows with known numbers.

mod cautions;
mod curves;
mod export;
mod paper;
mod rendering;
mod statistics;
mod tuning;

use odesweep_analysis::{Measurement, Results, Table};
use odesweep_sweeps::{Labels, Metrics, Registry, Row, Status, Sweep};

const FIVE_AXES: &str = include_str!("../../../sweeps/tests/language/fixtures/five-axes.yaml");
const TABLE_14: &str = include_str!("../../../sweeps/tests/language/fixtures/table14.yaml");

#[track_caller]
fn parse(text: &str) -> Sweep {
    Sweep::parse(text, &[], &Registry::builtin()).unwrap()
}

/// What became of an evaluation: its metrics, or the status that it has instead.
type Outcome = Result<Vec<(&'static str, f64)>, Status>;

/// A row for each evaluation of a sweep, with the outcome that its labels and seed are given.
fn rows(sweep: &Sweep, outcome: impl Fn(&Labels, usize) -> Outcome) -> Vec<Row> {
    let (mut rows, conditions) = (Vec::new(), sweep.conditions().count());
    for planned in sweep.trainings() {
        let (training, seed) = (planned.training.id(None, 1), planned.training.seed);
        for evaluation in planned.evaluations {
            let labels: Labels =
                planned.labels.clone().into_iter().chain(evaluation.labels).collect();
            let (status, metrics) = match outcome(&labels, seed as usize) {
                Ok(metrics) => (
                    Status::Succeeded,
                    metrics.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
                ),
                Err(status) => (status, Metrics::new()),
            };
            let evaluation = evaluation.evaluation.id(training);
            rows.push(Row {
                training,
                evaluation,
                seed,
                condition: (rows.len() % conditions) as u32,
                labels: Some(labels),
                status,
                reason: None,
                attempts: 1,
                hardware: None,
                evaluation_hardware: None,
                metrics_json: ["{}".to_owned(), serde_json::to_string(&metrics).unwrap()],
            });
        }
    }
    rows
}

fn results(sweep: &Sweep, rows: &[Row]) -> Results {
    let mut results = Results::new(sweep.clone());
    rows.iter().for_each(|row| results.add(row).unwrap());
    results
}

/// The first table of a sweep whose evaluations have these outcomes.
fn table(text: &str, outcome: impl Fn(&Labels, usize) -> Outcome) -> Table {
    let sweep = parse(text);
    results(&sweep, &rows(&sweep, outcome)).report().unwrap().parts.remove(0).0
}

fn measurement(table: &Table, row: usize, column: usize) -> &Measurement {
    table.rows[row].cells[column].measurement().unwrap()
}
