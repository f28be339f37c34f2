//! Gradient methods, optimisers and schedules.

use itertools::Itertools;

use super::solvers::{ATOL, RTOL, TOLERANCE};
use super::{Description, Kind, Range, Setting};
use crate::value::Value;
use crate::{Gradient, Integrator, Optimizer, Schedule, Stepping, Tolerance};

const BACKWARD: &[Setting] = &[TOLERANCE, RTOL.optional(), ATOL.optional()];

pub(super) const GRADIENT: Setting = Setting::choice(
    "gradient",
    &[
        Description::new("backprop", &[]),
        Description::new("adjoint", BACKWARD),
        Description::new("seminorm", BACKWARD),
    ],
);

pub(super) const OPTIMIZER: Setting = Setting::choice(
    "optimizer",
    &[
        Description::new("adam", &[]),
        Description::new("adamax", &[]),
        Description::new("sgd", &[Setting::number("momentum", Range::BELOW_ONE).or(0.9)]),
    ],
);

const FACTOR: Setting = Setting::number("factor", Range::POSITIVE);

pub(super) const SCHEDULE: Setting = Setting::choice(
    "schedule",
    &[
        Description::new("constant", &[]),
        Description::new(
            "steps",
            &[Setting::new("epochs", Kind::List(&Kind::Number(Range::COUNT))), FACTOR.or(0.1)],
        ),
        Description::new(
            "exponential",
            &[
                FACTOR,
                Setting::number("every", Range::COUNT).or(1.0),
                Setting::number("floor", Range::NON_NEGATIVE).or(0.0),
            ],
        ),
    ],
);

pub(super) fn gradient(gradient: &Value, solver: &Integrator) -> Gradient {
    let forward = solver.candidates().iter().filter_map(|solver| match solver.stepping {
        Stepping::Adaptive { rtol, atol, .. } => Some(Tolerance { rtol, atol }),
        Stepping::Fixed { .. } => None,
    });
    let forward = forward.collect_vec();
    let (rtol, atol) = (gradient["rtol"].as_number(), gradient["atol"].as_number());
    let backward = |forward: &Tolerance| Tolerance {
        rtol: rtol.unwrap_or(forward.rtol),
        atol: atol.unwrap_or(forward.atol),
    };
    let tolerance = forward.iter().find(|&forward| backward(forward) != *forward).map(backward);
    match gradient.name() {
        "backprop" => Gradient::Backprop,
        // With fixed steps there is no error norm for the seminorm to change.
        "seminorm" if !forward.is_empty() => Gradient::Seminorm { tolerance },
        _ => Gradient::Adjoint { tolerance },
    }
}

pub(super) fn optimizer(optimizer: &Value) -> Optimizer {
    match optimizer.name() {
        "sgd" => Optimizer::Sgd { momentum: optimizer["momentum"].number() },
        _ => optimizer.variant(),
    }
}

pub(super) fn schedule(schedule: &Value) -> Schedule {
    let number = |key| schedule[key].number();
    match schedule.name() {
        "steps" => Schedule::Steps {
            epochs: schedule["epochs"]
                .items()
                .iter()
                .map(|epoch| epoch.number() as u32)
                .sorted()
                .collect(),
            factor: number("factor"),
        },
        "exponential" => Schedule::Exponential {
            factor: number("factor"),
            every: number("every") as u32,
            floor: number("floor"),
        },
        _ => Schedule::Constant,
    }
}
