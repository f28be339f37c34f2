//! The choice of step sizes.
//!
//! PI and PID controllers reject fewer steps. This is torchdiffeq's plain one, since the papers'
//! NFE depends on it: it has no memory, and never shortens the step after an accepted one.

use crate::Tolerance;
use crate::context::Context;
use crate::outputs::Interval;
use crate::scalar::Scalar;

const SAFETY: f64 = 0.9;
const MOST_SHRINKING: f64 = 0.2;
const MOST_GROWTH: f64 = 10.0;

/// How an adaptive solver meets the last time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum End {
    /// The last step is cut short, so the field never sees a time outside the interval.
    #[default]
    Land,
    /// The last step runs past the end, and the result is interpolated, as in torchdiffeq.
    Overshoot,
}

/// What shares a step size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ErrorNorm {
    /// The batch is one system.
    #[default]
    Batch,
    /// Each sample takes its own steps, so its answer does not depend on its batch.
    PerSample,
}

/// The settings of adaptive stepping.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Control {
    /// The error allowed in one step.
    pub tolerance: Tolerance,
    /// How the last time is met.
    pub end: End,
    /// What shares a step size.
    pub error_norm: ErrorNorm,
}

impl Control {
    /// Lands on the last time, with one step size for the batch.
    pub fn new(tolerance: Tolerance) -> Self {
        Self { tolerance, end: End::default(), error_norm: ErrorNorm::default() }
    }

    /// The length of the first step, from one probe of the field (Hairer, Nørsett and Wanner, II.4).
    /// `None` if the state or its slope has diverged.
    pub(crate) fn first_step<C: Context>(
        &self,
        cx: &mut C,
        order: u32,
        interval: Interval,
        y: &C::Value,
        slope: &C::Value,
    ) -> Option<Scalar> {
        let norm = |cx: &mut C, terms: &[(Scalar, &C::Value)]| {
            let norm = cx.norm(terms, [y, y], self.tolerance, self.error_norm);
            cx.for_control(norm)
        };
        let one = Scalar::constant(1.0);
        let (size, speed) = (norm(cx, &[(one.clone(), y)]), norm(cx, &[(one.clone(), slope)]));
        // A norm can also overflow on finite values, which is for the step-size check to report.
        let overflowed = !size.value.max(&speed.value).all(f64::is_finite);
        if overflowed && (cx.has_diverged(y) || cx.has_diverged(slope)) {
            return None;
        }
        let mut probe = size.zip(&speed, |size, speed| match size < 1e-5 || speed < 1e-5 {
            true => (1e-6, 0.0, 0.0),
            false => (0.01 * size / speed, 0.01 / speed, -0.01 * size / (speed * speed)),
        });
        if self.end == End::Land {
            // Short of the whole interval, so that rounding cannot carry the probe past the end.
            probe = probe.min(&Scalar::constant(0.99 * interval.length()));
        }

        let offset = probe.times(interval.direction());
        let ahead = cx.combine(&[(offset.clone(), slope), (one.clone(), y)]);
        let slope_ahead = cx.slope(&Scalar::constant(interval.start).plus(1.0, &offset), &ahead);
        let change = [(one, &slope_ahead), (Scalar::constant(-1.0), slope)];
        let curvature = norm(cx, &change).over(&probe);

        let exponent = 1.0 / f64::from(order);
        let estimate = speed.max(&curvature).zip(&probe, |rate, probe| match rate > 1e-15 {
            true => {
                let step = (0.01 / rate).powf(exponent);
                (step, -exponent * step / rate, 0.0)
            }
            false if probe > 1e-3 => (1e-3 * probe, 0.0, 1e-3),
            false => (1e-6, 0.0, 0.0),
        });
        Some(probe.times(100.0).min(&estimate))
    }
}

/// The length of the step to try after one of this `length` whose error was `ratio` times the tolerance.
pub(crate) fn next_step(length: &Scalar, ratio: &Scalar, order: u32) -> Scalar {
    let exponent = -1.0 / f64::from(order);
    let factor = ratio.map(|ratio| {
        let least = if ratio < 1.0 { 1.0 } else { MOST_SHRINKING };
        match SAFETY * ratio.powf(exponent) {
            factor if factor >= MOST_GROWTH => (MOST_GROWTH, 0.0),
            factor if factor > least => (factor, exponent * factor / ratio),
            _ => (least, 0.0),
        }
    });
    length.product(&factor)
}
