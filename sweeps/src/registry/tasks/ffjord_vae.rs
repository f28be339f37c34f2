//! A VAE with a continuous flow on binarised MNIST (NesterovNODE, supplement D.5). What the paper
//! omits is from the setting in FFJORD's README.

use super::{Description, Range, SPLIT, Setting, Task};

pub(super) const TASK: Task = Task {
    description: Description::new(
        "ffjord_vae",
        &[
            SPLIT,
            Setting::number("latent", Range::whole(1, 4096)).or(64.0),
            Setting::number("channels", Range::whole(1, 1024)).or(32.0),
            Setting::number("rank", Range::whole(1, 1024)).or(64.0),
            Setting::number("blocks", Range::whole(1, 64)).or(2.0),
            Setting::number("warm_up", Range::COUNT).or(100.0),
        ],
    ),
    metrics: &["negative_elbo", "kl"],
    columns: |_| &["negative_elbo", "train_nfe_forward", "train_nfe_backward"],
    sites: &[],
    interval: 0.5,
    reads_images: true,
    is_flow: |_| true,
    defaults: "
        field.width: 1024
        tolerance: 1e-5
        epochs: 100             # about as many as the paper's Figure 7 shows
        batch_size: 100
        test_batch_size: 100
        optimizer: adamax
        learning_rate: 5e-4
        model.sigma: identity
        model.xi: 2

        step: 0.1               # ours
    ",
    ..Task::USUAL
};
