//! Our numbers beside published ones, and beside each other.

use itertools::Itertools;
use odesweep_analysis::Table;
use odesweep_sweeps::{Labels, Registry, Status, Sweep};

use crate::{Outcome, measurement, parse, results, rows, table};

const SWEEP: &str = "
name: t
task: point_cloud
seeds: 3
train: {gradient: adjoint}
grid: {model: [node, {name: gnesterov, xi: 2}]}
paper: {seeds: 3, gradient: adjoint}
report:
  columns: [{name: loss, label: Test loss, digits: 2}, accuracy, seconds]
  baseline: {model: node}
  rows:
    - {label: A, where: {model: node}, published: {loss: [2.5, 0.1], seconds: 2}}
    - {label: B, where: {model: gnesterov}, published: {loss: [1.05, 0.1]}}
";

fn outcome(labels: &Labels, seed: usize) -> Outcome {
    let loss = if labels["model"] == "node" { 2.0 } else { 1.0 } + 0.01 * seed as f64;
    Ok(vec![("loss", loss), ("accuracy", 1.0), ("seconds", loss)])
}

fn verdicts(table: &Table) -> Vec<Option<bool>> {
    [(0, 0), (1, 0), (0, 2)].map(|(row, column)| measurement(table, row, column).agrees).into()
}

#[test]
fn published_mean_agrees_within_the_interval_and_a_time_gets_no_verdict() {
    let table = table(SWEEP, outcome);
    assert_eq!(verdicts(&table), [Some(false), Some(true), None]);
    for text in ["Test loss", "**1.01 ± 0.01 (3)**", "≠ 2.50 ± 0.1", "≈ 1.05 ± 0.1"] {
        assert!(table.markdown().contains(text), "{}", table.markdown());
    }
}

#[test]
fn run_that_differs_from_the_papers_lists_how_and_gets_no_verdict() {
    for (change, listed) in [
        ("seeds=2", "seeds 2 (paper: 3)"),
        ("epochs=7", "epochs 7 (paper: 200)"),
        ("gradient=backprop", "gradient backprop (paper: adjoint)"),
        ("tolerance=1e-3", "tolerance 0.001 (paper: 1e-7)"),
        ("integrator=euler", "integrator euler (paper: as in the file)"),
        ("train_limit=9", "train_limit 9 (paper: none)"),
    ] {
        let sweep = Sweep::parse(SWEEP, &[change.to_owned()], &Registry::builtin()).unwrap();
        let table = results(&sweep, &rows(&sweep, outcome)).report().unwrap().parts.remove(0).0;
        assert_eq!(verdicts(&table), [None; 3], "{change}");
        assert!(
            table.terminal().contains(&format!("the paper's: {listed}.")),
            "{}",
            table.terminal()
        );
    }
    let sweep = Sweep::parse(SWEEP, &["model.xi=3".to_owned()], &Registry::builtin()).unwrap();
    let table = results(&sweep, &rows(&sweep, outcome)).report().unwrap().parts.remove(0).0;
    assert_eq!(verdicts(&table), [Some(false), None, None]);
}

#[test]
fn row_short_of_seeds_is_neither_best_nor_judged_and_a_tie_of_all_has_no_best() {
    let best = |table: &Table| {
        (0..2)
            .cartesian_product(0..2)
            .filter(|it| measurement(table, it.0, it.1).is_best)
            .collect_vec()
    };
    assert_eq!(best(&table(SWEEP, outcome)), [(1, 0)]);
    let short = table(SWEEP, |labels, seed| match (&*labels["model"], seed) {
        ("node", _) | (_, 0 | 1) => outcome(labels, seed),
        _ => Err(Status::Diverged),
    });
    assert_eq!((best(&short), measurement(&short, 1, 0).agrees), (vec![], None));
}

#[test]
fn times_from_different_hardware_are_never_pooled_or_compared() {
    let sweep = parse(SWEEP);
    let mut rows = rows(&sweep, outcome);
    for (row, hardware) in rows.iter_mut().zip(["cpu", "gpu", "cpu", "gpu", "gpu", "gpu"]) {
        row.evaluation_hardware = Some(hardware.to_owned());
    }
    let table = results(&sweep, &rows).report().unwrap().parts.remove(0).0;
    let [first, second] = [0, 1].map(|row| measurement(&table, row, 2));
    assert_eq!(first.shortfall.as_deref(), Some("2 of 3; 1 on other hardware"));
    assert!((first.estimate.unwrap().mean - 2.005).abs() < 1e-12);
    assert_eq!((second.difference, second.is_best), (None, false));
    assert!(table.terminal().contains("seconds is from gpu in \"B\""), "{}", table.terminal());
    assert_eq!(measurement(&table, 0, 0).shortfall, None);
}

#[test]
fn round_published_number_does_not_agree_with_everything() {
    let text = "{name: t, task: point_cloud, seeds: 2, report: {columns: [loss], rows: {label: A, where: {model: node}, published: {loss: 2.000}}}}";
    let agrees = |loss| measurement(&table(text, |_, _| Ok(vec![("loss", loss)])), 0, 0).agrees;
    assert_eq!([2.004, 1.6].map(agrees), [Some(true), Some(false)]);
}

#[test]
fn what_a_row_selects_or_tunes_still_differs_where_the_paper_or_an_override_says_so() {
    let departures = |rest: &str, overrides: &[String]| {
        let text = format!(
            "{{name: t, task: point_cloud, grid: {{learning_rate: [1, 2]}}, {rest}, report: {{columns: [loss],
              tune: {{over: learning_rate, by: {{min: train_loss}}}},
              rows: {{label: A, where: {{task: point_cloud}}, published: {{loss: 1}}}}}}}}"
        );
        let sweep = Sweep::parse(&text, overrides, &Registry::builtin()).unwrap();
        sweep.layouts()[0].rows[0].candidates[0]
            .departures
            .iter()
            .map(|it| it.0.clone())
            .collect_vec()
    };
    assert!(departures("paper: {}", &[]).is_empty());
    assert_eq!(departures("paper: {}", &["learning_rate=3".into()]), ["learning_rate 3"]);
    assert_eq!(departures("paper: {task.split.validation: 0.1}", &[]), ["task.split.validation 0"]);
}

#[test]
fn order_sorts_rows_and_where_leaves_some_out() {
    let text = "{name: t, task: point_cloud, grid: {model: [node, anode, sonode]},
                 report: {order: {min: loss}, where: {model: [node, anode]}}}";
    assert_eq!(
        table(text, outcome).rows.iter().map(|row| &row.labels[0]).collect_vec(),
        ["anode", "node"]
    );
}
