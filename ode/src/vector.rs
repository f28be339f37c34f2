//! What a solver needs of the values it integrates.

use crate::{ErrorNorm, Number, Samplewise};

/// An element `e` is within tolerance when `|e| <= atol + rtol * |y|`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// Relative tolerance.
    pub rtol: f64,
    /// Absolute tolerance.
    pub atol: f64,
}

impl Tolerance {
    /// Under this tolerance, [`Vector::norm`] is the plain root mean square.
    pub(crate) const UNIT: Self = Self { rtol: 0.0, atol: 1.0 };

    /// Equal relative and absolute tolerances.
    pub fn both(tolerance: f64) -> Self {
        Self { rtol: tolerance, atol: tolerance }
    }

    pub(crate) fn scale(self, start: f64, end: f64) -> f64 {
        self.atol + self.rtol * start.abs().max(end.abs())
    }
}

/// A batch of values that can be integrated. Solvers clone freely, so a large one should share its storage.
pub trait Vector: Clone {
    /// What its norm is. [`Samplewise`] serves any vector that the host computes.
    type Number: Number;

    /// The weighted sum of one or more vectors. A weight of 0 hides even a non-finite sample.
    fn combine(terms: &[(Samplewise, &Self)]) -> Self;

    /// The root mean square of `sum / (atol + rtol * max(|start|, |end|))`, for the weighted sum of
    /// `terms` and the two `ends`. The sum need never be stored.
    ///
    /// A vector made of several members may give the largest member's instead.
    fn norm(
        terms: &[(Samplewise, &Self)],
        ends: [&Self; 2],
        tolerance: Tolerance,
        over: ErrorNorm,
    ) -> Self::Number;

    /// Whether an element is known to be infinite or NaN. A vector on a device need not look, since
    /// that would make the host wait: the element reaches the next norm, or the caller's loss.
    fn has_diverged(&self) -> bool;
}

/// A vector that gradients pass through.
pub trait State: Vector {
    /// The sum of the elements' products.
    fn dot(&self, other: &Self) -> f64;

    /// The gradients of the whole batch's [`Vector::norm`] by `self`, `start` and `end`.
    fn norm_gradients(&self, start: &Self, end: &Self, tolerance: Tolerance) -> [Self; 3];
}

/// Each element is a sample.
impl Vector for Vec<f64> {
    type Number = Samplewise;

    fn combine(terms: &[(Samplewise, &Self)]) -> Self {
        let element = |i| {
            let present = terms.iter().filter(|(weight, _)| weight.get(i) != 0.0);
            present.map(|(weight, vector)| weight.get(i) * vector[i]).sum()
        };
        (0..terms[0].1.len()).map(element).collect()
    }

    fn norm(
        terms: &[(Samplewise, &Self)],
        [start, end]: [&Self; 2],
        tolerance: Tolerance,
        over: ErrorNorm,
    ) -> Samplewise {
        let sum = Self::combine(terms);
        let ratios = (0..sum.len()).map(|i| (sum[i] / tolerance.scale(start[i], end[i])).abs());
        match over {
            ErrorNorm::Batch => {
                (ratios.map(|r| r * r).sum::<f64>() / sum.len().max(1) as f64).sqrt().into()
            }
            ErrorNorm::PerSample => Samplewise::Each(ratios.collect()),
        }
    }

    fn has_diverged(&self) -> bool {
        self.iter().any(|value| !value.is_finite())
    }
}

impl State for Vec<f64> {
    fn dot(&self, other: &Self) -> f64 {
        self.iter().zip(other).map(|(a, b)| a * b).sum()
    }

    fn norm_gradients(&self, start: &Self, end: &Self, tolerance: Tolerance) -> [Self; 3] {
        let norm =
            Self::norm(&[(1.0.into(), self)], [start, end], tolerance, ErrorNorm::Batch).get(0);
        let mut gradients = [(); 3].map(|()| vec![0.0; self.len()]);
        for i in 0..self.len() {
            let scale = tolerance.scale(start[i], end[i]);
            let by_error = self[i] / (scale * scale * norm * self.len() as f64);
            let (side, larger) =
                if start[i].abs() > end[i].abs() { (1, start[i]) } else { (2, end[i]) };
            gradients[0][i] = by_error;
            gradients[side][i] = -by_error * self[i] / scale * tolerance.rtol * larger.signum();
        }
        gradients
    }
}
