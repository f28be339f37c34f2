//! A classifier with one ODE block: stem, initial velocity, solve, head, loss.

use odesweep_nets::{Applied, Engine, Network, Shape, State, Tensor};
use odesweep_ode::SolveError;
use odesweep_sweeps::Latent;

use super::{Ran, Task};
use crate::block::Block;
use crate::loss::Loss;
use crate::parameters::{Layouts, Parameters};
use crate::parts::{Batch, Part, Parts};
use crate::pass::Pass;
use crate::random::Stream;
use crate::scores::Scores;
use crate::series::{Recorder, Series};

/// The times at which positions are recorded, both ends included.
const FRAMES: usize = 6;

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
    pub(super) records_positions: bool,
}

impl Classifier {
    /// The stem's pass, the block's data and the initial velocity's pass.
    fn enter(
        &self,
        parameters: &Tensor,
        input: &Tensor,
    ) -> (Option<Applied<'_>>, Tensor, Option<Applied<'_>>) {
        let stem = self.stem.as_ref().map(|stem| stem.apply(parameters, input));
        let data = stem.as_ref().map_or(input, Applied::output).clone();
        let velocity = self.velocity.as_ref().map(|velocity| velocity.apply(parameters, &data));
        (stem, data, velocity)
    }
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
        let (stem, data, velocity) = self.enter(&parameters.outer, &input);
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

    /// `position.FRAME.CHANNEL` and `label`, over the first test batch.
    fn series(
        &self,
        parameters: &Parameters,
        recorder: &Recorder,
    ) -> Result<Vec<Series>, SolveError> {
        if !self.records_positions {
            return Ok(Vec::new());
        }
        let batch = &recorder.batches(self, Part::Test)[0];
        let pass = &mut recorder.evaluating(batch);
        let (input, labels) = self.examples.load(parameters.outer.engine(), batch, &mut pass.noise);
        let (_, data, velocity) = self.enter(&parameters.outer, &input);
        let initial = self.block.start(&data, velocity.as_ref().map(Applied::output));
        let field = self.block.field(&self.field, &self.layouts, parameters, labels.len(), pass);
        let [start, end] = self.block.interval;
        let times: [_; FRAMES] =
            std::array::from_fn(|frame| start + (end - start) * frame as f64 / (FRAMES - 1) as f64);

        let mut series = vec![Series::new("label", labels.into_iter().map(f64::from))];
        for (frame, state) in pass.solve(&field, initial, &times)?.states.iter().enumerate() {
            series.extend((0..self.block.position.channels).map(|channel| {
                Series::new(
                    format!("position.{frame}.{channel}"),
                    state.position.narrow(channel..channel + 1).to_vec(),
                )
            }));
        }
        Ok(series)
    }

    fn correct(&self, scores: &Scores, _: &Scores, _: Latent) -> Vec<bool> {
        scores.answers.iter().map(|&answer| answer == 1.0).collect()
    }

    fn selector_widths(&self) -> &[usize] {
        self.selector_widths
    }
}
