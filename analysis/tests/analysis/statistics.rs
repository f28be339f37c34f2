use std::collections::HashMap;

use odesweep_analysis::Estimate;
use odesweep_sweeps::Status;
use odesweep_sweeps::report::Spread;

use crate::{measurement, parse, results, rows, table};

fn sweep(seeds: u32, report: &str) -> String {
    format!(
        "{{name: t, task: point_cloud, seeds: {seeds}, grid: {{model: [node, anode]}}, report: {{columns: [loss], {report}}}}}"
    )
}

#[track_caller]
fn assert_estimate(estimate: Option<Estimate>, mean: f64, sd: f64, n: u64) {
    let estimate = estimate.unwrap();
    assert!(
        (estimate.mean - mean).abs() < 1e-12 && (estimate.sd.unwrap() - sd).abs() < 1e-12,
        "{estimate:?}"
    );
    assert_eq!(estimate.n, n);
}

/// The expected numbers are from SciPy 1.17: `tstd`, `sem`, `t.interval` and `ttest_rel`.
#[test]
fn means_spreads_intervals_and_paired_differences_equal_scipys() {
    let samples =
        [[0.7190, 0.7581, 0.7342, 0.6918, 0.7466], [0.7312, 0.7549, 0.7601, 0.7105, 0.7733]];
    let table = |spread: &str| {
        let text = sweep(5, &format!("baseline: {{model: node}}, spread: {spread}"));
        table(&text, |labels, seed| {
            Ok(vec![("loss", samples[usize::from(labels["model"] == "anode")][seed])])
        })
        .csv()
    };
    let (low, high) = (0.0008166842259400321, 0.03130331577405998);
    for (spread, column, expected) in [
        ("sd", "mean", 0.746),
        ("sd", "sd", 0.025012996621756454),
        ("se", "se", 0.011186152153444005),
        ("ci95", "ci95", 0.031057737392427363),
        ("sd", "difference_mean", (high + low) / 2.0),
        ("sd", "difference_ci95", (high - low) / 2.0),
    ] {
        let text = table(spread);
        let records =
            csv::Reader::from_reader(text.as_bytes()).into_deserialize::<HashMap<String, String>>();
        let ours: f64 =
            records.last().unwrap().unwrap()[&format!("loss_{column}")].parse().unwrap();
        assert!((ours - expected).abs() < 1e-12, "{column}: {ours}");
    }
    for (n, quantile) in
        [(2, 12.706204736174694), (1000, 1.9623414611334493), (100_000, 1.9599877077718442)]
    {
        let half = Estimate { mean: 0.0, sd: Some((n as f64).sqrt()), n }.spread(Spread::Interval);
        assert!((half.unwrap() - quantile).abs() < 1e-8, "{n}: {half:?}");
    }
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
    let table = results(&sweep, &rows).report().unwrap().parts.remove(0).0;
    assert_eq!(measurement(&table, 0, 0).estimate, Some(Estimate { mean: 1.0, sd: None, n: 1 }));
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
    let table = results(&sweep, &rows).report().unwrap().parts.remove(0).0;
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
    rows[0].labels.as_mut().unwrap()["model"] = "sonode".to_owned();
    assert!(
        results(&sweep, &rows).report().unwrap().parts[0]
            .0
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
    for text in tables
        .iter()
        .flat_map(|table| [table.terminal(), table.markdown(), table.csv(), table.latex()])
    {
        assert!(text.contains("anode") && !text.contains("NaN") && !text.contains("inf"), "{text}");
    }
}
