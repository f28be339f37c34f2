//! The ODE-Net on MNIST (DISE, Table 10). What the paper omits is from torchdiffeq's example.

use super::{Description, SPLIT, Task};

pub(super) const TASK: Task = Task {
    description: Description::new("mnist_odenet", &[SPLIT]),
    metrics: &["accuracy"],
    columns: |_| &["accuracy", "nfe"],
    reads_images: true,
    defaults: "
        field.width: 64
        tolerance: 1e-3
        step: 1
        epochs: 160
        batch_size: 128
        test_batch_size: 100
        optimizer: {name: sgd, momentum: 0.9}
        learning_rate: 0.1
        schedule: {name: steps, epochs: [60, 100, 140], factor: 0.1}

        model.augment: 32       # ours: the channels still divide into the norm's 32 groups
    ",
    ..Task::USUAL
};
