//! A person's activity at each moment, from tags that report at their own times (NesterovNODE,
//! supplement E.6, with the Latent ODE paper's preprocessing and sizes).

use std::rc::Rc;

use odesweep_nets::{Activation, Engine, Init, Layer, Shape, Tensor};
use odesweep_sweeps::Settings;
use serde::Deserialize;

use super::recurrent::{Cell, Recurrent, Sequences, Step};
use super::{Built, Entry};
use crate::TaskError;
use crate::block::Block;
use crate::data::Arrays;
use crate::data::human_activity::{DATASET, INPUTS};
use crate::loss::cross_entropy;
use crate::parameters::Layouts;
use crate::parts::{Batch, Order, Parts, choose};
use crate::random::{Purpose, stream};
use crate::scores::Scores;

pub(super) const ENTRY: Entry = Entry { name: "human_activity", dataset: Some(&DATASET), build };

const STATE: Shape = Shape::rows(1, 15);
/// One for each activity, although they are merged into seven classes.
const OUTPUTS: usize = 11;

#[derive(Deserialize)]
struct Options {
    window: usize,
    test_on: Unit,
}

/// What the test set is a fifth of.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Unit {
    Windows,
    Recordings,
}

/// A sample is the time point at which its window starts.
struct Windows {
    slots: Vec<u32>,
    inputs: Vec<f32>,
    labels: Vec<u8>,
    length: usize,
    /// The slots in one unit of the field's time: those of the longest window.
    unit: f64,
}

impl Sequences for Windows {
    fn load(&self, engine: &Engine, batch: &Batch) -> Vec<Step> {
        let step = |step: usize| {
            let inputs = batch
                .samples
                .iter()
                .flat_map(|first| &self.inputs[(first + step) * INPUTS..][..INPUTS]);
            let inputs: Vec<_> = inputs.copied().map(f64::from).collect();
            let gap = |first: &usize| {
                self.slots[first + step].saturating_sub(self.slots[first + step.saturating_sub(1)])
            };
            Step {
                input: engine.tensor(Shape::rows(batch.samples.len(), INPUTS), &inputs),
                gaps: batch.samples.iter().map(|first| f64::from(gap(first)) / self.unit).collect(),
                unobserved: None,
            }
        };
        (0..self.length).map(step).collect()
    }

    fn fit(&self, outputs: &Tensor, batch: &Batch) -> (Scores, Tensor) {
        let labels = batch.samples.iter().flat_map(|&first| &self.labels[first..][..self.length]);
        let fit = cross_entropy(&outputs.to_vec(), &labels.copied().collect::<Vec<_>>());
        let error_rate = |own: &[bool]| {
            own.iter().filter(|&&correct| !correct).count() as f64 / own.len() as f64
        };
        let scores = Scores {
            loss: fit.loss,
            means: vec![("accuracy", 1.0 - error_rate(&fit.correct))],
            weight: batch.samples.len() as f64,
            answers: fit.correct.chunks(self.length).map(error_rate).collect(),
            ..Scores::default()
        };
        (scores, outputs.engine().tensor(outputs.shape(), &fit.gradient))
    }
}

/// Windows that overlap by half, split four to one.
fn windows(data: &Arrays, settings: &Settings) -> Result<(Windows, Parts), TaskError> {
    let Options { window, test_on } = settings.task.options()?;
    let firsts = |ends: &[u32]| {
        (ends[0] as usize..(ends[1] as usize).saturating_sub(window)).step_by(window / 2).collect()
    };
    let mut groups: Vec<Vec<_>> = data.get::<u32>("starts")?.windows(2).map(firsts).collect();
    groups.retain(|group| !group.is_empty());
    if test_on == Unit::Windows {
        groups = groups.concat().into_iter().map(|first| vec![first]).collect();
    }
    if groups.len() < 2 {
        return Err(TaskError::TooLittleData(
            "the recordings are too few, or shorter than `task.window`",
        ));
    }
    let rng = stream(settings.split().seed, Purpose::Split, [2, 0]);
    let [test, train] = choose((0..groups.len()).collect(), groups.len().div_ceil(5), rng)
        .map(|side| side.into_iter().flat_map(|group| groups[group].clone()));
    let parts = Parts::holding_out(train, test, Order::Shuffled, settings);

    let slots = data.get::<u32>("slots")?.to_vec();
    let spans = groups
        .iter()
        .flatten()
        .map(|&first| slots[first + window - 1].saturating_sub(slots[first]));
    let unit = f64::from(spans.fold(1, u32::max));
    let (inputs, labels) = (data.get("inputs")?.to_vec(), data.get("labels")?.to_vec());
    Ok((Windows { slots, inputs, labels, length: window, unit }, parts))
}

fn build(settings: &Settings, data: Rc<Arrays>) -> Built {
    let mut layouts = Layouts::default();
    let block = Block::new(settings.model, STATE, [1.0, 2.0], &mut layouts.field);
    let widths = [&[settings.field.width; 5][..], &[block.position.channels]].concat();
    let field =
        block.network(settings, &Layer::perceptron(&widths, Activation::Tanh), &mut layouts)?;
    let cell = Cell::gated(STATE.channels + block.spare_channels(), INPUTS, &mut layouts.outer)?;
    let head = Layer::perceptron(&[300, 300, OUTPUTS], Activation::Relu);
    let head = block.head(settings, &head, OUTPUTS, &mut layouts)?;
    layouts.outer.set_init("", Init::Normal(0.1), Init::Constant(0.0));
    layouts.field.set_init("field.", Init::Normal(0.1), Init::Constant(0.0));
    let (windows, parts) = windows(&data, settings)?;
    Ok(Box::new(Recurrent {
        sequences: Box::new(windows),
        parts,
        layouts,
        stem: None,
        block,
        field,
        cell,
        solves_last: false,
        maps_state: false,
        head,
        records_gradient_norms: false,
    }))
}
