//! The numbers that vectors give: norms, and the cotangent of time.

use crate::{ErrorNorm, Samplewise, Tolerance, Vector};

/// A number, or one for each sample, that may stay on a device until it is read.
///
/// A solver does its arithmetic on these first and reads the one result, since each read waits for the device.
pub trait Number: Vector<Number = Self> + From<f64> {
    /// The larger of two that are not negative. NaN is kept.
    fn max(&self, other: &Self) -> Self;

    /// Its value.
    fn read(&self) -> Samplewise;
}

impl Number for Samplewise {
    #[inline]
    fn max(&self, other: &Self) -> Self {
        self.max(other)
    }

    #[inline]
    fn read(&self) -> Samplewise {
        self.clone()
    }
}

impl Vector for Samplewise {
    type Number = Self;

    fn combine(terms: &[(Samplewise, &Self)]) -> Self {
        terms.iter().fold(0.0.into(), |sum: Self, (weight, term)| {
            let product =
                weight.zip(term, |weight, x| if weight == 0.0 { 0.0 } else { weight * x });
            sum.zip(&product, |sum, product| sum + product)
        })
    }

    fn norm(
        terms: &[(Samplewise, &Self)],
        [start, end]: [&Self; 2],
        tolerance: Tolerance,
        _: ErrorNorm,
    ) -> Self {
        let scale = start.zip(end, |start, end| tolerance.scale(start, end));
        Self::combine(terms).zip(&scale, |error, scale| (error / scale).abs())
    }

    fn has_diverged(&self) -> bool {
        !self.all(f64::is_finite)
    }
}
