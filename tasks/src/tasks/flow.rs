//! The density that a flow gives its data.
//!
//! Where a model's state has more channels than the data, they start as standard normal noise and
//! must end as it. The log-density is then a one-sample lower bound on the data's own, and it stays
//! one for a second-order model because the solve integrates the divergence of the whole field.

use std::f64::consts::TAU;

use odesweep_nets::{Dynamics, Shape, State, Tensor};

use super::Ran;
use crate::block::{Block, join};
use crate::parameters::Parameters;
use crate::pass::Pass;
use crate::random::{Stream, normals};
use crate::scores::Scores;

/// How near, in nats, a policy's log-density must be to the reference's.
const AGREEMENT: f64 = 0.05;

/// For a policy's costs: whether each case's log-density is about the reference's.
pub(super) fn agrees(scores: &Scores, reference: &Scores) -> Vec<bool> {
    let pairs = scores.answers.iter().zip(&reference.answers);
    pairs.map(|(own, reference)| (own - reference).abs() <= AGREEMENT).collect()
}

pub(super) fn log_normal(value: f64, variance: f64) -> f64 {
    -(value * value / variance + (TAU * variance).ln()) / 2.0
}

/// One batch's way from its data to a Gaussian.
pub(super) struct Flow<'a> {
    pub(super) block: &'a Block,
    /// Of the Gaussian, in the data's channels.
    pub(super) variance: f64,
    /// `[batch, spare channels]`.
    pub(super) noise: Vec<f64>,
}

impl<'a> Flow<'a> {
    pub(super) fn draw(block: &'a Block, variance: f64, batch: usize, rng: &mut Stream) -> Self {
        Self { block, variance, noise: normals(rng, batch * block.spare_channels()) }
    }

    pub(super) fn start(&self, data: &Tensor) -> State {
        let (engine, batch) = (data.engine(), data.shape().batch);
        let spare = Shape::rows(batch, self.block.spare_channels());
        let spare = (spare.channels > 0).then(|| engine.tensor(spare, &self.noise));
        State {
            log_density: Some(engine.zeros(Shape::flat(batch))),
            density_stands_alone: true,
            ..self.block.start(data, spare.as_ref())
        }
    }

    /// Scores a batch by its log-densities plus `shift`, and goes backward if the pass trains.
    pub(super) fn run(
        &self,
        field: &Dynamics<'_>,
        initial: State,
        shift: f64,
        features: Vec<f64>,
        parameters: &Parameters,
        pass: &mut Pass,
    ) -> Ran {
        let solved = pass.solve(field, initial, &self.block.interval)?;
        let outputs: Vec<_> =
            self.log_densities(&solved.states[1]).iter().map(|it| it + shift).collect();
        let losses = outputs.iter().map(|log_density| -log_density).collect();
        let mut scores = Scores { outputs, ..Scores::of_losses(losses, features) };
        scores.means.push(("nll", scores.loss));
        let Some(mut gradient) = pass.turn(parameters) else { return Ok((scores, None)) };

        let by_end = self.cotangent(&solved.states[1], 1.0 / scores.weight);
        pass.backward(solved, vec![by_end], &mut gradient)?;
        Ok((scores, Some(gradient)))
    }

    /// The log-density of each sample, given where it ended.
    pub(super) fn log_densities(&self, end: &State) -> Vec<f64> {
        let (values, spare) = (join(end).to_vec(), self.block.spare_channels());
        let changes = end.log_density.as_ref().expect("the solve started with one").to_vec();
        let log_density = |(sample, (values, change)): (usize, (&[f64], f64))| {
            let base = values
                .iter()
                .zip(self.variances())
                .map(|(&value, variance)| log_normal(value, variance));
            let proposal =
                self.noise[sample * spare..][..spare].iter().map(|&value| log_normal(value, 1.0));
            base.sum::<f64>() - proposal.sum::<f64>() - change
        };
        values
            .chunks(self.block.data.channels + spare)
            .zip(changes)
            .enumerate()
            .map(log_density)
            .collect()
    }

    /// The cotangent of `end`, for a loss that falls by `weight` for each nat of each log-density.
    pub(super) fn cotangent(&self, end: &State, weight: f64) -> State {
        let (joined, engine) = (join(end), end.position.engine());
        let weights: Vec<_> = self.variances().map(|variance| weight / variance).collect();
        let by_joined = joined.times(&engine.tensor(joined.shape().with_batch(1), &weights));
        let log_density = Some(engine.full(Shape::flat(joined.shape().batch), weight));
        State { log_density, ..self.block.unjoin(&by_joined) }
    }

    fn variances(&self) -> impl Iterator<Item = f64> + use<> {
        let own = std::iter::repeat_n(self.variance, self.block.data.channels);
        own.chain(std::iter::repeat_n(1.0, self.block.spare_channels()))
    }
}
