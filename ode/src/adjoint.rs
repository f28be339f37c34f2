//! The continuous adjoint: the gradient as the solution of a second ODE, run backwards.

use std::cell::LazyCell;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::context::Terms;
use crate::tape::one_for_each_time;
use crate::{
    Differentiable, ErrorNorm, Number, Progress, Pullback, Samplewise, SolveError, Solver, State,
    Stepping, Tolerance, Vector,
};

/// Which parts of the backward system steer its steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdjointNorm {
    /// The state, its adjoint, the adjoint of time and the parameters' gradient.
    Full,
    /// All but the parameters' gradient, which nothing else depends on (Kidger, Chen and Lyons, 2021).
    Seminorm,
}

/// The parts of the backward system that the field never reads.
struct Integrals<G: Vector> {
    /// No caller wants it, but torchdiffeq controls its error, and that changes the backward NFE.
    time: G::Number,
    parameters: G,
}

/// They are computed when they are first read, so those of the stages never are.
type Deferred<'a, G> = Rc<LazyCell<Integrals<G>, Box<dyn FnOnce() -> Integrals<G> + 'a>>>;

fn defer<'a, G: Vector>(compute: impl FnOnce() -> Integrals<G> + 'a) -> Deferred<'a, G> {
    Rc::new(LazyCell::new(Box::new(compute)))
}

/// The state of the backward system, or its slope.
#[derive(Clone)]
struct Augmented<'a, S, G: Vector> {
    state: S,
    adjoint: S,
    integrals: Deferred<'a, G>,
    /// A factor of all but the state. A slope's is -1, which saves a pass to negate them.
    sign: f64,
    norm: AdjointNorm,
}

impl<S, G: Vector> Augmented<'_, S, G> {
    fn states<'y>(terms: &[(Samplewise, &'y Self)]) -> Terms<'y, Samplewise, S> {
        terms.iter().map(|(weight, y)| (weight.clone(), &y.state)).collect()
    }

    /// The batch shares its backward steps, and so its weights.
    fn signed<'y, P>(
        terms: &[(Samplewise, &'y Self)],
        part: impl Fn(&'y Self) -> &'y P,
    ) -> Terms<'y, Samplewise, P> {
        terms.iter().map(|(weight, y)| ((weight.get(0) * y.sign).into(), part(y))).collect()
    }
}

impl<'a, S: Vector, G: Vector<Number = S::Number> + 'a> Vector for Augmented<'a, S, G> {
    type Number = S::Number;

    fn combine(terms: &[(Samplewise, &Self)]) -> Self {
        // Computing each term now keeps a sum from holding on to all the steps before it.
        let computed = |(weight, y): &(Samplewise, &Self)| {
            LazyCell::force(&y.integrals);
            (weight.get(0) * y.sign, y.integrals.clone())
        };
        let integrals: SmallVec<[_; 8]> = terms.iter().map(computed).collect();
        let sum = move || {
            let terms = || integrals.iter().map(|(weight, term)| (Samplewise::from(*weight), term));
            let times: Terms<_, _> = terms().map(|(weight, term)| (weight, &term.time)).collect();
            let gradients: Terms<_, _> =
                terms().map(|(weight, term)| (weight, &term.parameters)).collect();
            Integrals { time: Vector::combine(&times), parameters: G::combine(&gradients) }
        };
        Self {
            state: S::combine(&Self::states(terms)),
            adjoint: S::combine(&Self::signed(terms, |y| &y.adjoint)),
            integrals: defer(sum),
            sign: 1.0,
            norm: terms[0].1.norm,
        }
    }

    fn norm(
        terms: &[(Samplewise, &Self)],
        ends: [&Self; 2],
        tolerance: Tolerance,
        over: ErrorNorm,
    ) -> S::Number {
        let (times, adjoints) =
            (Self::signed(terms, |y| &y.integrals.time), Self::signed(terms, |y| &y.adjoint));
        let norm = S::Number::norm(&times, ends.map(|y| &y.integrals.time), tolerance, over)
            .max(&S::norm(&Self::states(terms), ends.map(|y| &y.state), tolerance, over))
            .max(&S::norm(&adjoints, ends.map(|y| &y.adjoint), tolerance, over));
        if ends[0].norm == AdjointNorm::Seminorm {
            return norm;
        }
        let gradients = Self::signed(terms, |y| &y.integrals.parameters);
        norm.max(&G::norm(&gradients, ends.map(|y| &y.integrals.parameters), tolerance, over))
    }

    fn has_diverged(&self) -> bool {
        self.state.has_diverged()
            || self.adjoint.has_diverged()
            || self.integrals.parameters.has_diverged()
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
            let (mut time, mut parameters) = (0.0.into(), field.zero_gradient());
            let adjoint = field.pull_back(trace, &y.adjoint, &mut parameters, Some(&mut time));
            let integrals = defer(|| Integrals { time, parameters });
            Augmented { state, adjoint, integrals, sign: -1.0, norm }
        };
        let mut solver = self.clone();
        if let Stepping::Adaptive(control) | Stepping::Replay(control, _) = &mut solver.stepping {
            control.error_norm = ErrorNorm::Batch;
        }

        let mut y = Augmented {
            state: zero.clone(),
            adjoint: zero,
            integrals: defer(|| Integrals { time: 0.0.into(), parameters: field.zero_gradient() }),
            sign: 1.0,
            norm,
        };
        let (mut nfe, mut step_ends, mut reconstruction_error) =
            (0, Vec::new(), S::Number::from(0.0));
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
                step_ends.append(&mut solution.step_ends);
                if let Stepping::Replay(_, ends) = &mut solver.stepping {
                    ends.drain(..solution.progress.accepted);
                }
                reconstruction_error =
                    reconstruction_error.max(&relative_miss(&y.state, &states[i - 1], &states[i]));
            }
        }
        if y.adjoint.has_diverged() {
            return Err(SolveError::NonFiniteGradient(Progress {
                time: times[0],
                nfe,
                ..Progress::default()
            }));
        }
        Ok(Pullback {
            initial: y.adjoint,
            parameters: y.integrals.parameters.clone(),
            nfe,
            step_ends,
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
fn relative_miss<S: State>(retraced: &S, stored: &S, other_end: &S) -> S::Number {
    const RELATIVE: Tolerance = Tolerance { rtol: 1.0, atol: 1e-30 };
    let size = |terms: &[_]| S::norm(terms, [stored; 2], Tolerance::UNIT, ErrorNorm::Batch);
    let miss = size(&[(1.0.into(), retraced), ((-1.0).into(), stored)]);
    let ends = [stored, other_end].map(|end| size(&[(1.0.into(), end)]));
    S::Number::norm(&[(1.0.into(), &miss)], ends.each_ref(), RELATIVE, ErrorNorm::Batch)
}
