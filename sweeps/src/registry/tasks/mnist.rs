//! MNIST with the image as the state (NesterovNODE, section 5.1, and its authors' code).

use super::{Description, POSITION_CHANNELS, SPLIT, Task};

pub(super) const TASK: Task = Task {
    description: Description::new("mnist", &[SPLIT, POSITION_CHANNELS.or(5.0)]),
    metrics: &["accuracy"],
    columns: |_| &["accuracy", "train_nfe_forward", "train_nfe_backward"],
    reads_images: true,
    defaults: "
        field.width: 50
        tolerance: 1e-5
        epochs: 40
        batch_size: 64
        test_batch_size: 64
        learning_rate: 5e-4
        clip: 10
        model.augment: 5
        model.xi: {name: learned, start: 2}

        step: 0.1               # ours
    ",
    model_defaults: &[
        (&["node"], "field.width: 92"),
        (&["anode"], "field.width: 64"),
        (&["gnesterov"], "model.sigma: {name: hardtanh, limit: 0.5}"),
    ],
    ..Task::USUAL
};
