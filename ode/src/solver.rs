//! A method, a way to choose its steps, and a limit on what it may spend.

use crate::adaptive::Adaptive;
use crate::context::{Context, Plain};
use crate::outputs::{Interval, Outputs};
use crate::penalty::Measures;
use crate::scalar::Scalar;
use crate::step::Step;
use crate::{
    Control, Field, Method, Penalties, Progress, Samplewise, SolveError, Tableau, Vector, fixed,
};

/// How step sizes are chosen.
#[derive(Clone, Debug, PartialEq)]
pub enum Stepping {
    /// Steps of this length. Times between them are interpolated linearly.
    Fixed(f64),
    /// Steps chosen from the method's error estimate.
    Adaptive(Control),
    /// The steps of an earlier adaptive solve ([`Solution::step_ends`]), whatever their error is now.
    /// This compares two precisions or devices, or takes finite differences at constant step sizes.
    Replay(Control, Vec<f64>),
}

/// The most that one solve may spend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Attempted steps.
    pub steps: usize,
    /// Calls of the field.
    pub nfe: usize,
    /// Memory for a tape's traces. Beyond it the tape keeps only each call's input, and calls the field again.
    pub tape_bytes: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { steps: 10_000, nfe: usize::MAX, tape_bytes: 2 << 30 }
    }
}

/// Solves initial value problems.
#[derive(Clone, Debug)]
pub struct Solver {
    /// How a step is taken.
    pub method: &'static Method,
    /// How long the steps are.
    pub stepping: Stepping,
    /// When to give up.
    pub budget: Budget,
}

/// The result of a solve.
#[derive(Clone, Debug)]
pub struct Solution<V> {
    /// The state at each of the times, the first included.
    pub states: Vec<V>,
    /// The counts of steps and of calls.
    pub progress: Progress,
    /// Where each accepted step ended. Empty under per-sample control.
    pub step_ends: Vec<f64>,
    /// The weighted sum of the [`Penalties`] of [`Solver::record`].
    pub penalty: f64,
}

impl Solver {
    /// A solver that takes steps of one length.
    pub fn fixed(method: &'static Method, step: f64) -> Self {
        Self { method, stepping: Stepping::Fixed(step), budget: Budget::default() }
    }

    /// A solver that chooses its steps.
    pub fn adaptive(method: &'static Method, control: Control) -> Self {
        Self { method, stepping: Stepping::Adaptive(control), budget: Budget::default() }
    }

    /// The solution from `initial` at `times[0]`. The times may rise or fall, and may repeat.
    pub fn solve<V: Vector>(
        &self,
        field: &impl Field<V>,
        initial: &V,
        times: &[f64],
    ) -> Result<Solution<V>, SolveError> {
        Ok(self.sample(&mut Plain(field), initial, times, Penalties::default())?.0)
    }

    /// The solution at `times`, and its penalty as a scalar that can be differentiated.
    pub(crate) fn sample<C: Context>(
        &self,
        cx: &mut C,
        initial: &C::Value,
        times: &[f64],
        penalties: Penalties,
    ) -> Result<(Solution<C::Value>, Scalar), SolveError> {
        let interval = Interval::of(times)?;
        let mut outputs = Outputs::new(interval, times, self.interpolant(), initial);
        let mut measures = Measures::new(penalties);
        let mut step_ends = Vec::new();
        let progress = self.integrate(cx, interval, &mut measures, initial, |cx, step| {
            outputs.read(cx, &step);
            if let Samplewise::Shared(end) = step.t1.value {
                step_ends.push(end);
            }
        })?;
        let penalty = measures.total(&self.method.tableau, progress.accepted, progress.rejected);
        Ok((
            Solution {
                states: outputs.into_states(),
                progress,
                step_ends,
                penalty: penalty.value.get(0),
            },
            penalty,
        ))
    }

    /// The tableau whose quartic joins the ends of a step, if one does.
    pub(crate) fn interpolant(&self) -> Option<&'static Tableau> {
        (!matches!(self.stepping, Stepping::Fixed(_))).then_some(&self.method.tableau)
    }

    pub(crate) fn integrate<C: Context>(
        &self,
        cx: &mut C,
        interval: Interval,
        measures: &mut Measures,
        initial: &C::Value,
        accept: impl FnMut(&mut C, Step<C::Value>),
    ) -> Result<Progress, SolveError> {
        let progress = Progress { time: interval.start, ..Progress::default() };
        let mut run = Run { interval, budget: self.budget, progress };
        let (control, replay) = match &self.stepping {
            _ if interval.length() == 0.0 => return Ok(progress),
            &Stepping::Fixed(step) if step > 0.0 && step.is_finite() => {
                fixed::integrate(cx, &mut run, self.method, step, initial.clone(), accept)?;
                return Ok(run.progress);
            }
            Stepping::Fixed(_) => {
                return Err(SolveError::Unsupported("a fixed step must be positive and finite"));
            }
            Stepping::Adaptive(control) => (control, None),
            Stepping::Replay(control, ends) => (control, Some(&ends[..])),
        };
        if !(control.tolerance.atol > 0.0 && control.tolerance.rtol >= 0.0) {
            return Err(SolveError::Unsupported(
                "atol must be positive, and rtol must not be negative",
            ));
        }
        let tableau = &self.method.tableau;
        let embedded = tableau.embedded.as_ref();
        let embedded = embedded.ok_or(SolveError::Unsupported(
            "the method has no error estimate: give it a fixed step",
        ))?;
        Adaptive { tableau, embedded, control, replay }.integrate(
            cx,
            &mut run,
            measures,
            initial.clone(),
            accept,
        )?;
        Ok(run.progress)
    }
}

/// A solve under way, held to its budget.
pub(crate) struct Run {
    pub(crate) interval: Interval,
    budget: Budget,
    pub(crate) progress: Progress,
}

impl Run {
    pub(crate) fn spend_step(&mut self, calls: usize) -> Result<(), SolveError> {
        if self.progress.accepted + self.progress.rejected >= self.budget.steps {
            return Err(SolveError::TooManySteps(self.progress));
        }
        self.spend_calls(calls)
    }

    pub(crate) fn spend_calls(&mut self, calls: usize) -> Result<(), SolveError> {
        if self.progress.nfe + calls > self.budget.nfe {
            return Err(SolveError::TooManyCalls(self.progress));
        }
        self.progress.nfe += calls;
        Ok(())
    }

    pub(crate) fn check_finite<C: Context>(&self, cx: &C, y: &C::Value) -> Result<(), SolveError> {
        if cx.has_diverged(y) { Err(SolveError::NonFiniteState(self.progress)) } else { Ok(()) }
    }
}
