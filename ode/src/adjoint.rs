//! The continuous adjoint: the gradient as the solution of a second ODE, run backwards.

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

/// The state of the backward system.
#[derive(Clone)]
struct Augmented<S, G> {
    /// No caller wants it, but torchdiffeq controls its error, and that changes the backward NFE.
    time: f64,
    state: S,
    adjoint: S,
    parameters: G,
    norm: AdjointNorm,
}

impl<S: Vector, G: Vector> Vector for Augmented<S, G> {
    fn combine(terms: &[(Samplewise, &Self)]) -> Self {
        fn part<'a, A, V: Vector + 'a>(
            terms: &[(Samplewise, &'a A)],
            of: impl Fn(&'a A) -> &'a V,
        ) -> V {
            V::combine(
                &terms
                    .iter()
                    .map(|(weight, whole)| (weight.clone(), of(whole)))
                    .collect::<Terms<_, _>>(),
            )
        }
        Self {
            time: terms.iter().map(|(weight, y)| weight.get(0) * y.time).sum(),
            state: part(terms, |y| &y.state),
            adjoint: part(terms, |y| &y.adjoint),
            parameters: part(terms, |y| &y.parameters),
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
        let backward_field = |t: &Samplewise, y: &Augmented<S, F::Gradient>| {
            let (state, trace) = field.trace(t, &y.state);
            let (mut time, mut parameters) = (0.0, field.zero_gradient());
            let negated = S::combine(&[((-1.0).into(), &y.adjoint)]);
            let adjoint = field.pull_back(trace, &negated, &mut parameters, Some(&mut time));
            Augmented { time, state, adjoint, parameters, norm }
        };
        let mut solver = self.clone();
        if let Stepping::Adaptive(control) = &mut solver.stepping {
            control.error_norm = ErrorNorm::Batch;
        }

        let mut y = Augmented {
            time: 0.0,
            state: zero.clone(),
            adjoint: zero,
            parameters: field.zero_gradient(),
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
        Ok(Pullback { initial: y.adjoint, parameters: y.parameters, nfe, reconstruction_error })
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
