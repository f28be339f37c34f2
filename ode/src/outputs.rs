//! The solution at the times that were asked for, read off the steps as they come.

use crate::context::Context;
use crate::scalar::Scalar;
use crate::step::Step;
use crate::{Samplewise, SolveError, Tableau};

/// The first and last time of a solve.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval {
    pub(crate) start: f64,
    pub(crate) end: f64,
}

impl Interval {
    /// The span of `times`, which may repeat but must not turn back.
    pub(crate) fn of(times: &[f64]) -> Result<Self, SolveError> {
        if let Some(index) = times.iter().position(|t| !t.is_finite()) {
            return Err(SolveError::NonFiniteTime { index });
        }
        let (&start, &end) = times.first().zip(times.last()).ok_or(SolveError::NoTimes)?;
        let rising = times.iter().find(|&&t| t != start).is_some_and(|&t| t > start);
        match times.windows(2).position(|pair| pair[0] != pair[1] && (pair[0] < pair[1]) != rising)
        {
            Some(before) => Err(SolveError::UnorderedTimes { index: before + 1 }),
            None => Ok(Self { start, end }),
        }
    }

    pub(crate) fn direction(self) -> f64 {
        (self.end - self.start).signum()
    }

    pub(crate) fn length(self) -> f64 {
        (self.end - self.start).abs()
    }

    /// Whether `t` is at or beyond `target`.
    pub(crate) fn reached(self, t: f64, target: f64) -> bool {
        (t - target) * self.direction() >= 0.0
    }
}

pub(crate) struct Outputs<'a, V> {
    interval: Interval,
    times: &'a [f64],
    tableau: Option<&'a Tableau>,
    states: Vec<Option<V>>,
    /// The first time that some sample has yet to reach.
    open: usize,
}

impl<'a, V: Clone> Outputs<'a, V> {
    pub(crate) fn new(
        interval: Interval,
        times: &'a [f64],
        tableau: Option<&'a Tableau>,
        initial: &V,
    ) -> Self {
        let states: Vec<_> =
            times.iter().map(|&t| (t == interval.start).then(|| initial.clone())).collect();
        let open = states.iter().flatten().count();
        Self { interval, times, tableau, states, open }
    }

    /// Fills in each time that the step passes, for the samples that pass it.
    pub(crate) fn read(&mut self, cx: &mut impl Context<Value = V>, step: &Step<V>) {
        let interval = self.interval;
        for (index, &time) in self.times.iter().enumerate().skip(self.open) {
            if !step.t1.value.any(|t1| interval.reached(t1, time)) {
                break;
            }
            let passes =
                |t0, t1| f64::from(!interval.reached(t0, time) && interval.reached(t1, time));
            let mask = step.t0.value.zip(&step.t1.value, passes);
            if step.t1.value == Samplewise::Shared(time) && self.states[index].is_none() {
                self.states[index] = Some(step.y1.clone());
            } else if mask.any(|on| on != 0.0) {
                let earlier = self.states[index].take();
                let mut terms = step.interpolate(self.tableau, time, &mask);
                terms.extend(
                    earlier.as_ref().map(|other_samples| (Scalar::constant(1.0), other_samples)),
                );
                self.states[index] = Some(cx.combine(&terms));
            }
            if step.t1.value.all(|t1| interval.reached(t1, time)) {
                self.open = index + 1;
            }
        }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.open == self.times.len()
    }

    pub(crate) fn into_states(self) -> Vec<V> {
        self.states.into_iter().flatten().collect()
    }
}
