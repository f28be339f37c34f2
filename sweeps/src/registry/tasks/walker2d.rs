//! An ODE-RNN on the simulated walker (NesterovNODE, section 5.3, and its authors' code).

use super::{Description, RECORD, SPLIT, Task, WINDOW};
use crate::Model;

pub(super) const TASK: Task = Task {
    description: Description::new("walker2d", &[SPLIT, WINDOW.or(64.0), RECORD]),
    metrics: &["mse"],
    columns: |_| &["mse", "train_loss", "train_nfe_forward", "train_nfe_backward"],
    sites: &["field", "head"],
    check: |settings| match settings.model {
        Model::Anode { augment } if augment >= settings.field.width => Err(
            "on walker2d `anode`'s added channels are part of `field.width`, which must be more than `model.augment`",
        ),
        _ => Ok(()),
    },
    defaults: "
        field.width: 24         # also the size of the position
        tolerance: 1e-7
        epochs: 500
        batch_size: 256
        test_batch_size: 2048   # the whole test set
        learning_rate: 1e-3
        schedule: {name: steps, epochs: [50], factor: 3}
        clip: 1
        model.augment: 19

        step: 0.25              # ours
    ",
    model_defaults: &[
        (&["node", "anode"], "{learning_rate: 3e-3, schedule: constant}"),
        (&["sonode"], "field.width: 23"),
        (&["ghbnode"], "model.xi: {name: learned, start: 1}"),
        (&["gnesterov"], "model.sigma: identity"),
    ],
    ..Task::USUAL
};
