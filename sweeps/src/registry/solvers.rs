//! Solvers. Their tableaux are the engine's business: here they are a name and a way of stepping.

use super::{Description, Range, Setting};
use crate::value::Value;
use crate::{Solver, Stepping};

pub(super) const BUILTIN: &[Description] = &[
    Description::adaptive("dopri5"),
    Description::adaptive("bosh3"),
    Description::adaptive("tsit5"),
    Description::adaptive("dopri8"),
    Description::adaptive("fehlberg2"),
    Description::adaptive("adaptive_heun"),
    Description::fixed_step("euler"),
    Description::fixed_step("midpoint"),
    Description::fixed_step("rk4"),
    Description::fixed_step("explicit_adams"),
];

pub(super) const TOLERANCE: Setting = Setting::number("tolerance", Range::POSITIVE).optional();
pub(super) const RTOL: Setting = Setting::number("rtol", Range::POSITIVE);
pub(super) const ATOL: Setting = Setting::number("atol", Range::POSITIVE);
pub(super) const STEP: Setting = Setting::number("step", Range::POSITIVE);
pub(super) const END: Setting = Setting::word("end", &["land", "overshoot"]);
pub(super) const ERROR_NORM: Setting = Setting::word("error_norm", &["batch", "per_sample"]);

const ADAPTIVE: &[Setting] =
    &[TOLERANCE, RTOL.optional(), ATOL.optional(), END.optional(), ERROR_NORM.optional()];
const FIXED_STEP: &[Setting] = &[STEP.optional()];

/// The options that a solver leaves to the settings of the same names.
pub(crate) const INHERITED: [&str; 5] =
    [RTOL.name, ATOL.name, STEP.name, END.name, ERROR_NORM.name];

impl Description {
    /// A solver that chooses its steps to meet a tolerance.
    pub const fn adaptive(name: &'static str) -> Self {
        Self::new(name, ADAPTIVE)
    }

    /// A solver that takes equal steps.
    pub const fn fixed_step(name: &'static str) -> Self {
        Self::new(name, FIXED_STEP)
    }
}

pub(super) fn resolve(solver: &Value) -> Solver {
    let stepping = match solver["step"].as_number() {
        Some(step) => Stepping::Fixed { step },
        None => Stepping::Adaptive {
            rtol: solver["rtol"].number(),
            atol: solver["atol"].number(),
            end: solver["end"].variant(),
            error_norm: solver["error_norm"].variant(),
        },
    };
    Solver { method: solver.name().to_owned(), stepping }
}
