use odesweep_analysis::{Estimate, Results};
use odesweep_sweeps::Status;

use crate::{measurement, parse, rows, table};

fn sweep(seeds: u32, report: &str) -> String {
    format!(
        "{{name: t, task: point_cloud, seeds: {seeds}, grid: {{model: [node, anode]}}, report: {{columns: [loss], {report}}}}}"
    )
}

#[track_caller]
fn assert_estimate(estimate: Option<Estimate>, mean: f64, spread: f64, n: u64) {
    let estimate = estimate.unwrap();
    assert!(
        (estimate.mean - mean).abs() < 1e-12 && (estimate.spread.unwrap() - spread).abs() < 1e-12,
        "{estimate:?}"
    );
    assert_eq!(estimate.n, n);
}

#[test]
fn spread_is_the_sample_deviation_or_the_standard_error() {
    // The squared deviations from 5 sum to 32.
    let outcome =
        |_: &_, seed: usize| Ok(vec![("loss", [2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0][seed])]);
    let sd = (32.0_f64 / 7.0).sqrt();
    assert_estimate(measurement(&table(&sweep(8, ""), outcome), 0, 0).estimate, 5.0, sd, 8);
    assert_estimate(
        measurement(&table(&sweep(8, "spread: se"), outcome), 0, 0).estimate,
        5.0,
        sd / 8_f64.sqrt(),
        8,
    );
}

#[test]
fn difference_is_paired_over_the_seeds_that_both_rows_have() {
    let table = table(&sweep(4, "baseline: {model: node}"), |labels, seed| {
        match (&*labels["model"], seed) {
            ("node", 3) => Err(Status::Diverged),
            ("node", _) => Ok(vec![("loss", [10.0, 20.0, 30.0][seed])]),
            _ => Ok(vec![("loss", [9.0, 18.0, 27.0, 1000.0][seed])]),
        }
    });
    assert_eq!(measurement(&table, 0, 0).difference, None);
    assert_estimate(measurement(&table, 1, 0).difference, -2.0, 1.0, 3);
}

#[test]
fn cell_short_of_seeds_says_why() {
    let table = table(&sweep(3, ""), |labels, seed| match (&*labels["model"], seed) {
        ("node", 0 | 1) => Ok(vec![("loss", seed as f64)]),
        ("anode", 0) => Ok(vec![]),
        ("anode", 1) => Err(Status::OverBudget),
        _ => Err(Status::Diverged),
    });
    assert_estimate(measurement(&table, 0, 0).estimate, 0.5, 0.5_f64.sqrt(), 2);
    assert_eq!(measurement(&table, 0, 0).shortfall.as_deref(), Some("2 of 3; 1 diverged"));
    assert_eq!(
        measurement(&table, 1, 0).shortfall.as_deref(),
        Some("0 of 3; 1 not measured, 1 diverged, 1 over budget")
    );
}

#[test]
fn metrics_of_an_evaluation_that_did_not_succeed_stay_out_of_the_mean() {
    let sweep = parse(&sweep(2, ""));
    let mut rows = rows(&sweep, |_, seed| Ok(vec![("loss", [1.0, 1e9][seed])]));
    rows.iter_mut().filter(|row| row.seed == 1).for_each(|row| row.status = Status::Diverged);
    let table = Results::new(&sweep, rows).tables().unwrap().remove(0);
    assert_eq!(
        measurement(&table, 0, 0).estimate,
        Some(Estimate { mean: 1.0, spread: None, n: 1 })
    );
}

#[test]
fn running_sweep_counts_absent_rows_as_pending() {
    let sweep = parse(&sweep(3, ""));
    let mut rows =
        rows(
            &sweep,
            |_, seed| if seed == 0 { Ok(vec![("loss", 1.0)]) } else { Err(Status::Running) },
        );
    rows.truncate(3);
    let table = Results::new(&sweep, rows).tables().unwrap().remove(0);
    assert_eq!(
        measurement(&table, 0, 0).shortfall.as_deref(),
        Some("1 of 3; 1 pending, 1 running")
    );
    assert_eq!(measurement(&table, 1, 0).shortfall.as_deref(), Some("1 of 3; 2 pending"));
}

#[test]
fn row_from_elsewhere_is_not_dropped_in_silence() {
    let sweep = parse(&sweep(1, ""));
    let mut rows = rows(&sweep, |_, _| Ok(vec![("loss", 1.0)]));
    rows[0].labels["model"] = "sonode".to_owned();
    assert!(
        Results::new(&sweep, rows).tables().unwrap()[0]
            .terminal()
            .contains("no point of this sweep: 1 of the rows")
    );
}

#[test]
fn degenerate_results_never_show_nan() {
    let tables = [
        table(&sweep(1, "baseline: {model: node}"), |_, _| Ok(vec![("loss", 0.0)])),
        table(&sweep(3, "baseline: {model: node}"), |_, _| Err(Status::Diverged)),
        table(&sweep(3, "baseline: {model: node}"), |_, _| Err(Status::Pending)),
        table(&sweep(3, "baseline: {model: node}"), |_, seed| {
            Ok(vec![("loss", [f64::MAX, f64::MIN, 1.0][seed])])
        }),
    ];
    for text in tables.iter().flat_map(|table| [table.terminal(), table.markdown(), table.csv()]) {
        assert!(text.contains("anode") && !text.contains("NaN") && !text.contains("inf"), "{text}");
    }
}
