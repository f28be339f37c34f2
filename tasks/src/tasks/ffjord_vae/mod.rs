//! A variational autoencoder of binary digits, whose posterior is a continuous flow (NesterovNODE,
//! supplement D.5, with FFJORD's architecture).
//!
//! The loss is the negative evidence bound. [`Flow`] says why it is a bound for every model.

mod amortized;
mod autoencoder;

use std::rc::Rc;

use odesweep_nets::{
    Activation, Divergence, Dynamics, Engine, Layer, LayerFunction, LowRankFunction, Motion,
    Network, Shape, State, Tensor, map,
};
use odesweep_ode::SolveError;
use odesweep_sweeps::Settings;
use serde::Deserialize;

use amortized::{Amortized, Drawn};
use autoencoder::IMAGE;

use super::flow::{Flow, log_normal};
use super::{Entry, Ran, Task};
use crate::TaskError;
use crate::block::Block;
use crate::data::{Arrays, binarized_mnist};
use crate::parameters::{Layouts, Parameters};
use crate::parts::{Batch, Order, Part, Parts};
use crate::pass::{Pass, Solved};
use crate::random::normals;
use crate::scores::Scores;

pub(super) const ENTRY: Entry = Entry {
    name: "ffjord_vae",
    dataset: Some(&binarized_mnist::DATASET),
    build: |settings, data| Ok(Box::new(Vae::new(settings, data)?)),
};

#[derive(Deserialize)]
struct Options {
    latent: usize,
    channels: usize,
    rank: usize,
    blocks: usize,
    warm_up: f64,
}

struct Vae {
    arrays: Rc<Arrays>,
    parts: Parts,
    layouts: Layouts,
    encoder: Network,
    mean: Network,
    variance: Network,
    block: Block,
    flows: Vec<Amortized>,
    decoder: Network,
    /// Epochs until the KL divergence has its full weight.
    warm_up: f64,
}

impl Vae {
    fn new(settings: &Settings, arrays: Rc<Arrays>) -> Result<Self, TaskError> {
        let Options { latent, channels, rank, blocks, warm_up } = settings.task.options()?;
        let &[train, validation, _] = arrays.get::<u32>("sizes")? else {
            return Err(TaskError::NoData);
        };
        let ends = [
            0,
            train as usize,
            (train + validation) as usize,
            arrays.get::<u8>("images")?.len() / IMAGE.size(),
        ];
        let parts = Parts::published(
            [0, 1, 2].map(|part| (ends[part]..ends[part + 1]).collect()),
            Order::Shuffled,
            settings,
        )?;

        let mut layouts = Layouts::default();
        let block =
            Block::new(settings.model, Shape::rows(1, latent), [0.0, 0.5], &mut layouts.field);
        let encoder = autoencoder::encoder(channels, &mut layouts.outer)?;
        let (features, layers) =
            (encoder.output(), [Layer::Dense(latent), Layer::Activation(Activation::Softplus)]);
        let mean = Network::new("mean", &layers[..1], features, &mut layouts.outer)?;
        let variance = Network::new("variance", &layers, features, &mut layouts.outer)?;
        let decoder = autoencoder::decoder(channels, block.position, &mut layouts.outer)?;
        let flow = |index| {
            Amortized::new(index, &block, [settings.field.width, rank], features, &mut layouts)
        };
        let flows = (0..blocks).map(flow).collect::<Result<_, _>>()?;
        Ok(Self { arrays, parts, layouts, encoder, mean, variance, block, flows, decoder, warm_up })
    }

    fn images(&self, engine: &Engine, samples: &[usize]) -> Tensor {
        let all = self.arrays.get::<u8>("images").expect("`new` found it");
        let pixels =
            samples.iter().flat_map(|sample| &all[sample * IMAGE.size()..][..IMAGE.size()]);
        engine.tensor(
            IMAGE.with_batch(samples.len()),
            &pixels.copied().map(f64::from).collect::<Vec<_>>(),
        )
    }

    /// Each block's field for a batch with these features. A test takes the exact trace, and the
    /// other parts estimate it. The divergence of a damped model does not involve its function.
    fn fields(
        &self,
        parameters: &Parameters,
        features: &Tensor,
        part: Part,
        pass: &mut Pass,
    ) -> (Vec<Dynamics<'_>>, Vec<Drawn<'_>>) {
        let (engine, shape) =
            (features.engine(), self.block.position.with_batch(features.shape().batch));
        let needs_trace = matches!(self.block.motion, Motion::FirstOrder | Motion::SecondOrder);
        let fields = self.flows.iter().map(|flow| {
            let divergence = needs_trace.then(|| match part {
                Part::Test => Divergence::exact(&engine.zeros(shape)),
                _ => Divergence::estimated(
                    engine.tensor(shape, &normals(&mut pass.noise, shape.size())),
                ),
            });
            let layers = LayerFunction {
                divergence,
                ..LayerFunction::new(flow.field.bind(&parameters.field))
            };
            let drawn = flow.weights(&parameters.outer, features);
            let function = Rc::new(LowRankFunction::new(layers, drawn.weights.clone()));
            (self.block.field_of(function, &self.layouts, parameters, pass), drawn)
        });
        fields.unzip()
    }

    /// Solves the blocks in turn, and gives the state after the last.
    fn transport<'f>(
        &self,
        fields: &'f [Dynamics<'f>],
        mut state: State,
        pass: &mut Pass,
    ) -> Result<(State, Vec<Solved<'f>>), SolveError> {
        let mut solves = Vec::new();
        for field in fields {
            let solved = pass.solve(field, state, &self.block.interval)?;
            state = solved.states[1].clone();
            solves.push(solved);
        }
        Ok((state, solves))
    }
}

/// Each image's negative log-likelihood under its pixels' logits.
fn reconstruction(logits: &Tensor, images: &Tensor) -> Vec<f64> {
    map!(|logits, images| logits.softplus() - images * logits).sum_per_sample().to_vec()
}

impl Task for Vae {
    fn layouts(&self) -> &Layouts {
        &self.layouts
    }

    fn parts(&self) -> &Parts {
        &self.parts
    }

    fn run(&self, parameters: &Parameters, batch: &Batch, pass: &mut Pass) -> Ran {
        let (engine, size, latent) =
            (parameters.outer.engine(), batch.samples.len(), self.block.data.channels);
        let images = self.images(engine, &batch.samples);
        let encoder = self.encoder.apply(&parameters.outer, &images);
        let heads = [&self.mean, &self.variance]
            .map(|head| head.apply(&parameters.outer, encoder.output()));
        let [mean, variance] = heads.each_ref().map(|head| head.output().clone());
        let draws = normals(&mut pass.noise, size * latent);
        let noise = engine.tensor(mean.shape(), &draws);
        let sample = map!(|mean, variance, noise| mean + variance.sqrt() * noise);

        let flow = Flow::draw(&self.block, 1.0, size, &mut pass.noise);
        let (fields, drawn) = self.fields(parameters, encoder.output(), batch.part, pass);
        let (end, solves) = self.transport(&fields, flow.start(&sample), pass)?;
        let decoder = self.decoder.apply(&parameters.outer, &end.position);
        let logits = decoder.output();

        let mut divergences: Vec<_> = flow.log_densities(&end).iter().map(|prior| -prior).collect();
        for (index, (draw, variance)) in draws.iter().zip(variance.to_vec()).enumerate() {
            divergences[index / latent] += log_normal(*draw, 1.0) - variance.ln() / 2.0;
        }
        let beta = if pass.is_training() {
            (f64::from(batch.epoch + 1) / self.warm_up).min(1.0)
        } else {
            1.0
        };
        let (misses, share) = (reconstruction(logits, &images), 1.0 / size as f64);
        let losses =
            misses.iter().zip(&divergences).map(|(miss, divergence)| miss + beta * divergence);
        let mut scores = Scores::of_losses(losses.collect(), Vec::new());
        let [miss, divergence] = [misses, divergences].map(|each| share * each.iter().sum::<f64>());
        scores.means = vec![("negative_elbo", miss + divergence), ("kl", divergence)];
        let Some(mut gradient) = pass.turn(parameters) else {
            scores.features = sample.to_vec();
            return Ok((scores, None));
        };

        let by_logits = map!(|logits, images, share| (logits.sigmoid() - images) * share);
        let (weight, mut by_features) = (beta * share, encoder.output().zeros_like());
        let mut by_state = flow.cotangent(&end, weight);
        by_state.position =
            by_state.position.plus(&decoder.backward(&by_logits, &mut gradient.outer));
        for (solved, drawn) in solves.into_iter().zip(drawn).rev() {
            let by_weights;
            (by_state, by_weights) =
                pass.backward_per_sample(solved, vec![by_state], &mut gradient)?;
            drawn.backward(&by_weights, &mut by_features, &mut gradient.outer);
        }
        let (by_sample, _) = self.block.start_backward(&by_state);
        let by_variance = map!(|by_sample, noise, variance, weight| {
            (by_sample * noise / variance.sqrt() - weight / variance) * 0.5
        });
        for (head, cotangent) in heads.into_iter().zip([by_sample, by_variance]) {
            by_features = by_features.plus(&head.backward(&cotangent, &mut gradient.outer));
        }
        encoder.learn(&by_features, &mut gradient.outer);
        Ok((scores, Some(gradient)))
    }
}

#[cfg(test)]
mod tests;
