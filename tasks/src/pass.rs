//! One batch's way through its solves: which solver, which gradient, and what they cost.

use std::time::Instant;

use odesweep_nets::{Dynamics, Engine, Motion, Number, Shape, State, Tensor};
use odesweep_ode::{AdjointNorm, Number as _, SolveError, Solver, Tape};
use odesweep_sweeps::Gradient;
use rand::RngExt;

use crate::parameters::Parameters;
use crate::parts::Batch;
use crate::random::{Purpose, Stream, signs};
use crate::regularizers::Regularizers;
use crate::solvers;

/// What a batch's solves added up to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) nfe_forward: usize,
    pub(crate) nfe_backward: usize,
    /// Spent in forward solves.
    pub(crate) solve_seconds: f64,
    /// The regularisers' share of the loss.
    pub(crate) penalty: f64,
}

/// What a task solves a batch through. It counts the calls and applies the regularisers.
pub struct Pass<'a> {
    solver: &'a Solver,
    /// `None` when evaluating.
    gradient: Option<Gradient>,
    pub(crate) regularizers: Regularizers,
    regularizer_noise: Stream,
    /// Augmentation, fresh samples and latent noise.
    pub noise: Stream,
    pub(crate) tally: Tally,
    /// The largest of any adjoint solve.
    pub(crate) reconstruction_error: Number,
    /// When the forward part ended.
    pub(crate) turned: Option<Instant>,
}

/// A solve that can be differentiated.
pub struct Solved<'f> {
    /// The model's state at each time.
    pub states: Vec<State>,
    field: &'f Dynamics<'f>,
    /// Whose maps the states went through.
    motion: &'f Motion,
    times: Vec<f64>,
    way_back: Option<WayBack<'f>>,
}

enum WayBack<'f> {
    Tape(Box<Tape<'f, State, Dynamics<'f>>>),
    /// With the solver's own states, before any output map.
    Adjoint(Solver, AdjointNorm, Vec<State>),
}

impl<'a> Pass<'a> {
    /// A pass with no regulariser and no gradient, on one `draw` of the batch's noise.
    pub(crate) fn evaluating(solver: &'a Solver, batch: &Batch, draw: usize) -> Self {
        Self {
            solver,
            gradient: None,
            regularizers: Regularizers::default(),
            regularizer_noise: batch.stream(Purpose::Regularizer, 0),
            noise: batch.stream(Purpose::Noise, draw),
            tally: Tally::default(),
            reconstruction_error: 0.0.into(),
            turned: None,
        }
    }

    pub(crate) fn training(
        solver: &'a Solver,
        batch: &Batch,
        gradient: Gradient,
        regularizers: Regularizers,
    ) -> Self {
        Self { gradient: Some(gradient), regularizers, ..Self::evaluating(solver, batch, 0) }
    }

    pub(crate) fn is_training(&self) -> bool {
        self.gradient.is_some()
    }

    /// Ends the forward part. When training, gives a gradient of zeros for the backward part to add to.
    pub fn turn(&mut self, parameters: &Parameters) -> Option<Parameters> {
        self.turned = Some(Instant::now());
        self.is_training().then(|| parameters.map(Tensor::zeros_like))
    }

    /// A probe for the Jacobian penalty, if that is on.
    pub(crate) fn roughness_probe(&mut self, engine: &Engine, shape: Shape) -> Option<Tensor> {
        (self.regularizers.jacobian != 0.0)
            .then(|| signs(&mut self.regularizer_noise, engine, shape))
    }

    /// Solves from the model's state at `times[0]`, through the motion's maps to and from its own variables.
    pub fn solve<'f>(
        &mut self,
        field: &'f Dynamics<'f>,
        initial: State,
        times: &[f64],
    ) -> Result<Solved<'f>, SolveError> {
        self.solve_with(field, field.motion(), initial, times)
    }

    /// [`Pass::solve`], through the maps of another `motion`.
    pub(crate) fn solve_with<'f>(
        &mut self,
        field: &'f Dynamics<'f>,
        motion: &'f Motion,
        initial: State,
        times: &[f64],
    ) -> Result<Solved<'f>, SolveError> {
        let times = self.steered(times);
        let mut initial = motion.input_map().apply(initial);
        if self.regularizers.integrates() {
            initial.penalty =
                Some(initial.position.engine().zeros(Shape::flat(initial.position.shape().batch)));
        }
        let start = Instant::now();
        let (solution, way_back) =
            match self.gradient.map(|gradient| solvers::adjoint(self.solver, gradient)) {
                Some(None) => {
                    let (solution, tape) =
                        self.solver.record(field, &initial, &times, self.regularizers.solver)?;
                    (solution, Some(WayBack::Tape(Box::new(tape))))
                }
                adjoint => {
                    let solution = self.solver.solve(field, &initial, &times)?;
                    let way_back = adjoint.flatten().map(|(solver, norm)| {
                        WayBack::Adjoint(solver, norm, solution.states.clone())
                    });
                    (solution, way_back)
                }
            };
        self.tally.solve_seconds += start.elapsed().as_secs_f64();
        self.tally.nfe_forward += solution.progress.nfe;
        self.tally.penalty += solution.penalty;
        if initial.penalty.is_some() {
            let share = integral_share(&initial, times.len());
            let terms: Vec<_> = solution
                .states
                .iter()
                .filter_map(|y| Some((share.into(), y.penalty.as_ref()?)))
                .collect();
            self.tally.penalty += Tensor::combine(&terms).sum();
        }
        let output =
            |(state, time): (State, &f64)| motion.output_map((time - times[0]).abs()).apply(state);
        Ok(Solved {
            states: solution.states.into_iter().zip(&times).map(output).collect(),
            field,
            motion,
            times,
            way_back,
        })
    }

    /// Adds the field's gradient to `gradient`, and gives the initial state's cotangent.
    ///
    /// `cotangents` belong to the last of the solve's times. A part that one lacks is zero.
    pub fn backward(
        &mut self,
        solved: Solved<'_>,
        cotangents: Vec<State>,
        gradient: &mut Parameters,
    ) -> Result<State, SolveError> {
        Ok(self.backward_per_sample(solved, cotangents, gradient)?.0)
    }

    /// [`Pass::backward`], which also gives the gradient of the weights that each sample brought.
    pub(crate) fn backward_per_sample(
        &mut self,
        solved: Solved<'_>,
        cotangents: Vec<State>,
        gradient: &mut Parameters,
    ) -> Result<(State, Vec<Tensor>), SolveError> {
        let Solved { states, field, motion, times, way_back } = solved;
        let zero = states[0].zeros_like();
        let by_integral = zero
            .penalty
            .as_ref()
            .map(|part| part.engine().full(part.shape(), integral_share(&zero, times.len())));
        drop(states);
        let mut given = cotangents.into_iter().rev();
        let complete = |time: &f64| {
            let State { position, momentum, log_density, .. } =
                motion.output_map((time - times[0]).abs()).backward(given.next()?);
            Some(State {
                position,
                momentum: momentum.or_else(|| zero.momentum.clone()),
                log_density: log_density.or_else(|| zero.log_density.clone()),
                penalty: by_integral.clone(),
                ..zero
            })
        };
        let mut cotangents: Vec<_> = times.iter().rev().map(complete).collect();
        cotangents.reverse();

        let pullback = match way_back.expect("only a pass that trains goes backward") {
            WayBack::Tape(tape) => tape.backward(&cotangents)?,
            WayBack::Adjoint(solver, norm, states) => {
                solver.adjoint(field, &times, &states, &cotangents, norm)?
            }
        };
        self.tally.nfe_backward += pullback.nfe;
        self.reconstruction_error = self.reconstruction_error.max(&pullback.reconstruction_error);
        gradient.field = gradient.field.plus(&pullback.parameters.values);
        Ok((motion.input_map().backward(pullback.initial), pullback.parameters.per_sample))
    }

    /// The times, stretched so that the last moves by a uniform draw within STEER's width.
    fn steered(&mut self, times: &[f64]) -> Vec<f64> {
        let (start, length) = (times[0], (times[times.len() - 1] - times[0]).abs());
        if self.regularizers.steer == 0.0 || length == 0.0 {
            return times.to_vec();
        }
        let stretch =
            1.0 + self.regularizers.steer * self.regularizer_noise.random_range(-1.0..1.0) / length;
        times.iter().map(|time| start + (time - start) * stretch).collect()
    }
}

/// The weight of one sample's integral at one time. The penalty is the mean over the samples, and over
/// the times after the first: the whole integral when there are two, and DISE's mean when there are many.
fn integral_share(state: &State, times: usize) -> f64 {
    1.0 / (state.position.shape().batch * (times - 1).max(1)) as f64
}
