//! Settles a point: each solver takes the options that it left out, and what has no effect is unset.
//!
//! Afterwards the point shows what will really run, which is what labels and selectors should see.

use crate::registry::solvers::INHERITED;
use crate::registry::{RegisteredTask, program, settings};
use crate::value::{Data, Value};

/// All that an evaluation takes from its training, `as_trained` aside.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Context {
    pub(super) task: &'static str,
    end: &'static str,
    error_norm: &'static str,
}

impl Context {
    pub(super) const PROGRAM: Self = Self { task: program::NAME, end: "", error_norm: "" };

    /// The setting in which it differs from another of the same task.
    pub(super) fn differs_by(self, other: Self) -> &'static str {
        if self.end == other.end { "error_norm" } else { "end" }
    }
}

/// Lets `tolerance` stand for an `rtol` and an `atol` that are not written beside it.
pub(crate) fn spread_tolerance(value: &mut Value) {
    if let Some(tolerance) = value["tolerance"].as_number() {
        for key in ["rtol", "atol"] {
            if !(value[key].is_set() && value[key].is_written()) {
                value.fill(key, Data::Number(tolerance));
            }
        }
    }
}

pub(crate) fn settle_training(point: &mut Value) -> Context {
    point.walk_mut(&mut spread_tolerance);
    let mut solver = point["solver"].clone();
    let in_effect = INHERITED.map(|key| in_effect(key, point, &solver));
    solver.walk_mut(&mut |solver| inherit(solver, point));

    // A fixed-step training has no use for `end`, but its adaptive evaluations do.
    let control =
        |key| Some(solver[key].name()).filter(|name| !name.is_empty()).unwrap_or(point[key].name());
    let context = Context {
        task: point["task"].name(),
        end: control("end"),
        error_norm: control("error_norm"),
    };

    replace(point, "solver", solver);
    for (key, data) in INHERITED.into_iter().zip(in_effect) {
        point.fill(key, data);
    }
    let tolerance = tolerance(point);
    replace(point, "tolerance", tolerance);
    if !point["rtol"].is_set()
        && let Some(gradient) = point.option_mut("gradient")
    {
        ["tolerance", "rtol", "atol"].into_iter().for_each(|key| gradient.fill(key, Data::Unset));
    }
    context
}

/// A step or a tolerance that an evaluation omits is the task's, so that it means the same for every training.
pub(super) fn settle_evaluation(point: &mut Value, context: Context, task: &RegisteredTask) {
    let mut defaults = task.defaults(settings::DEFAULT_MODEL).clone();
    defaults.fill("end", Data::Name(context.end));
    defaults.fill("error_norm", Data::Name(context.error_norm));
    point.walk_mut(&mut |value| {
        spread_tolerance(value);
        inherit(value, &defaults);
        if !task.task.samples_latent {
            value.fill("latent", Data::Unset);
        }
    });
}

/// What the top-level setting `key` amounts to: its own value if some solver takes that, else the
/// first solver's, and nothing if no solver has such an option.
fn in_effect(key: &str, point: &Value, solver: &Value) -> Data {
    let options = || {
        [solver]
            .into_iter()
            .chain(solver["candidates"].items())
            .filter_map(|solver| solver.option(key))
    };
    match options().next() {
        None => Data::Unset,
        Some(first) if options().all(Value::is_set) => first.data.clone(),
        Some(_) => point[key].data.clone(),
    }
}

fn inherit(solver: &mut Value, defaults: &Value) {
    for key in INHERITED {
        if solver.option(key).is_some_and(|option| !option.is_set()) {
            solver.fill(key, defaults[key].data.clone());
        }
    }
    if solver.option("tolerance").is_some_and(|tolerance| !tolerance.is_set()) {
        solver.fill("tolerance", common_tolerance(solver));
    }
}

fn common_tolerance(value: &Value) -> Data {
    if value["rtol"].data.is(&value["atol"].data) {
        value["rtol"].data.clone()
    } else {
        Data::Unset
    }
}

/// One number where `rtol` and `atol` agree, and otherwise both.
fn tolerance(point: &Value) -> Value {
    match common_tolerance(point) {
        Data::Unset if point["rtol"].is_set() => Value {
            options: ["rtol", "atol"].map(|key| (key, point[key].clone())).into(),
            ..Value::unwritten(Data::Group)
        },
        common => Value::unwritten(common),
    }
}

fn replace(point: &mut Value, key: &str, value: Value) {
    *point.option_mut(key).expect("a training has every setting") = value;
}
