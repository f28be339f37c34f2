//! A classifier with one ODE block: stem, initial velocity, solve, head, loss.

use odesweep_nets::{Applied, Engine, Network, Shape, State, Tensor};
use odesweep_sweeps::Latent;

use super::{Ran, Task};
use crate::block::Block;
use crate::loss::Loss;
use crate::parameters::{Layouts, Parameters};
use crate::parts::{Batch, Parts};
use crate::pass::Pass;
use crate::random::Stream;
use crate::scores::Scores;

/// Labelled samples.
pub(super) trait Examples {
    /// A batch's inputs and labels. `noise` serves any augmentation.
    fn load(&self, engine: &Engine, batch: &Batch, noise: &mut Stream) -> (Tensor, Vec<u8>);
}

pub(super) struct Classifier {
    pub(super) examples: Box<dyn Examples>,
    pub(super) parts: Parts,
    pub(super) layouts: Layouts,
    /// Makes the block's data from the input.
    pub(super) stem: Option<Network>,
    /// Makes the block's spare channels from its data. Without it they start at zero.
    pub(super) velocity: Option<Network>,
    pub(super) block: Block,
    pub(super) field: Network,
    /// Reads the final position.
    pub(super) head: Network,
    pub(super) loss: Loss,
    pub(super) selector_widths: &'static [usize],
}

impl Task for Classifier {
    fn layouts(&self) -> &Layouts {
        &self.layouts
    }

    fn parts(&self) -> &Parts {
        &self.parts
    }

    fn run(&self, parameters: &Parameters, batch: &Batch, pass: &mut Pass) -> Ran {
        let (engine, size) = (parameters.outer.engine(), batch.samples.len());
        let (input, labels) = self.examples.load(engine, batch, &mut pass.noise);
        let stem = self.stem.as_ref().map(|stem| stem.apply(&parameters.outer, &input));
        let data = stem.as_ref().map_or(&input, Applied::output).clone();
        let velocity =
            self.velocity.as_ref().map(|velocity| velocity.apply(&parameters.outer, &data));
        let initial = self.block.start(&data, velocity.as_ref().map(Applied::output));
        let field = self.block.field(&self.field, &self.layouts, parameters, size, pass);
        let solved = pass.solve(&field, initial, &self.block.interval)?;
        let head = self.head.apply(&parameters.outer, &solved.states[1].position);
        let fit = (self.loss)(&head.output().to_vec(), &labels);

        let answers: Vec<_> = fit.correct.iter().map(|&is_correct| f64::from(is_correct)).collect();
        let means = vec![("accuracy", answers.iter().sum::<f64>() / size as f64)];
        let mut scores =
            Scores { loss: fit.loss, means, weight: size as f64, answers, ..Scores::default() };
        let Some(mut gradient) = pass.turn(parameters) else {
            let shape = data.shape();
            scores.features = data
                .reduce(Shape::rows(size, shape.channels))
                .scaled(1.0 / shape.pixels() as f64)
                .to_vec();
            return Ok((scores, None));
        };

        let by_output = engine.tensor(head.output().shape(), &fit.gradient);
        let by_position = head.backward(&by_output, &mut gradient.outer);
        let by_initial = pass.backward(solved, vec![State::new(by_position)], &mut gradient)?;
        let (mut by_data, by_spare) = self.block.start_backward(&by_initial);
        match (velocity.zip(by_spare), &stem) {
            (Some((velocity, by_spare)), Some(_)) => {
                by_data = by_data.plus(&velocity.backward(&by_spare, &mut gradient.outer))
            }
            (Some((velocity, by_spare)), None) => velocity.learn(&by_spare, &mut gradient.outer),
            (None, _) => {}
        }
        if let Some(stem) = stem {
            stem.learn(&by_data, &mut gradient.outer);
        }
        Ok((scores, Some(gradient)))
    }

    fn correct(&self, scores: &Scores, _: &Scores, _: Latent) -> Vec<bool> {
        scores.answers.iter().map(|&answer| answer == 1.0).collect()
    }

    fn selector_widths(&self) -> &[usize] {
        self.selector_widths
    }
}
