//! Regularisers, and what each needs of the rest of a training.

use super::{Description, Family, Kind, Range, Registry, Setting, Task};
use crate::error::{Checked, Problem};
use crate::value::Value;
use crate::{Choice, ErrorNorm, Gradient, Settings, Stepping};

/// A regulariser that a sweep can name.
#[derive(Debug, Clone, Copy)]
pub struct Regularizer {
    /// Its name and options.
    pub description: Description,
    /// A training that fails one of these is refused before any work starts.
    pub requires: &'static [Requirement],
}

/// Something without which a regulariser cannot work.
#[derive(Debug, Clone, Copy)]
pub struct Requirement {
    /// Completes "it needs ...".
    pub needs: &'static str,
    /// The setting to blame.
    pub setting: &'static str,
    /// Whether a training meets it.
    pub holds: fn(Usage<'_>) -> bool,
}

/// A regulariser in one training.
#[derive(Debug, Clone, Copy)]
pub struct Usage<'a> {
    /// The regulariser, with its options.
    pub regularizer: &'a Choice,
    /// The training's settings.
    pub settings: &'a Settings,
    /// The training's task.
    pub task: &'a Task,
}

pub(super) const BUILTIN: &[Regularizer] = &[
    weighted("kinetic", &[]),
    weighted("l1", &[]),
    weighted("l2", &[]),
    weighted("step_size", &[BACKPROP, ADAPTIVE, SHARED_STEPS]),
    weighted("error_estimate", &[BACKPROP, ADAPTIVE, SHARED_STEPS]),
    weighted("stiffness", &[BACKPROP, TWO_STAGES_AT_THE_END, SHARED_STEPS]),
    weighted("jacobian", &[NOT_A_FLOW]),
    Regularizer {
        description: Description::new("steer", &[Setting::number("width", Range::NON_NEGATIVE)]),
        requires: &[WITHIN_THE_INTERVAL],
    },
];

const WEIGHT: &[Setting] = &[Setting::number("weight", Range::NON_NEGATIVE)];

const fn weighted(name: &'static str, requires: &'static [Requirement]) -> Regularizer {
    Regularizer { description: Description::new(name, WEIGHT), requires }
}

const BACKPROP: Requirement = Requirement {
    needs: "`gradient: backprop`, since the adjoint does not see the solver's steps",
    setting: "gradient",
    holds: |usage| usage.settings.gradient == Gradient::Backprop,
};

const ADAPTIVE: Requirement = Requirement {
    needs: "an adaptive solver",
    setting: "solver",
    holds: |usage| usage.steppings().all(|stepping| matches!(stepping, Stepping::Adaptive { .. })),
};

const SHARED_STEPS: Requirement = Requirement {
    needs: "`error_norm: batch`",
    setting: "error_norm",
    holds: |usage| {
        !usage.steppings().any(|stepping| {
            matches!(stepping, Stepping::Adaptive { error_norm: ErrorNorm::PerSample, .. })
        })
    },
};

const TWO_STAGES_AT_THE_END: Requirement = Requirement {
    needs: "a solver with two stages at the end of its step (dopri5, tsit5 or dopri8)",
    setting: "solver",
    holds: |usage| {
        usage
            .settings
            .solver
            .candidates()
            .iter()
            .all(|solver| matches!(&*solver.method, "dopri5" | "tsit5" | "dopri8"))
    },
};

const NOT_A_FLOW: Requirement = Requirement {
    needs: "a task that is not a flow",
    setting: "task",
    holds: |usage| !(usage.task.is_flow)(usage.settings),
};

const WITHIN_THE_INTERVAL: Requirement = Requirement {
    needs: "a `width` less than the length of the task's interval",
    setting: "task",
    holds: |usage| {
        usage.regularizer.options["width"].as_f64().is_some_and(|width| width < usage.task.interval)
    },
};

impl Usage<'_> {
    fn steppings(self) -> impl Iterator<Item = Stepping> {
        self.settings.solver.candidates().iter().map(|solver| solver.stepping)
    }
}

pub(super) const FAMILY: Family = Family::Regularizers(&[
    Description::new("none", &[]),
    Description::new(
        "sum",
        &[Setting::new("of", Kind::List(&Kind::Choice(Family::Regularizers(&[]))))],
    ),
]);

/// The regularisers that a value adds up, in an order that does not depend on the file's.
pub(super) fn terms(regularizer: &Value) -> Checked<Vec<&Value>> {
    let mut terms: Vec<_> = match regularizer.name() {
        "none" => Vec::new(),
        "sum" => regularizer["of"].items().iter().collect(),
        _ => vec![regularizer],
    };
    terms.sort_by_key(|term| term.name());
    match terms.windows(2).find(|pair| pair[0].name() == pair[1].name()) {
        Some([_, again]) => {
            Err(Problem::Duplicate { what: "the term", name: again.name().to_owned() }
                .at(again.origin))
        }
        _ => Ok(terms),
    }
}

/// Refuses settings under which one of their regularisers cannot work.
pub(super) fn check(point: &Value, settings: &Settings, registry: &Registry) -> Checked<()> {
    let task = &registry.task(&settings.task.name).task;
    for regularizer in &settings.regularizer {
        let usage = Usage { regularizer, settings, task };
        let requires = registry.regularizer(&regularizer.name).requires;
        if let Some(&Requirement { needs, setting, .. }) =
            requires.iter().find(|required| !(required.holds)(usage))
        {
            let (written, blamed) = (&point["regularizer"], &point[setting]);
            let value = if blamed.name().is_empty() {
                blamed.to_string()
            } else {
                blamed.name().to_owned()
            };
            let regularizer = regularizer.name.clone();
            return Err(Problem::Conflict {
                regularizer,
                written: written.name(),
                needs,
                setting,
                value,
            }
            .at(written.origin));
        }
    }
    Ok(())
}
