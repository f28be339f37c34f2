//! The user's own data: rows of a table, or irregular time series.

use super::{Description, Kind, Range, SPLIT, Setting, Task, WINDOW};
use crate::{Aim, Columns, Settings};

const FILE: Setting = Setting::new("file", Kind::Text);
const GOAL: Setting =
    Setting::new("goal", Kind::Word(&["classification", "regression", "density", "forecast"]));
const INPUTS: Setting = Setting::new("inputs", Kind::List(&Kind::Text)).optional();
const TARGET: Setting = Setting::new("target", Kind::List(&Kind::Text)).optional();
const TEST: Setting = Setting::number("test", Range::BELOW_ONE).or(0.2);
const DECIMAL: Setting = Setting::word("decimal", &["point", "comma"]).optional();
const DATES: Setting = Setting::word("dates", &["day_first", "month_first"]).optional();

const DEFAULTS: &str = "
    field.width: 64
    tolerance: 1e-4
    step: 0.25
    epochs: 50
    batch_size: 64
    test_batch_size: 256
    learning_rate: 3e-3
    clip: 10
";

pub(super) const TABLE: Task = Task {
    description: Description::new(
        "table",
        &[FILE, GOAL, INPUTS, TARGET, TEST, SPLIT, DECIMAL, DATES],
    ),
    metrics: &["accuracy", "auc", "mse", "nll"],
    columns,
    is_flow: |settings| read(settings).goal == Aim::Density,
    check: |settings| match read(settings) {
        Columns { goal: Aim::Forecast, .. } => Err("a forecast takes the task `series`"),
        Columns { goal: Aim::Density, target, .. } if !target.is_empty() => {
            Err("a density is that of `inputs`, and has no `target`")
        }
        Columns { goal: Aim::Density, .. }
            if !(settings.nets.stem.is_empty() && settings.nets.head.is_empty()) =>
        {
            Err("a density has a `field` alone, with no `stem` and no `head`")
        }
        columns => check(&columns),
    },
    defaults: DEFAULTS,
    ..Task::USUAL
};

pub(super) const SERIES: Task = Task {
    description: Description::new(
        "series",
        &[
            FILE,
            GOAL,
            Setting::new("id", Kind::Text).optional(),
            Setting::new("time", Kind::Text),
            INPUTS,
            TARGET,
            Setting::number("state", Range::whole(1, 4096)).or(16.0),
            WINDOW.or(128.0),
            TEST,
            SPLIT,
            DECIMAL,
            DATES,
        ],
    ),
    metrics: &["accuracy", "auc", "mse"],
    columns,
    sites: &["field", "head"],
    check: |settings| match read(settings) {
        Columns { goal: Aim::Density, .. } => Err("a density takes the task `table`"),
        Columns { goal: Aim::Classification | Aim::Regression, id: None, .. } => {
            Err("this goal needs `id`, the column that tells one series from another")
        }
        columns => check(&columns),
    },
    defaults: DEFAULTS,
    ..Task::USUAL
};

fn read(settings: &Settings) -> Columns {
    settings.columns().expect("the options are those of the description")
}

fn columns(settings: &Settings) -> &'static [&'static str] {
    match read(settings).goal {
        Aim::Classification => &["accuracy", "loss", "nfe"],
        Aim::Regression | Aim::Forecast => &["mse", "nfe"],
        Aim::Density => &["nll", "nfe"],
    }
}

fn check(Columns { goal, inputs, target, .. }: &Columns) -> Result<(), &'static str> {
    match goal {
        Aim::Classification if target.len() != 1 => {
            Err("a classification needs one `target`: the column of classes")
        }
        Aim::Regression | Aim::Forecast if target.is_empty() => {
            Err("this goal needs `target`: the columns to predict")
        }
        Aim::Forecast => Ok(()),
        _ if inputs.is_empty() => Err("this goal needs `inputs`: the columns that a model sees"),
        _ if target.iter().any(|name| inputs.contains(name)) => {
            Err("a `target` that is among the `inputs` would give the answer away")
        }
        _ => Ok(()),
    }
}
