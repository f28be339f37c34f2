//! One affine layer, driven by the Silverbox's input voltage (NesterovNODE, section 3).
//!
//! The record is cut into windows, of which the first is the test set. The paper trains nothing: it
//! watches how the norm of a freshly drawn model's state grows over that window.

use std::rc::Rc;

use odesweep_nets::{
    Engine, Function, Gradient, Kept, Layer, LayerFunction, Network, Number, Outputs, Shape, State,
    Tensor, map,
};
use odesweep_ode::{Samplewise, SolveError};
use odesweep_sweeps::Settings;
use rand::RngExt;
use serde::Deserialize;

use super::{Built, Entry, Ran, Task};
use crate::TaskError;
use crate::block::{Block, join};
use crate::data::{Arrays, silverbox};
use crate::parameters::{Layouts, Parameters};
use crate::parts::{Batch, Order, Part, Parts};
use crate::pass::Pass;
use crate::scores::Scores;
use crate::series::{Recorder, Series};

pub(super) const ENTRY: Entry =
    Entry { name: "silverbox", dataset: Some(&silverbox::DATASET), build };

/// The time of a window's first sample. The next come one unit apart.
const START: f64 = 1.0;
/// Centred voltages are multiplied by this.
const GAIN: f64 = 100.0;

#[derive(Deserialize)]
struct Options {
    window: usize,
    weights: Weights,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Weights {
    Initial,
    Trained,
}

struct Silverbox {
    /// The input and the output.
    voltages: [Vec<f64>; 2],
    times: Vec<f64>,
    parts: Parts,
    layouts: Layouts,
    block: Block,
    field: Network,
}

fn build(settings: &Settings, data: Rc<Arrays>) -> Built {
    let Options { window, weights } = settings.task.options()?;
    let raw = data.get::<f64>("voltages")?;
    let voltages = [0, 1].map(|column| {
        let values = raw[column..].iter().step_by(2);
        let mean = values.clone().sum::<f64>() / values.len() as f64;
        values.map(|value| GAIN * (value - mean)).collect::<Vec<_>>()
    });
    let windows = voltages[0].len() / window;
    if windows == 0 {
        return Err(TaskError::TooLittleData("the record is shorter than `task.window`"));
    }
    let train = if weights == Weights::Trained { 1..windows } else { 1..1 };
    let parts = Parts::holding_out(train, [0], Order::Shuffled, settings);

    let (times, mut layouts): (Vec<_>, _) =
        ((0..window).map(|i| START + i as f64).collect(), Layouts::default());
    let block =
        Block::new(settings.model, Shape::flat(1), [START, times[window - 1]], &mut layouts.field);
    let input = Shape::rows(1, 1 + block.function_input().channels);
    let field =
        Network::new("field", &[Layer::Dense(block.position.channels)], input, &mut layouts.field)?;
    Ok(Box::new(Silverbox { voltages, times, parts, layouts, block, field }))
}

/// A network that reads each sample's input voltage, interpolated linearly, and then the state.
struct Driven<'a> {
    layers: LayerFunction<'a>,
    inputs: Vec<&'a [f64]>,
}

impl Function for Driven<'_> {
    fn apply(&self, t: &Samplewise, x: &Tensor) -> (Outputs, Kept) {
        let interpolate = |(sample, input): (usize, &&[f64])| {
            let elapsed = t.get(sample) - START;
            let segment = (elapsed as usize).min(input.len() - 2);
            let slope = input[segment + 1] - input[segment];
            (input[segment] + slope * (elapsed - segment as f64), slope)
        };
        let (voltages, slopes): (Vec<_>, Vec<_>) =
            self.inputs.iter().enumerate().map(interpolate).unzip();
        let [voltages, slopes] =
            [voltages, slopes].map(|values| x.engine().tensor(Shape::flat(values.len()), &values));
        let (outputs, mut kept) = self.layers.apply(t, &Tensor::concat(&[&voltages, x]));
        kept.tensors.push(slopes);
        (outputs, kept)
    }

    fn pull_back(
        &self,
        mut kept: Kept,
        cotangents: Outputs,
        gradient: &mut Gradient,
        time: Option<&mut Number>,
    ) -> Tensor {
        let slopes = kept.tensors.pop().expect("`apply` kept them");
        let (by_voltages, by_x) = self.layers.pull_back(kept, cotangents, gradient, None).split(1);
        if let Some(time) = time {
            *time += by_voltages.times(&slopes).total();
        }
        by_x
    }
}

impl Silverbox {
    fn windows(&self, voltage: usize, batch: &Batch) -> Vec<&[f64]> {
        let length = self.times.len();
        batch
            .samples
            .iter()
            .map(|window| &self.voltages[voltage][window * length..][..length])
            .collect()
    }

    /// The output voltage at each time.
    fn targets(&self, engine: &Engine, batch: &Batch) -> Vec<Tensor> {
        let windows = self.windows(1, batch);
        let at = |time: usize| windows.iter().map(|window| window[time]).collect::<Vec<_>>();
        (0..self.times.len())
            .map(|time| engine.tensor(Shape::flat(windows.len()), &at(time)))
            .collect()
    }

    /// [`Task::run`], which also leaves the whole state at each time in `states`.
    fn fit(
        &self,
        parameters: &Parameters,
        batch: &Batch,
        pass: &mut Pass,
        states: &mut Vec<State>,
    ) -> Ran {
        let (engine, size) = (parameters.field.engine(), batch.samples.len());
        let targets = self.targets(engine, batch);
        let velocity = self.block.motion.has_momentum().then(|| {
            let draws: Vec<f64> = (0..size).map(|_| pass.noise.random_range(-1.0..1.0)).collect();
            engine.tensor(Shape::flat(size), &draws)
        });
        let layers = self.block.function(&self.field, parameters, size, pass);
        let driven = Rc::new(Driven { layers, inputs: self.windows(0, batch) });
        let field = self.block.field_of(driven, &self.layouts, parameters, pass);
        let initial = self.block.start(&targets[0], velocity.as_ref());
        let solved = pass.solve(&field, initial.clone(), &self.times)?;
        *states = [&[initial], &solved.states[1..]].concat();

        let error = |(state, target): (&State, &Tensor)| {
            let guess = state.position.narrow(0..1);
            map!(|guess, target| guess - target)
        };
        let errors: Vec<_> = states.iter().zip(&targets).skip(1).map(error).collect();
        // An untrained model's errors are too large to square in float32.
        let values = Tensor::concat(&errors.iter().collect::<Vec<_>>()).to_vec();
        let answers = values.chunks(errors.len()).map(|own| norm(own).powi(2) / own.len() as f64);
        let mut scores = Scores::of_losses(answers.collect(), targets[0].to_vec());
        let last = join(&states[errors.len()]).to_vec();
        let norms = last.chunks(last.len() / size).map(|state| norm(state).log10());
        scores.means = vec![("mse", scores.loss), ("log10_norm", norms.sum::<f64>() / size as f64)];
        let Some(mut gradient) = pass.turn(parameters) else { return Ok((scores, None)) };

        let first_channel = engine.sparse(self.block.position, &[(0, 2.0 / values.len() as f64)]);
        let cotangents = errors.iter().map(|error| State::new(error.times(&first_channel)));
        pass.backward(solved, cotangents.collect(), &mut gradient)?;
        Ok((scores, Some(gradient)))
    }
}

fn norm(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>().sqrt()
}

impl Task for Silverbox {
    fn layouts(&self) -> &Layouts {
        &self.layouts
    }

    fn parts(&self) -> &Parts {
        &self.parts
    }

    fn run(&self, parameters: &Parameters, batch: &Batch, pass: &mut Pass) -> Ran {
        self.fit(parameters, batch, pass, &mut Vec::new())
    }

    /// The norm of the whole state through the test window, and the measured voltage's.
    fn series(
        &self,
        parameters: &Parameters,
        recorder: &Recorder,
    ) -> Result<Vec<Series>, SolveError> {
        let (batch, mut states) = (&recorder.batches(self, Part::Test)[0], Vec::new());
        self.fit(parameters, batch, &mut recorder.evaluating(batch), &mut states)?;
        Ok(vec![
            Series::new("norm", states.iter().map(|state| norm(&join(state).to_vec()))),
            Series::new(
                "measured_norm",
                self.windows(1, batch)[0].iter().map(|voltage| voltage.abs()),
            ),
        ])
    }
}
