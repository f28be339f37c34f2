//! An ODE-RNN on Human Activity (NesterovNODE, supplement E.6). The sizes are the Latent ODE's,
//! which the paper cites, and the rest is from a co-author's later code.

use super::{Description, SPLIT, Setting, Task, WINDOW};

pub(super) const TASK: Task = Task {
    description: Description::new(
        "human_activity",
        &[SPLIT, WINDOW.or(50.0), Setting::word("test_on", &["windows", "recordings"])],
    ),
    metrics: &["accuracy"],
    columns: |_| &["accuracy", "train_nfe_forward", "train_nfe_backward"],
    sites: &["field", "head"],
    defaults: "
        field.width: 500
        tolerance: 1e-7
        epochs: 100
        batch_size: 50
        test_batch_size: 50
        optimizer: adamax
        learning_rate: 0.01
        schedule: {name: exponential, factor: 0.999, every: 1, floor: 0.001}

        step: 1                 # ours
    ",
    model_defaults: &[
        (&["ghbnode"], "{model.gamma: 0.99, model.xi: 1}"),
        (&["gnesterov"], "model.xi: {name: learned, start: 0.1}"),
    ],
    ..Task::USUAL
};
