//! What a training records beside its curves.

use odesweep_sweeps::{Metrics, SeriesPoint};

use super::report;

fn series(metrics: &Metrics, name: &str) -> Vec<f64> {
    let is_own =
        |metric: &str| SeriesPoint::parse(metric).is_some_and(|point| point.series == name);
    metrics.iter().filter(|(metric, _)| is_own(metric)).map(|(_, &value)| value).collect()
}

#[test]
fn the_silverbox_test_trains_nothing_and_records_the_norm_through_time() {
    let report = report("silverbox", "model: anode, tolerance: 1e-4", "as_trained, dise");
    assert!(!report.training.metrics.contains_key("train_loss"));
    let [norm, measured] = ["norm", "measured_norm"].map(|name| series(&report.curve[0], name));
    assert!(norm.len() == 63 && (norm[0] - measured[0]).abs() < 1e-6);
    assert_eq!(report.evaluations[0].metrics["log10_norm"], norm[62].log10());
    assert_eq!(report.evaluations[1].metrics["share.dopri5"], 1.0);
}

#[test]
fn points_are_recorded_from_where_they_start_in_the_last_epoch() {
    let report =
        report("{name: point_cloud, record: series}", "epochs: 2, tolerance: 1e-3", "as_trained");
    assert!(series(&report.curve[0], "label").is_empty());
    let [labels, x, y, moved] = ["label", "position.0.0", "position.0.1", "position.5.0"]
        .map(|name| series(&report.curve[1], name));
    assert!((0..120).all(|point| (x[point].hypot(y[point]) > 0.7) == (labels[point] == 1.0)));
    assert!(moved.len() == 120 && moved != x);
}

#[test]
fn a_skip_connection_keeps_the_gradient_that_a_plain_cell_loses() {
    let kept = |model| {
        let train =
            format!("model: {model}, epochs: 1, train_limit: 8, test_limit: 2, solver: euler");
        let report = report("{name: walker2d, window: 5, record: series}", &train, "as_trained");
        let norms = series(&report.curve[0], "gradient_norm");
        norms[4] / norms[0]
    };
    assert!(kept("node") < 0.01 && kept("hbnode") > 0.5);
}

#[test]
fn a_training_says_how_its_data_differs_from_the_published() {
    let metrics = |task| {
        report(
            &crate::fixtures::shrunk(task),
            "epochs: 1, field.width: 4, solver: euler",
            "as_trained",
        )
        .training
        .metrics
    };
    assert_eq!(metrics("human_activity")["dataset_fraction"], 180.0 / 164_860.0);
    assert_eq!(metrics("ffjord_vae")["binarized_by_seed"], 1.0);
}
