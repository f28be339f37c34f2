//! Any program as a trial.

use super::{Description, Kind, Range, Setting, Task};
use crate::registry::program::NAME;

pub(super) const TASK: Task = Task {
    description: Description::new(
        NAME,
        &[
            Setting::new("run", Kind::List(&Kind::Verbatim)),
            Setting::new("files", Kind::List(&Kind::Text)).optional(),
            Setting::number("time_limit", Range::POSITIVE).optional(),
        ],
    ),
    columns: |_| &[],
    check: |settings| match settings.task.options["run"].as_array().map(Vec::as_slice) {
        Some([only]) if only.as_str().is_some_and(|text| text.contains(' ')) => {
            Err("no shell splits `run`: write it as a list, such as `[python3, train.py]`")
        }
        _ => Ok(()),
    },
    ..Task::USUAL
};
