//! Stepping under error control.

use crate::context::Context;
use crate::control::next_step;
use crate::penalty::Measures;
use crate::scalar::Scalar;
use crate::solver::Run;
use crate::step::{Step, increment};
use crate::{Control, Embedded, End, Samplewise, SolveError, Tableau};

/// A long step may overflow where a shorter one would not. After this many in a row, none will do.
const NON_FINITE_ATTEMPTS: usize = 10;

pub(crate) struct Adaptive<'a> {
    pub(crate) tableau: &'a Tableau,
    pub(crate) embedded: &'a Embedded,
    pub(crate) control: &'a Control,
    /// The ends of the steps, if they are prescribed.
    pub(crate) replay: Option<&'a [f64]>,
}

impl Adaptive<'_> {
    /// Steps over the interval, handing each accepted step to `accept`.
    pub(crate) fn integrate<C: Context>(
        &self,
        cx: &mut C,
        run: &mut Run,
        measures: &mut Measures,
        mut y: C::Value,
        mut accept: impl FnMut(&mut C, Step<C::Value>),
    ) -> Result<(), SolveError> {
        let Self { tableau, control, .. } = *self;
        let interval = run.interval;
        let mut t = Scalar::constant(interval.start);
        run.spend_calls(2)?;
        let mut slope = cx.slope(&t, &y);
        cx.mark();
        let length = control.first_step(cx, tableau.order, interval, &y, &slope);
        let mut length = length.ok_or(SolveError::NonFiniteState(run.progress))?;
        cx.discard();

        let mut non_finite_attempts = 0;
        while !t.value.all(|t| interval.reached(t, interval.end)) {
            check_length(run, &t.value, &length.value)?;
            run.spend_step(tableau.nodes.len())?;
            measures.attempt(&length);

            cx.mark();
            let ends = (t.clone(), self.end_of_step(run, &t, &length)?);
            let mut step = Step::take(cx, tableau, ends, y.clone(), slope.clone());
            let error =
                increment(None, &step.size, self.embedded.error.iter().copied(), &step.slopes);
            let ratio =
                cx.norm(&error, [&step.y0, &step.y1], control.tolerance, control.error_norm);
            drop(error);

            non_finite_attempts =
                if ratio.value.all(f64::is_finite) { 0 } else { non_finite_attempts + 1 };
            if non_finite_attempts == NON_FINITE_ATTEMPTS {
                return Err(SolveError::NonFiniteState(run.progress));
            }
            let tried = step.size.times(interval.direction());
            length = next_step(&tried, &cx.for_control(ratio.clone()), tableau.order);

            let is_accepted =
                |ratio, tried| f64::from((ratio <= 1.0 || self.replay.is_some()) && tried > 0.0);
            let accepted = ratio.value.zip(&tried.value, is_accepted);
            if accepted.all(|on| on == 0.0) {
                run.progress.rejected += 1;
                cx.discard();
                continue;
            }
            run.progress.accepted += 1;
            measures.accept(cx, tableau, &step, &ratio);
            // As in torchdiffeq, the last stage starts the next step even where it was not taken at `y1`.
            slope = select(cx, &accepted, &step.slopes[tableau.nodes.len()], &slope);
            y = select(cx, &accepted, &step.y1, &y);
            t = step.t1.where_(&accepted, &t);
            step.t1 = t.clone();
            accept(cx, step);
        }
        run.progress.time = interval.end;
        run.check_finite(cx, &y)
    }

    /// Where a step of `length` from `t` ends. A sample that has finished stays where it is.
    fn end_of_step(&self, run: &Run, t: &Scalar, length: &Scalar) -> Result<Scalar, SolveError> {
        let interval = run.interval;
        if let Some(ends) = self.replay {
            let end = ends.get(run.progress.accepted).map(|&end| Scalar::constant(end));
            return end
                .ok_or(SolveError::Unsupported("the steps to replay stop short of the last time"));
        }
        Ok(t.zip(length, |t, length| match t + interval.direction() * length {
            _ if interval.reached(t, interval.end) => (t, 0.0, 0.0),
            end if self.control.end == End::Land && interval.reached(end, interval.end) => {
                (interval.end, 0.0, 0.0)
            }
            end => (end, 1.0, interval.direction()),
        }))
    }
}

/// Notes the shortest step that an unfinished sample is about to try, and fails if it cannot move the time.
fn check_length(run: &mut Run, t: &Samplewise, length: &Samplewise) -> Result<(), SolveError> {
    let interval = run.interval;
    let open =
        t.zip(
            length,
            |t, length| if interval.reached(t, interval.end) { f64::INFINITY } else { length },
        );
    let shortest = open.values().iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1));
    let (sample, &step) = shortest.ok_or(SolveError::Unsupported("the batch is empty"))?;
    (run.progress.time, run.progress.step) = (t.get(sample), step);
    match step > f64::EPSILON * t.get(sample).abs().max(interval.length()) {
        true => Ok(()),
        false => Err(SolveError::StepUnderflow(run.progress)),
    }
}

/// `new` for the samples whose `mask` is 1, and `old` for the others.
fn select<C: Context>(cx: &mut C, mask: &Samplewise, new: &C::Value, old: &C::Value) -> C::Value {
    match mask.all(|on| on == 1.0) {
        true => new.clone(),
        false => cx.combine(&[
            (Scalar::constant(mask.clone()), new),
            (Scalar::constant(mask.map(|on| 1.0 - on)), old),
        ]),
    }
}
