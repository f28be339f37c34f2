//! Stepping on an even grid.

use std::collections::VecDeque;

use crate::context::Context;
use crate::methods::adams;
use crate::scalar::Scalar;
use crate::solver::Run;
use crate::step::{Slopes, Step, increment};
use crate::{Method, SolveError};

/// Steps over the interval, handing each step to `accept`. The last one is cut short to land on the end.
pub(crate) fn integrate<C: Context>(
    cx: &mut C,
    run: &mut Run,
    method: &Method,
    length: f64,
    mut y: C::Value,
    mut accept: impl FnMut(&mut C, Step<C::Value>),
) -> Result<(), SolveError> {
    let interval = run.interval;
    // Adding 1 before rounding up, as torchdiffeq does, absorbs a quotient that is one bit too large.
    let count = ((interval.length() / length + 1.0).ceil() as usize - 1).max(1);
    let time = |i: usize| match interval.start + interval.direction() * length * i as f64 {
        t if i == count || interval.reached(t, interval.end) => interval.end,
        t => t,
    };
    let mut history = VecDeque::new();
    for i in 0..count {
        let (t0, t1) = (Scalar::constant(time(i)), Scalar::constant(time(i + 1)));
        let is_multistep = method.history.min(i + 1) >= adams::LOWEST_ORDER;
        (run.progress.time, run.progress.step) = (time(i), length);
        run.spend_step(if is_multistep { 1 } else { method.tableau.weights.len() })?;

        let slope = cx.slope(&t0, &y);
        history.push_front(slope.clone());
        history.truncate(method.history);
        let step = if is_multistep {
            let size = t1.plus(-1.0, &t0);
            let y1 =
                cx.combine(&increment(Some(&y), &size, adams::weights(history.len()), &history));
            Step { t0, t1, size, y0: y, y1, slopes: Slopes::new() }
        } else {
            Step::take(cx, &method.tableau, (t0, t1), y, slope)
        };
        y = step.y1.clone();
        run.check_finite(cx, &y)?;
        run.progress.accepted += 1;
        accept(cx, step);
    }
    run.progress.time = interval.end;
    Ok(())
}
