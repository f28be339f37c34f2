//! Stored results are reused by identity, so results must not change unless the numerics version does.

use super::report;
use crate::NUMERICS_VERSION;

/// The version that the losses below belong to.
const VERSION: u32 = 1;

/// A task, its settings, and its test loss under a random policy.
const LOSSES: [(&str, &str, f64); 5] = [
    (
        "point_cloud",
        "model: gnesterov, gradient: adjoint, clip: 0.1, regularizer: {name: jacobian, weight: 0.1}",
        0.41521728846345185,
    ),
    (
        "point_cloud",
        "model: ghbnode, regularizer: {name: step_size, weight: 0.1}",
        0.4787570826858443,
    ),
    (
        "mnist_odenet",
        "batch_size: 4, test_batch_size: 2, regularizer: {name: l2, weight: 0.1}",
        2.208638426854886,
    ),
    (
        "physionet",
        "batch_size: 12, test_batch_size: 2, regularizer: {name: kinetic, weight: 0.1}",
        56.977384845846586,
    ),
    (
        "cnf_circles",
        "model: sonode, batch_size: 8, train_limit: 16, regularizer: {name: l1, weight: 0.1}",
        773.7663083660009,
    ),
];

#[test]
fn results_change_only_with_the_numerics_version() {
    assert_eq!(NUMERICS_VERSION, VERSION, "record the losses of the new version");
    let changed = LOSSES.into_iter().filter_map(|(task, train, expected)| {
        let train = format!("{train}, dtype: float64, epochs: 2, tolerance: 1e-3");
        let loss = report(task, &train, "random").evaluations[0].metrics["loss"];
        // Instruction sets differ by rounding.
        ((loss - expected).abs() > 1e-9 * loss.abs()).then(|| format!("{task} gives {loss:?}"))
    });
    let changed: Vec<_> = changed.collect();
    assert!(changed.is_empty(), "results changed: raise NUMERICS_VERSION. {changed:#?}");
}
