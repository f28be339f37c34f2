//! Penalties on what an adaptive solver did, which make a field cheaper to solve.

use crate::context::Context;
use crate::scalar::Scalar;
use crate::step::{Step, increment};
use crate::{ErrorNorm, SolveError, Solver, Stepping, Tableau, Tolerance};

/// The weight of each penalty. One of weight 0 is not computed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Penalties {
    /// The mean of `1 / (c h)` over the attempted steps `h` and the tableau's nodes `c` (DISE).
    ///
    /// A last step counts as it was proposed, before it is cut to land. With this penalty all
    /// gradients pass through the step sizes, rejected steps included; without it they are constants.
    pub step_size: f64,
    /// The mean of `r h` over the accepted steps, `r` being the error in units of the tolerance.
    pub error_estimate: f64,
    /// The largest estimate of the Jacobian's spectral radius, over the method's stability interval.
    pub stiffness: f64,
}

impl Penalties {
    pub(crate) fn any(&self) -> bool {
        *self != Self::default()
    }

    pub(crate) fn check(&self, solver: &Solver) -> Result<(), SolveError> {
        let problem = match &solver.stepping {
            _ if !self.any() => return Ok(()),
            Stepping::Fixed(_) => "a penalty on the solver's steps needs an adaptive solver",
            Stepping::Adaptive(control) | Stepping::Replay(control, _) => {
                match control.error_norm {
                    ErrorNorm::PerSample => {
                        "a penalty on the solver's steps needs one step size for the batch"
                    }
                    ErrorNorm::Batch
                        if self.stiffness != 0.0
                            && !solver.method.tableau.estimates_stiffness() =>
                    {
                        "the stiffness penalty needs a method with two stages at the end of its step"
                    }
                    ErrorNorm::Batch => return Ok(()),
                }
            }
        };
        Err(SolveError::Unsupported(problem))
    }
}

/// The running sums behind [`Penalties`].
pub(crate) struct Measures {
    weights: Penalties,
    reciprocal_steps: Scalar,
    errors: Scalar,
    stiffness: Scalar,
}

impl Measures {
    pub(crate) fn new(weights: Penalties) -> Self {
        let zero = || Scalar::constant(0.0);
        Self { weights, reciprocal_steps: zero(), errors: zero(), stiffness: zero() }
    }

    pub(crate) fn attempt(&mut self, length: &Scalar) {
        if self.weights.step_size != 0.0 {
            self.reciprocal_steps =
                self.reciprocal_steps.plus(1.0, &Scalar::constant(1.0).over(length));
        }
    }

    pub(crate) fn accept<C: Context>(
        &mut self,
        cx: &mut C,
        tableau: &Tableau,
        step: &Step<C::Value>,
        ratio: &Scalar,
    ) {
        if self.weights.error_estimate != 0.0 {
            self.errors =
                self.errors.plus(step.size.value.get(0).signum(), &ratio.product(&step.size));
        }
        if self.weights.stiffness != 0.0
            && let ([.., row_before, last_row], [.., before, last]) =
                (tableau.rows, &step.slopes[..])
        {
            // The stages as they were rounded. Their exact difference can be far below the rounding
            // of the slopes, and the quotient would then be noise.
            let stages = [last_row, row_before].map(|row| {
                cx.combine(&increment(
                    Some(&step.y0),
                    &step.size,
                    row.iter().copied(),
                    &step.slopes,
                ))
            });
            let [rise, run] = [[last, before], stages.each_ref()].map(|[a, b]| {
                let change = [(Scalar::constant(1.0), a), (Scalar::constant(-1.0), b)];
                cx.norm(&change, [a, a], Tolerance::UNIT, ErrorNorm::Batch)
            });
            self.stiffness = self.stiffness.max(&rise.over(&run));
        }
    }

    /// The weighted sum of the penalties.
    pub(crate) fn total(&self, tableau: &Tableau, accepted: usize, rejected: usize) -> Scalar {
        if !self.weights.any() || accepted == 0 {
            return Scalar::constant(0.0);
        }
        let per_node =
            tableau.nodes.iter().map(|c| 1.0 / c).sum::<f64>() / tableau.nodes.len() as f64;
        let total = self
            .reciprocal_steps
            .times(self.weights.step_size * per_node / (accepted + rejected) as f64);
        let total = total.plus(self.weights.error_estimate / accepted as f64, &self.errors);
        match self.weights.stiffness {
            0.0 => total,
            weight => total.plus(weight / tableau.stability_interval(), &self.stiffness),
        }
    }
}
