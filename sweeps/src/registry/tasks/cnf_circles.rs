//! A continuous normalising flow on two circles (DISE, Table 12). What the paper omits is from
//! torchdiffeq's example, which its widths suggest that it used.

use super::{Description, RECORD, SPLIT, Task};

pub(super) const TASK: Task = Task {
    description: Description::new("cnf_circles", &[SPLIT, RECORD]),
    metrics: &["nll"],
    columns: |_| &["nll", "nfe"],
    sites: &[],
    interval: 10.0,
    is_flow: |_| true,
    defaults: "
        field.width: 64
        tolerance: 1e-5
        epochs: 20              # of 50 iterations each
        batch_size: 512
        test_batch_size: 32
        learning_rate: 1e-3

        step: 0.25              # a reconstruction, from Euler's published NFE of 640 over 16 batches
    ",
    ..Task::USUAL
};
