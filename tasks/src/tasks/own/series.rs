//! Irregular series with gaps, through an ODE-RNN: each one's class or values, or its next observation.

use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use odesweep_nets::{Activation, Engine, Layer, Shape, Tensor};
use odesweep_sweeps::{Aim, Settings};
use serde::Deserialize;

use super::{Records, TOO_FEW, test_size};
use crate::TaskError;
use crate::block::Block;
use crate::data::Arrays;
use crate::parameters::Layouts;
use crate::parts::{Batch, Order, Part, Parts, validation_size};
use crate::scores::Scores;
use crate::tasks::Built;
use crate::tasks::recurrent::{Cell, Recurrent, Sequences, Step};

#[derive(Deserialize)]
struct Options {
    state: usize,
    window: usize,
}

/// A sample is a stretch of rows: a whole series, or for a forecast one window of it.
struct Stretches {
    records: Records,
    stretches: Vec<Range<usize>>,
}

pub(super) fn build(settings: &Settings, arrays: Rc<Arrays>) -> Built {
    let (Options { state, .. }, records) =
        (settings.task.options()?, Records::new(settings, arrays)?);
    let (width, mut layouts) = (settings.field.width, Layouts::default());
    let block = Block::new(settings.model, Shape::rows(1, state), [0.0, 1.0], &mut layouts.field);
    let field = Layer::perceptron(&[width, block.position.channels], Activation::Tanh);
    let field = block.network(settings, &field, &mut layouts)?;
    // The cell sees each value, and whether it was observed.
    let inputs = 2 * records.encoding.width();
    let cell = Cell::gated(state + block.spare_channels(), inputs, &mut layouts.outer)?;
    let outputs = records.encoding.outputs();
    let head = block.head(settings, &[Layer::Dense(outputs)], outputs, &mut layouts)?;

    let solves_last = records.goal == Aim::Forecast;
    let (stretches, parts) = Stretches::new(records, settings)?;
    Ok(Box::new(Recurrent {
        sequences: Box::new(stretches),
        parts,
        layouts,
        stem: None,
        block,
        field,
        cell,
        solves_last,
        maps_state: false,
        head,
        records_gradient_norms: false,
    }))
}

/// The stretches of each series.
pub(crate) fn stretches(
    arrays: &Arrays,
    settings: &Settings,
) -> Result<Vec<Vec<Range<usize>>>, TaskError> {
    let (Options { window, .. }, values) = (settings.task.options()?, arrays.get::<f64>("values")?);
    let width = values.len() / arrays.get::<f64>("times")?.len().max(1);
    let is_observed = |row: &usize| values[row * width..][..width].iter().any(|it| !it.is_nan());
    let is_forecast = settings.columns().is_some_and(|columns| columns.goal == Aim::Forecast);
    let cut = |(&start, &end): (&u32, &u32)| {
        let rows = start as usize..end as usize;
        if is_forecast { windows(rows, window, is_observed) } else { vec![rows] }
    };
    let series = arrays.get::<u32>("starts")?.iter().tuple_windows().map(cut);
    Ok(series.filter(|stretches| !stretches.is_empty()).collect())
}

/// They share their ends, so that each row but the first is predicted once. They end only at an
/// observation, which the next can start from.
fn windows(
    rows: Range<usize>,
    window: usize,
    is_observed: impl Fn(&usize) -> bool,
) -> Vec<Range<usize>> {
    let ends = rows.clone().filter(is_observed).step_by(window - 1).chain([rows.end - 1]);
    ends.dedup().tuple_windows().map(|(first, last)| first..last + 1).collect()
}

impl Stretches {
    fn new(mut records: Records, settings: &Settings) -> Result<(Self, Parts), TaskError> {
        let series = stretches(&records.arrays, settings)?;
        let all = series.concat();
        let (parts, stretches) = if records.is_for_prediction() {
            (Parts::all_for_testing(all.len()), all)
        } else if series.len() == 1 && records.goal == Aim::Forecast {
            split_in_time(all[0].start..all[all.len() - 1].end, settings)?
        } else {
            let mut numbers = 0..;
            let members = series.iter().map(|own| numbers.by_ref().take(own.len()).collect_vec());
            let parts = records.split(series.len(), settings)?;
            (parts.of_groups(&members.collect_vec(), settings), all)
        };

        let training = parts.samples(Part::Train).iter().map(|&sample| stretches[sample].clone());
        let times = records.array("times");
        let span: f64 = training.clone().map(|rows| times[rows.end - 1] - times[rows.start]).sum();
        let gaps: usize = training.clone().map(|rows| rows.len() - 1).sum();
        let mean_gap = if gaps == 0 { 1.0 } else { span / gaps as f64 };
        records.fit(
            &training.flatten().dedup().collect_vec(),
            parts.samples(Part::Train),
            mean_gap,
        );
        Ok((Self { records, stretches }, parts))
    }

    /// How far ahead of a step's row the state is read.
    fn lead(&self) -> usize {
        usize::from(self.records.goal == Aim::Forecast)
    }

    /// The rows that each sample's steps take in, and the most that any has.
    fn rows(&self, batch: &Batch) -> (Vec<Range<usize>>, usize) {
        let rows = batch.samples.iter().map(|&sample| &self.stretches[sample]);
        let rows = rows.map(|rows| rows.start..rows.end - self.lead()).collect_vec();
        let steps = rows.iter().map(Range::len).max().unwrap_or(0);
        (rows, steps)
    }
}

/// The future of a lone series is tested on, and the time before that validates. Each set's
/// windows start from the last row before it.
fn split_in_time(
    rows: Range<usize>,
    settings: &Settings,
) -> Result<(Parts, Vec<Range<usize>>), TaskError> {
    let Options { window, .. } = settings.task.options()?;
    let known = rows.len() - test_size(rows.len(), settings)?;
    let train = known - validation_size(known, settings).min(known);
    if train < 2 {
        return Err(TOO_FEW);
    }
    let test = if known == rows.len() { 0..train } else { known - 1..rows.len() };
    let sets = [0..train, train - 1..known, test]
        .map(|set| windows(rows.start + set.start..rows.start + set.end, window, |_| true));
    let mut numbers = 0..;
    let samples = sets.each_ref().map(|set| numbers.by_ref().take(set.len()).collect());
    Ok((Parts::new(samples, Order::Shuffled, settings), sets.concat()))
}

impl Sequences for Stretches {
    /// A sample that has ended stands still, and sees nothing.
    fn load(&self, engine: &Engine, batch: &Batch) -> Vec<Step> {
        let (records, (rows, steps), lead) = (&self.records, self.rows(batch), self.lead());
        let (width, times) = (records.encoding.width(), records.array("times"));
        let step = |step: usize| {
            let mut input = vec![0.0; rows.len() * 2 * width];
            let (mut gaps, mut unobserved) = (vec![0.0; rows.len()], vec![1.0; rows.len()]);
            for (sample, input) in input.chunks_mut(2 * width).enumerate() {
                let Some(row) = rows[sample].clone().nth(step) else { continue };
                for (column, value) in records.row(row).enumerate().filter(|(_, it)| !it.is_nan()) {
                    (input[column], input[width + column], unobserved[sample]) = (value, 1.0, 0.0);
                }
                if step + lead > 0 {
                    gaps[sample] =
                        (times[row + lead] - times[row + lead - 1]) / records.scaling().time;
                }
            }
            Step {
                input: engine.tensor(Shape::rows(rows.len(), 2 * width), &input),
                gaps,
                unobserved: (unobserved.contains(&1.0))
                    .then(|| engine.tensor(Shape::flat(rows.len()), &unobserved)),
            }
        };
        (0..steps).map(step).collect()
    }

    fn fit(&self, outputs: &Tensor, batch: &Batch) -> (Scores, Tensor) {
        let (records, (rows, steps)) = (&self.records, self.rows(batch));
        let (engine, width) = (outputs.engine(), records.encoding.outputs());
        if records.goal == Aim::Forecast {
            let mut next = vec![f64::NAN; outputs.shape().size()];
            for (rows, next) in rows.into_iter().zip(next.chunks_mut(steps * width)) {
                next.iter_mut().set_from(rows.flat_map(|row| records.row(row + 1).take(width)));
            }
            let (scores, gradient) =
                records.scaled_targets(next, batch.samples.len()).score(outputs.to_vec());
            return (scores, engine.tensor(outputs.shape(), &gradient));
        }
        let last = outputs.narrow((steps - 1) * width..steps * width);
        let (scores, by_last) = records.targets(&batch.samples).score(last.to_vec());
        let earlier = vec![0.0; (steps - 1) * width];
        let gradient = by_last.chunks(width).flat_map(|own| earlier.iter().chain(own)).copied();
        (scores, engine.tensor(outputs.shape(), &gradient.collect_vec()))
    }

    fn note(&self) -> Option<String> {
        Some(self.records.encoding.to_json())
    }
}
