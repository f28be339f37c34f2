//! A model with one ODE block: stem, initial velocity, solve, head, loss.

use odesweep_nets::{
    Activation, Applied, Engine, Layer, Network, Shape, ShapeError, State, Tensor,
};
use odesweep_ode::SolveError;
use odesweep_sweeps::Settings;

use super::{Ran, Task};
use crate::block::Block;
use crate::parameters::{Layouts, Parameters};
use crate::parts::{Batch, Part, Parts};
use crate::pass::Pass;
use crate::random::Stream;
use crate::series::{Recorder, Series};
use crate::sites;
use crate::targets::Targets;

/// The times at which positions are recorded, both ends included.
const FRAMES: usize = 6;

/// Samples with their targets.
pub trait Examples {
    /// A batch's inputs and targets. `noise` serves any augmentation.
    fn load(&self, engine: &Engine, batch: &Batch, noise: &mut Stream) -> (Tensor, Targets);

    /// See [`Task::note`].
    fn note(&self) -> Option<String> {
        None
    }
}

/// The networks around one ODE block.
pub struct Architecture {
    pub(super) layouts: Layouts,
    /// Makes the block's data from the input.
    pub(super) stem: Option<Network>,
    /// Makes the block's spare channels from its data. Without it they start at zero.
    pub(super) velocity: Option<Network>,
    pub(super) block: Block,
    pub(super) field: Network,
    /// Reads the final position.
    pub(super) head: Network,
    pub(super) selector_widths: &'static [usize],
}

/// A task that predicts each sample's targets from where it ends.
pub struct Supervised {
    /// The data.
    pub examples: Box<dyn Examples>,
    /// How it is split.
    pub parts: Parts,
    /// The model.
    pub model: Architecture,
    /// Whether it records where the first test batch moves.
    pub records_positions: bool,
}

/// A field of two hidden tanh layers that sees the time.
pub(super) fn plain_field(settings: &Settings, block: &Block) -> Vec<Layer> {
    let widths = [settings.field.width, settings.field.width, block.position.channels];
    [vec![Layer::Time], Layer::perceptron(&widths, Activation::Tanh)].concat()
}

impl Architecture {
    /// For rows of numbers: no stem, a tanh field and a linear head, but for those that the sweep gives.
    pub fn for_rows(
        settings: &Settings,
        inputs: usize,
        outputs: usize,
    ) -> Result<Self, ShapeError> {
        let mut layouts = Layouts::default();
        let (stem, data) = sites::stem(settings, &[], Shape::rows(1, inputs), &mut layouts)?;
        let block = Block::new(settings.model, data, [0.0, 1.0], &mut layouts.field);
        let field = block.network(settings, &plain_field(settings, &block), &mut layouts)?;
        let head = block.head(settings, &[Layer::Dense(outputs)], outputs, &mut layouts)?;
        Ok(Self {
            layouts,
            stem,
            velocity: None,
            block,
            field,
            head,
            selector_widths: &[10, 10, 5, 5],
        })
    }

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

impl Task for Supervised {
    fn layouts(&self) -> &Layouts {
        &self.model.layouts
    }

    fn parts(&self) -> &Parts {
        &self.parts
    }

    fn run(&self, parameters: &Parameters, batch: &Batch, pass: &mut Pass) -> Ran {
        let (engine, size) = (parameters.outer.engine(), batch.samples.len());
        let (input, targets) = self.examples.load(engine, batch, &mut pass.noise);
        let (stem, data, velocity) = self.model.enter(&parameters.outer, &input);
        let initial = self.model.block.start(&data, velocity.as_ref().map(Applied::output));
        let field =
            self.model.block.field(&self.model.field, &self.model.layouts, parameters, size, pass);
        let solved = pass.solve(&field, initial, &self.model.block.interval)?;
        let head = self.model.head.apply(&parameters.outer, &solved.states[1].position);
        let (mut scores, by_output) = targets.score(head.output().to_vec());
        let Some(mut gradient) = pass.turn(parameters) else {
            let shape = data.shape();
            scores.features = data
                .reduce(Shape::rows(size, shape.channels))
                .scaled(1.0 / shape.pixels() as f64)
                .to_vec();
            return Ok((scores, None));
        };

        let by_output = engine.tensor(head.output().shape(), &by_output);
        let by_position = head.backward(&by_output, &mut gradient.outer);
        let by_initial = pass.backward(solved, vec![State::new(by_position)], &mut gradient)?;
        let (mut by_data, by_spare) = self.model.block.start_backward(&by_initial);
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
        let (input, targets) =
            self.examples.load(parameters.outer.engine(), batch, &mut pass.noise);
        let (_, data, velocity) = self.model.enter(&parameters.outer, &input);
        let initial = self.model.block.start(&data, velocity.as_ref().map(Applied::output));
        let field = self.model.block.field(
            &self.model.field,
            &self.model.layouts,
            parameters,
            batch.samples.len(),
            pass,
        );
        let [start, end] = self.model.block.interval;
        let times: [_; FRAMES] =
            std::array::from_fn(|frame| start + (end - start) * frame as f64 / (FRAMES - 1) as f64);

        let mut series = vec![Series::new("label", targets.into_numbers())];
        for (frame, state) in pass.solve(&field, initial, &times)?.states.iter().enumerate() {
            series.extend((0..self.model.block.position.channels).map(|channel| {
                Series::new(
                    format!("position.{frame}.{channel}"),
                    state.position.narrow(channel..channel + 1).to_vec(),
                )
            }));
        }
        Ok(series)
    }

    fn note(&self) -> Option<String> {
        self.examples.note()
    }

    fn selector_widths(&self) -> &[usize] {
        self.model.selector_widths
    }
}
