//! CIFAR-10 with the image as the state (NesterovNODE, section 5.1, and its authors' code).

use super::{Description, POSITION_CHANNELS, SPLIT, Task};

pub(super) const TASK: Task = Task {
    description: Description::new("cifar10", &[SPLIT, POSITION_CHANNELS.or(12.0)]),
    metrics: &["accuracy"],
    columns: |_| &["accuracy", "train_nfe_forward", "train_nfe_backward"],
    reads_images: true,
    check: |settings| match settings.task.options["position_channels"].as_u64() {
        Some(..3) => Err("`task.position_channels` must be at least the image's 3"),
        _ => Ok(()),
    },
    defaults: "
        field.width: 51
        tolerance: 1e-5
        step: 0.1
        epochs: 40
        batch_size: 256
        test_batch_size: 256
        learning_rate: 1e-3
        schedule: {name: exponential, factor: 0.95, every: 1000}
        clip: 1
        model.augment: 10
        model.xi: 1.5
    ",
    model_defaults: &[
        (&["node"], "field.width: 125"),
        (&["anode"], "field.width: 64"),
        (&["sonode"], "field.width: 50"),
    ],
    ..Task::USUAL
};
