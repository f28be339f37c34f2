//! Predicting a simulated walker's next frame from frames with gaps (NesterovNODE, section 5.3).
//!
//! The split and the dropped frames are those of the ODE-LSTM paper's loader, drawn as NumPy draws them.

use std::rc::Rc;

use odesweep_nets::{Activation, Engine, Layer, Network, Shape, Tensor, map};
use odesweep_sweeps::{Model, Settings};
use rand_mt::Mt;
use serde::Deserialize;

use super::recurrent::{Cell, Recurrent, Sequences, Step};
use super::{Built, Entry};
use crate::TaskError;
use crate::block::Block;
use crate::data::Arrays;
use crate::data::walker2d::{DATASET, FEATURES, ROLLOUTS};
use crate::parameters::Layouts;
use crate::parts::{Batch, Order, Parts};
use crate::scores::Scores;

pub(super) const ENTRY: Entry = Entry { name: "walker2d", dataset: Some(&DATASET), build };

const SPLIT_SEED: u32 = 125_487;
const DROP_SEED: u32 = 891_374;
const KEPT: f64 = 0.9;
/// The frames in one unit of the field's time.
const FRAMES_IN_A_UNIT: f64 = 64.0;

#[derive(Deserialize)]
struct Options {
    window: usize,
}

/// The frames that were not dropped. A sample is the place among them of its window's first.
struct Windows {
    arrays: Rc<Arrays>,
    /// Each one's row, and the frames since the last that was kept.
    kept: Vec<(usize, f64)>,
    length: usize,
}

/// NumPy's legacy `shuffle` of the rollouts.
fn shuffled_rollouts() -> Vec<usize> {
    let (mut order, mut rng): (Vec<_>, _) = ((0..ROLLOUTS).collect(), Mt::new(SPLIT_SEED));
    for last in (1..ROLLOUTS).rev() {
        let mask = (last + 1).next_power_of_two() - 1;
        let mut draws = std::iter::repeat_with(|| rng.next_u32() as usize & mask);
        order.swap(last, draws.find(|&draw| draw <= last).expect("the draws have no end"));
    }
    order
}

/// NumPy's legacy `rand`.
fn uniform(rng: &mut Mt) -> f64 {
    let (high, low) = (rng.next_u32() >> 5, rng.next_u32() >> 6);
    (f64::from(high) * 2_f64.powi(26) + f64::from(low)) / 2_f64.powi(53)
}

impl Windows {
    /// With the samples of the training, validation and test sets.
    fn new(arrays: Rc<Arrays>, length: usize) -> Result<(Self, [Vec<usize>; 3]), TaskError> {
        arrays.get::<f64>("frames")?;
        let (starts, order) = (arrays.get::<u32>("starts")?, shuffled_rollouts());
        let (mut rng, mut kept) = (Mt::new(DROP_SEED), Vec::new());
        let samples = [&order[100..], &order[60..100], &order[..60]].map(|rollouts| {
            let mut samples = Vec::new();
            for &rollout in rollouts {
                let (first, mut gap) = (kept.len(), 0.0);
                // The last frame is only a target.
                for row in starts[rollout] as usize..starts[rollout + 1] as usize - 1 {
                    gap += 1.0;
                    if uniform(&mut rng) < KEPT {
                        kept.push((row, std::mem::take(&mut gap)));
                    }
                }
                samples
                    .extend((first..kept.len().saturating_sub(length)).step_by(length.div_ceil(4)));
            }
            samples
        });
        Ok((Self { arrays, kept, length }, samples))
    }

    fn frame(&self, row: usize) -> &[f64] {
        &self.arrays.get("frames").expect("`new` found it")[row * FEATURES..][..FEATURES]
    }
}

impl Sequences for Windows {
    fn load(&self, engine: &Engine, batch: &Batch) -> Vec<Step> {
        let step = |step: usize| {
            let kept = batch.samples.iter().map(|first| self.kept[first + step]);
            let values: Vec<_> =
                kept.clone().flat_map(|(row, _)| self.frame(row)).copied().collect();
            Step {
                input: engine.tensor(Shape::rows(batch.samples.len(), FEATURES), &values),
                gaps: kept.map(|(_, gap)| gap / FRAMES_IN_A_UNIT).collect(),
                unobserved: None,
            }
        };
        (0..self.length).map(step).collect()
    }

    fn fit(&self, outputs: &Tensor, batch: &Batch) -> (Scores, Tensor) {
        let kept = batch.samples.iter().flat_map(|&first| &self.kept[first..][..self.length]);
        let targets: Vec<_> = kept.flat_map(|(row, _)| self.frame(row + 1)).copied().collect();
        let (shape, targets) =
            (outputs.shape(), outputs.engine().tensor(outputs.shape(), &targets));
        let errors = map!(|outputs, targets| outputs - targets);
        let losses = errors.times(&errors).sum_per_sample().scaled(1.0 / shape.features() as f64);
        let mut scores = Scores::of_losses(losses.to_vec(), Vec::new());
        scores.means.push(("mse", scores.loss));
        (scores, errors.scaled(2.0 / shape.size() as f64))
    }
}

fn build(settings: &Settings, arrays: Rc<Arrays>) -> Built {
    let Options { window } = settings.task.options()?;
    // ANODE's added channels are part of the width, and the others start from the first frame.
    let (width, mut layouts) = (settings.field.width, Layouts::default());
    let (data, stem) = match settings.model {
        Model::Anode { augment } => {
            let layers = [Layer::Dense(width.saturating_sub(augment))];
            let stem = Network::new("stem", &layers, Shape::rows(1, FEATURES), &mut layouts.outer)?;
            (stem.output(), Some(stem))
        }
        _ => (Shape::rows(1, width), None),
    };
    let block = Block::new(settings.model, data, [1.0, 2.0], &mut layouts.field);
    let (n, has_momentum) = (block.position.channels, block.motion.has_momentum());
    let field = Layer::perceptron(&[block.function_input().channels, n, n], Activation::Tanh);
    let field = block.network(settings, &field, &mut layouts)?;
    let widths = if has_momentum { [2 * n; 3] } else { [3 * n, 2 * n, n] };
    let cell = Cell::perceptron(widths, has_momentum, FEATURES, &mut layouts.outer)?;
    let head = block.head(settings, &[Layer::Dense(FEATURES)], FEATURES, &mut layouts)?;

    let (windows, samples) = Windows::new(arrays, window)?;
    let parts = Parts::published(samples, Order::Fixed, settings)?;
    Ok(Box::new(Recurrent {
        sequences: Box::new(windows),
        parts,
        layouts,
        stem,
        block,
        field,
        cell,
        solves_last: has_momentum,
        maps_state: true,
        head,
        records_gradient_norms: settings.task.options.contains_key("record"),
    }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn rollouts_are_shuffled_as_numpy_shuffles_them() {
        assert_eq!(super::shuffled_rollouts()[..3], [263, 266, 253]);
    }
}
