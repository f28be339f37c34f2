//! The operations of a solve. Stepping is written once against them, whether or not it is recorded.

use smallvec::SmallVec;

use crate::scalar::Scalar;
use crate::{ErrorNorm, Field, Samplewise, Tolerance, Vector};

/// The terms of a weighted sum. A stage of any method but `dopri8` fits without allocating.
pub(crate) type Terms<'a, W, V> = SmallVec<[(W, &'a V); 8]>;

pub(crate) trait Context {
    type Value: Clone;

    fn slope(&mut self, t: &Scalar, y: &Self::Value) -> Self::Value;

    fn combine(&mut self, terms: &[(Scalar, &Self::Value)]) -> Self::Value;

    /// [`Vector::norm`] of the first value, scaled by the other two.
    fn norm(&mut self, values: [&Self::Value; 3], tolerance: Tolerance, over: ErrorNorm) -> Scalar;

    fn is_finite(&self, y: &Self::Value) -> bool;

    /// Marks the start of work that may turn out to serve step control alone.
    fn mark(&mut self) {}

    /// Declares that only step control used the work since the last mark.
    fn discard(&mut self) {}

    /// What step control may see of a scalar: its value, and its history if steps are differentiated.
    fn for_control(&self, scalar: Scalar) -> Scalar {
        scalar
    }
}

/// Computes and records nothing more.
pub(crate) struct Plain<'a, V>(pub(crate) &'a dyn Field<V>);

impl<V: Vector> Context for Plain<'_, V> {
    type Value = V;

    fn slope(&mut self, t: &Scalar, y: &V) -> V {
        self.0.slope(&t.value, y)
    }

    fn combine(&mut self, terms: &[(Scalar, &V)]) -> V {
        V::combine(
            &terms
                .iter()
                .map(|(weight, y)| (weight.value.clone(), *y))
                .collect::<Terms<Samplewise, V>>(),
        )
    }

    fn norm(
        &mut self,
        [error, start, end]: [&V; 3],
        tolerance: Tolerance,
        over: ErrorNorm,
    ) -> Scalar {
        Scalar::constant(error.norm(start, end, tolerance, over))
    }

    fn is_finite(&self, y: &V) -> bool {
        y.is_finite()
    }
}
