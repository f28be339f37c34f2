//! The initialisation test on the Silverbox (NesterovNODE, section 3, and its authors' code).

use super::{Description, SPLIT, Setting, Task, WINDOW};

pub(super) const TASK: Task = Task {
    description: Description::new(
        "silverbox",
        &[SPLIT, WINDOW.or(63.0), Setting::word("weights", &["initial", "trained"])],
    ),
    metrics: &["mse", "log10_norm"],
    columns: |_| &["log10_norm", "nfe"],
    sites: &[],
    interval: 62.0,
    defaults: "
        tolerance: 1e-7
        model.sigma: {name: hardtanh, limit: 0.25}
        model.xi: 0.6931471805599453            # softplus(0)

        # Ours: the paper trains nothing here, and its one layer has no width.
        epochs: 1
        batch_size: 32
        test_batch_size: 32
        learning_rate: 0.01
        step: 0.1
        field.width: 1
    ",
    ..Task::USUAL
};
