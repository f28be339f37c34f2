//! A sweep over a program, whose settings are whatever the sweep says they are.

use itertools::Itertools;

use super::settings::{TASK, choice, options};
use super::{Kind, Registry, Setting, lasting};
use crate::error::{Checked, Problem};
use crate::value::Value;
use crate::yaml::Node;
use crate::{
    Dtype, FieldOptions, Gradient, Integrator, Model, Nets, Optimizer, Schedule, Settings, Solver,
    Stepping,
};

/// The task's name.
pub(crate) const NAME: &str = "command";

/// What a program finds in its configuration beside its settings.
const RESERVED: [&str; 2] = ["seed", "smoke"];

impl Registry {
    /// If the sweep's task is a program, makes each key of its grids a setting of that program.
    pub(crate) fn with_program_of(self, root: &Node) -> Checked<Self> {
        let grids = ["train", "grid", "zip", "include"].into_iter().filter_map(|key| root.get(key));
        let sampled = root.get("sample").and_then(|sample| sample.get("axes"));
        let grids = grids.flat_map(Node::items).chain(sampled).collect_vec();

        let tasks = grids.iter().chain([&root]).filter_map(|grid| grid.get("task"));
        let names = tasks.flat_map(|task| task.get("choice").unwrap_or(task).items());
        let (programs, others): (Vec<_>, Vec<_>) = names
            .map(|task| task.get("name").unwrap_or(task))
            .partition(|name| name.text("task").is_ok_and(|name| name.eq_ignore_ascii_case(NAME)));
        if programs.is_empty() {
            return Ok(self);
        }
        let foreign = ["evaluate", "nets"].into_iter().filter_map(|key| root.get(key));
        if let Some(node) = others.into_iter().chain(foreign).next() {
            let message = "a sweep over a `command` has no other task, no `nets` and no `evaluate`";
            return Err(Problem::Impossible(message.to_owned()).at(node.origin));
        }

        let mut settings = vec![TASK];
        let entries = grids.into_iter().flat_map(|grid| grid.entries("a grid").unwrap_or_default());
        for entry in entries.unique_by(|entry| &entry.key) {
            if RESERVED.contains(&entry.key.as_str()) {
                let message =
                    format!("a program's `{}` comes from `seeds` or `--smoke`", entry.key);
                return Err(Problem::Impossible(message).at(entry.origin));
            }
            if entry.key.split('.').next() != Some(TASK.name) {
                settings.push(Setting::new(lasting(&entry.key), Kind::Any).optional());
            }
        }
        Ok(Self { program: Some(settings), ..self })
    }
}

/// All but `task` and `config` is the same for every program, and is part of its identity.
pub(super) fn resolve(point: &Value) -> Settings {
    let mut config = options(point);
    config.shift_remove(TASK.name);
    let solver = Solver { method: "euler".to_owned(), stepping: Stepping::Fixed { step: 1.0 } };
    Settings {
        task: choice(&point[TASK.name]),
        config,
        model: Model::Node,
        field: FieldOptions { width: 0 },
        nets: Nets::default(),
        solver: Integrator::Solver(solver),
        gradient: Gradient::Backprop,
        regularizer: Vec::new(),
        epochs: 0,
        batch_size: 0,
        test_batch_size: 0,
        learning_rate: 0.0,
        optimizer: Optimizer::Adam,
        schedule: Schedule::Constant,
        clip: None,
        train_limit: None,
        test_limit: None,
        evaluate_every: None,
        dtype: Dtype::Float32,
        precision: None,
        max_steps: 0,
        max_nfe: None,
        device: None,
        is_smoke: false,
    }
}
