//! A sweep's solver settings as solvers.

use odesweep_ode::{
    AdjointNorm, Budget, Control, End, ErrorNorm, Solver, Stepping, Tolerance, methods,
};
use odesweep_sweeps::{self as sweeps, Gradient, Settings};

use crate::TaskError;

pub(crate) fn solver(solver: &sweeps::Solver, settings: &Settings) -> Result<Solver, TaskError> {
    let unknown = || TaskError::Unknown { kind: "solver", name: solver.method.clone() };
    let stepping = match solver.stepping {
        sweeps::Stepping::Fixed { step } => Stepping::Fixed(step),
        sweeps::Stepping::Adaptive { rtol, atol, end, error_norm } => Stepping::Adaptive(Control {
            tolerance: Tolerance { rtol, atol },
            end: if end == sweeps::End::Land { End::Land } else { End::Overshoot },
            error_norm: if error_norm == sweeps::ErrorNorm::Batch {
                ErrorNorm::Batch
            } else {
                ErrorNorm::PerSample
            },
        }),
    };
    let budget = Budget {
        steps: settings.max_steps,
        nfe: settings.max_nfe.unwrap_or(usize::MAX),
        ..Budget::default()
    };
    Ok(Solver { method: methods::named(&solver.method).ok_or_else(unknown)?, stepping, budget })
}

/// The solver and the norm of the backward solve, unless the gradient comes from a tape.
pub(crate) fn adjoint(forward: &Solver, gradient: Gradient) -> Option<(Solver, AdjointNorm)> {
    let (tolerance, norm) = match gradient {
        Gradient::Backprop => return None,
        Gradient::Adjoint { tolerance } => (tolerance, AdjointNorm::Full),
        Gradient::Seminorm { tolerance } => (tolerance, AdjointNorm::Seminorm),
    };
    let mut solver = forward.clone();
    if let (Stepping::Adaptive(control), Some(sweeps::Tolerance { rtol, atol })) =
        (&mut solver.stepping, tolerance)
    {
        control.tolerance = Tolerance { rtol, atol };
    }
    Some((solver, norm))
}
