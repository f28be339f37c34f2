//! The right-hand side of `y' = f(t, y)`.

use crate::{Samplewise, State, Vector};

/// A field that can be solved. Any closure `|t, y| slope` is one.
pub trait Field<V: Vector> {
    /// The slope at `(t, y)`. Each call counts as one NFE.
    fn slope(&self, t: &Samplewise, y: &V) -> V;
}

impl<V: Vector, F: Fn(&Samplewise, &V) -> V> Field<V> for F {
    fn slope(&self, t: &Samplewise, y: &V) -> V {
        self(t, y)
    }
}

/// A field with parameters and a vector-Jacobian product.
pub trait Differentiable<S: State>: Field<S> {
    /// What one call must keep for [`Differentiable::pull_back`].
    type Trace;
    /// A gradient by the parameters. Its norm steers the adjoint's steps.
    type Gradient: Vector<Number = S::Number>;

    /// [`Field::slope`], keeping what its derivative needs.
    fn trace(&self, t: &Samplewise, y: &S) -> (S, Self::Trace);

    /// Called on a trace that must wait on a tape. It may drop what is cheap to compute again.
    fn shrink(&self, _trace: &mut Self::Trace) {}

    /// The memory that a trace holds on to, which [`Budget::tape_bytes`](crate::Budget) limits.
    fn trace_bytes(&self, trace: &Self::Trace) -> usize;

    /// Gives `cotangent · ∂f/∂y`. Adds `cotangent · ∂f/∂θ` to `gradient` and `cotangent · ∂f/∂t` to `time`.
    fn pull_back(
        &self,
        trace: Self::Trace,
        cotangent: &S,
        gradient: &mut Self::Gradient,
        time: Option<&mut S::Number>,
    ) -> S;

    /// A gradient of zeros.
    fn zero_gradient(&self) -> Self::Gradient;
}

/// The gradient of a loss through one solve.
#[derive(Clone, Debug)]
pub struct Pullback<S: Vector, G> {
    /// By the initial state.
    pub initial: S,
    /// By the field's parameters.
    pub parameters: G,
    /// Calls of the field on the way back. A tape makes them only where it ran out of memory.
    pub nfe: usize,
    /// Where each of the adjoint's steps ended, which [`Stepping::Replay`](crate::Stepping) can take.
    pub step_ends: Vec<f64>,
    /// The adjoint's largest relative miss in retracing the forward solution; 0 for a tape.
    /// Near 1 or above, the field contracts too fast to be run backwards and the gradient is wrong.
    pub reconstruction_error: S::Number,
}
