//! The continuous adjoint: the gradient as the solution of a second ODE, run backwards.

use std::cell::LazyCell;
use std::rc::Rc;

use crate::context::Terms;
use crate::tape::one_for_each_time;
use crate::{
    Differentiable, ErrorNorm, Progress, Pullback, Samplewise, SolveError, Solver, State, Stepping,
    Tolerance, Vector,
};

/// Which parts of the backward system steer its steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdjointNorm {
    /// The state, its adjoint, the adjoint of time and the parameters' gradient.
    Full,
    /// All but the parameters' gradient, which nothing else depends on (Kidger, Chen and Lyons, 2021).
    Seminorm,
}

/// A gradient that is computed when it is first read. The field never reads one, so those of the stages never are.
type Deferred<'a, G> = Rc<LazyCell<G, Box<dyn FnOnce() -> G + 'a>>>;

fn defer<'a, G>(compute: impl FnOnce() -> G + 'a) -> Deferred<'a, G> {
    Rc::new(LazyCell::new(Box::new(compute)))
}

/// The state of the backward system.
#[derive(Clone)]
struct Augmented<'a, S, G> {
    /// No caller wants it, but torchdiffeq controls its error, and that changes the backward NFE.
    time: f64,
    state: S,
    adjoint: S,
    parameters: Deferred<'a, G>,
    norm: AdjointNorm,
}

impl<'a, S: Vector, G: Vector + 'a> Vector for Augmented<'a, S, G> {
    fn combine(terms: &[(Samplewise, &Self)]) -> Self {
        let part = |of: for<'y> fn(&'y Self) -> &'y S| {
            S::combine(
                &terms.iter().map(|(weight, y)| (weight.clone(), of(y))).collect::<Terms<_, _>>(),
            )
        };
        let gradients: Vec<_> =
            terms.iter().map(|(weight, y)| (weight.clone(), G::clone(&y.parameters))).collect();
        Self {
            time: terms.iter().map(|(weight, y)| weight.get(0) * y.time).sum(),
            state: part(|y| &y.state),
            adjoint: part(|y| &y.adjoint),
            parameters: defer(move || {
                G::combine(
                    &gradients
                        .iter()
                        .map(|(weight, g)| (weight.clone(), g))
                        .collect::<Terms<_, _>>(),
                )
            }),
            norm: terms[0].1.norm,
        }
    }

    fn norm(&self, start: &Self, end: &Self, tolerance: Tolerance, over: ErrorNorm) -> Samplewise {
        let norm = Samplewise::from((self.time / tolerance.scale(start.time, end.time)).abs())
            .max(&self.state.norm(&start.state, &end.state, tolerance, over))
            .max(&self.adjoint.norm(&start.adjoint, &end.adjoint, tolerance, over));
        match self.norm {
            AdjointNorm::Full => {
                norm.max(&self.parameters.norm(&start.parameters, &end.parameters, tolerance, over))
            }
            AdjointNorm::Seminorm => norm,
        }
    }

    fn is_finite(&self) -> bool {
        self.state.is_finite() && self.adjoint.is_finite() && self.parameters.is_finite()
    }
}

impl Solver {
    /// The gradient, given a forward solve's `states` and the loss's cotangent at each time where it has one.
    ///
    /// This solver does the backward solves, so its tolerances may differ from the forward ones. The
    /// parameters' gradient sums over the batch, so the batch always shares its backward steps.
    pub fn adjoint<S: State, F: Differentiable<S>>(
        &self,
        field: &F,
        times: &[f64],
        states: &[S],
        cotangents: &[Option<S>],
        norm: AdjointNorm,
    ) -> Result<Pullback<S, F::Gradient>, SolveError> {
        if states.len() != times.len() {
            return Err(SolveError::Unsupported(
                "the adjoint needs the forward state at each time",
            ));
        }
        let zero = S::combine(&[(0.0.into(), one_for_each_time(cotangents, times.len())?)]);
        let backward_field = |t: &Samplewise, y: &Augmented<'_, S, F::Gradient>| {
            let (state, trace) = field.trace(t, &y.state);
            let (mut time, mut parameters) = (0.0, field.zero_gradient());
            let negated = S::combine(&[((-1.0).into(), &y.adjoint)]);
            let adjoint = field.pull_back(trace, &negated, &mut parameters, Some(&mut time));
            Augmented { time, state, adjoint, parameters: defer(|| parameters), norm }
        };
        let mut solver = self.clone();
        if let Stepping::Adaptive(control) = &mut solver.stepping {
            control.error_norm = ErrorNorm::Batch;
        }

        let mut y = Augmented {
            time: 0.0,
            state: zero.clone(),
            adjoint: zero,
            parameters: defer(|| field.zero_gradient()),
            norm,
        };
        let (mut nfe, mut reconstruction_error) = (0, 0.0_f64);
        for i in (0..times.len()).rev() {
            y.state = states[i].clone();
            if let Some(cotangent) = &cotangents[i] {
                y.adjoint = S::combine(&[(1.0.into(), &y.adjoint), (1.0.into(), cotangent)]);
            }
            if i > 0 {
                let mut solution = solver
                    .solve(&backward_field, &y, &[times[i], times[i - 1]])
                    .map_err(blame_gradient)?;
                y = solution.states.swap_remove(1);
                nfe += solution.progress.nfe;
                reconstruction_error =
                    reconstruction_error.max(relative_miss(&y.state, &states[i - 1], &states[i]));
            }
        }
        if !y.adjoint.is_finite() {
            return Err(SolveError::NonFiniteGradient(Progress {
                time: times[0],
                nfe,
                ..Progress::default()
            }));
        }
        Ok(Pullback {
            initial: y.adjoint,
            parameters: F::Gradient::clone(&y.parameters),
            nfe,
            reconstruction_error,
        })
    }
}

/// The forward states were finite, so what is not finite on the way back is the gradient.
fn blame_gradient(error: SolveError) -> SolveError {
    match error {
        SolveError::NonFiniteState(progress) => SolveError::NonFiniteGradient(progress),
        other => other,
    }
}

/// How far `retraced` is from `stored`, relative to the larger of the interval's two ends.
fn relative_miss<S: State>(retraced: &S, stored: &S, other_end: &S) -> f64 {
    let miss = S::combine(&[(1.0.into(), retraced), ((-1.0).into(), stored)]);
    let size = stored.dot(stored).max(other_end.dot(other_end));
    if size > 0.0 { (miss.dot(&miss) / size).sqrt().min(f64::MAX) } else { 0.0 }
}
