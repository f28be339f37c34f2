//! The operations of a solve. Stepping is written once against them, whether or not it is recorded.

use smallvec::SmallVec;

use crate::scalar::Scalar;
use crate::{ErrorNorm, Field, Number, Samplewise, Tolerance, Vector};

/// The terms of a weighted sum. A stage of any method but `dopri8` fits without allocating.
pub(crate) type Terms<'a, W, V> = SmallVec<[(W, &'a V); 8]>;

pub(crate) trait Context {
    type Value: Clone;

    fn slope(&mut self, t: &Scalar, y: &Self::Value) -> Self::Value;

    fn combine(&mut self, terms: &[(Scalar, &Self::Value)]) -> Self::Value;

    /// [`Vector::norm`], read.
    fn norm(
        &mut self,
        terms: &[(Scalar, &Self::Value)],
        ends: [&Self::Value; 2],
        tolerance: Tolerance,
        over: ErrorNorm,
    ) -> Scalar;

    fn has_diverged(&self, y: &Self::Value) -> bool;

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
        V::combine(&constant_terms(terms, |y| y))
    }

    fn norm(
        &mut self,
        terms: &[(Scalar, &V)],
        ends: [&V; 2],
        tolerance: Tolerance,
        over: ErrorNorm,
    ) -> Scalar {
        Scalar::constant(V::norm(&constant_terms(terms, |y| y), ends, tolerance, over).read())
    }

    fn has_diverged(&self, y: &V) -> bool {
        y.has_diverged()
    }
}

/// Some part of each term, under its weight's value alone.
#[inline]
pub(crate) fn constant_terms<'a, V, P>(
    terms: &[(Scalar, &'a V)],
    part: impl Fn(&'a V) -> &'a P,
) -> Terms<'a, Samplewise, P> {
    terms.iter().map(|(weight, y)| (weight.value.clone(), part(y))).collect()
}
