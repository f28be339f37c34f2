//! A solution that can be read at any time after it is solved.

use crate::context::Plain;
use crate::outputs::{Interval, Outputs};
use crate::penalty::Measures;
use crate::step::Step;
use crate::{Field, Penalties, Progress, Samplewise, SolveError, Solver, Tableau, Vector};

/// Every step of a solve, with the curve between its ends.
pub struct Dense<V> {
    interval: Interval,
    tableau: Option<&'static Tableau>,
    initial: V,
    steps: Vec<Step<V>>,
    /// The counts of steps and of calls.
    pub progress: Progress,
}

impl Solver {
    /// The solution from `initial` at `start`, at every time up to `end`.
    pub fn dense<V: Vector>(
        &self,
        field: &impl Field<V>,
        initial: &V,
        start: f64,
        end: f64,
    ) -> Result<Dense<V>, SolveError> {
        let interval = Interval::of(&[start, end])?;
        let (mut measures, mut steps) = (Measures::new(Penalties::default()), Vec::new());
        let progress =
            self.integrate(&mut Plain(field), interval, &mut measures, initial, |_, step| {
                steps.push(step)
            })?;
        Ok(Dense {
            interval,
            tableau: self.interpolant(),
            initial: initial.clone(),
            steps,
            progress,
        })
    }
}

impl<V: Vector> Dense<V> {
    /// The state at `t`, or `None` outside the interval. It is what [`Solver::solve`] gives for that time.
    pub fn at(&self, t: f64) -> Option<V> {
        let Self { interval, steps, .. } = self;
        Interval::of(&[interval.start, t, interval.end]).ok()?;
        let times = [t];
        let mut outputs = Outputs::new(*interval, &times, self.tableau, &self.initial);
        let never_called = |_: &Samplewise, y: &V| y.clone();
        let first =
            steps.partition_point(|step| !step.t1.value.any(|end| interval.reached(end, t)));
        for step in &steps[first..] {
            if outputs.is_complete() {
                break;
            }
            outputs.read(&mut Plain(&never_called), step);
        }
        outputs.into_states().pop()
    }
}
