//! Mortality on PhysioNet 2012 with a Latent ODE (DISE, Table 11, and its authors' code).

use super::{Description, SPLIT, Task};

pub(super) const TASK: Task = Task {
    description: Description::new("physionet", &[SPLIT]),
    metrics: &["auc", "mse"],
    // The classifier reads the state before the solve, so only MSE can show what a solver does.
    columns: |_| &["auc", "mse", "nfe"],
    sites: &["field"],
    samples_latent: true,
    defaults: "
        field.width: 50
        rtol: 1e-3
        atol: 1e-4
        step: 0.1
        epochs: 100
        batch_size: 50
        test_batch_size: 20
        optimizer: adamax
        learning_rate: 0.01

        # The code decays at each update, although the appendix says each epoch.
        schedule: {name: exponential, factor: 0.999, every: 1, floor: 0.001}
    ",
    ..Task::USUAL
};
