//! Two nested rings of 120 points (NesterovNODE, section 5.2 and supplement D.2).

use super::{Description, RECORD, SPLIT, Task};

pub(super) const TASK: Task = Task {
    description: Description::new("point_cloud", &[SPLIT, RECORD]),
    metrics: &["accuracy"],
    columns: |_| &["accuracy", "loss", "nfe", "train_nfe_forward"],
    defaults: "
        tolerance: 1e-7
        field.width: 14
        model.xi: 2             # the supplement's Table 5; the released code gives gnesterov 0.5

        # From the released code, where the paper is silent.
        epochs: 200
        batch_size: 50
        learning_rate: 0.01
        dtype: float64

        # Ours: the paper tests on the training points and uses no fixed step here.
        test_batch_size: 120
        step: 0.1
    ",
    // The widths are the paper's. It says only that σ is tanh or hardtanh, so σ is the code's.
    model_defaults: &[
        (&["node", "anode"], "field.width: 20"),
        (&["sonode"], "field.width: 13"),
        (&["ghbnode"], "model.sigma: {name: hardtanh, limit: 0.5}"),
        (&["gnesterov"], "model.sigma: {name: hardtanh, limit: 5}"),
    ],
    ..Task::USUAL
};
