//! Mortality from irregular measurements, with a Latent ODE (DISE, Table 11, and its authors' code).
//!
//! Each patient's samples of the latent state sit side by side as the pixels of one image, so the
//! networks that read them are 1x1 convolutions, and all samples are solved as one system.

mod encoder;
mod posterior;
mod series;

use std::f64::consts::TAU;
use std::rc::Rc;

use odesweep_nets::{Activation, Init, Layer, Network, Shape, State, map};
use odesweep_sweeps::{Latent, Settings};

use encoder::{Encoder, HIDDEN};
use posterior::Posterior;
use series::{Moment, Patients, WIDTH};

use super::{Built, Entry, Ran, Task};
use crate::block::Block;
use crate::data::{self, Arrays};
use crate::loss::{logistic, softmax};
use crate::parameters::{Layouts, Parameters};
use crate::parts::{Batch, Order, Parts, choose};
use crate::pass::Pass;
use crate::random::{Purpose, stream};
use crate::scores::{Scores, roc};

pub(super) const ENTRY: Entry =
    Entry { name: "physionet", dataset: Some(&data::physionet::DATASET), build };

const SAMPLES: usize = 3;
const LATENT: Shape = Shape::image(1, 20, 1, SAMPLES);
const OBSERVATION_VARIANCE: f64 = 1e-4;
const CLASSIFICATION_WEIGHT: f64 = 100.0 / SAMPLES as f64;

struct LatentOde {
    patients: Patients,
    parts: Parts,
    layouts: Layouts,
    encoder: Encoder,
    posterior: Network,
    block: Block,
    field: Network,
    decoder: Network,
    classifier: Network,
}

fn build(settings: &Settings, data: Rc<Arrays>) -> Built {
    let (width, mut layouts) = (settings.field.width, Layouts::default());
    let block = Block::new(settings.model, LATENT, [0.0, 1.0], &mut layouts.field);
    let field = block.network(
        settings,
        &Layer::perceptron(
            &[width, width, width, width, block.position.channels],
            Activation::Tanh,
        ),
        &mut layouts,
    )?;
    let mut outer = |name, widths: &[usize], activation, input| {
        Network::new(name, &Layer::perceptron(widths, activation), input, &mut layouts.outer)
    };
    let posterior =
        outer("posterior", &[50, 2 * LATENT.channels], Activation::Tanh, Shape::rows(1, HIDDEN))?;
    let decoder = outer("decoder", &[WIDTH], Activation::Identity, block.position)?;
    let classifier = outer("classifier", &[300, 300, 1], Activation::Relu, LATENT)?;
    layouts.outer.set_init("", Init::Normal(0.1), Init::Constant(0.0));
    layouts.field.set_init("field.", Init::Normal(0.1), Init::Constant(0.0));
    let encoder = Encoder::new(&mut layouts.outer)?;

    let patients = Patients::new(data)?;
    let count = patients.deaths.len();
    let [test, train] = choose(
        (0..count).collect(),
        count.div_ceil(5),
        stream(settings.split().seed, Purpose::Split, [2, 0]),
    );
    let parts = Parts::holding_out(train, test, Order::Fixed, settings);
    Ok(Box::new(LatentOde {
        patients,
        parts,
        layouts,
        encoder,
        posterior,
        block,
        field,
        decoder,
        classifier,
    }))
}

/// The weight of the KL divergence: 0 until the tenth epoch, then rising towards 1.
fn warm_up(finished_epochs: u32) -> f64 {
    1.0 - 0.99_f64.powf((f64::from(finished_epochs) - 9.0).max(0.0))
}

impl Task for LatentOde {
    fn layouts(&self) -> &Layouts {
        &self.layouts
    }

    fn parts(&self) -> &Parts {
        &self.parts
    }

    fn run(&self, parameters: &Parameters, batch: &Batch, pass: &mut Pass) -> Ran {
        let (engine, size) = (parameters.outer.engine(), batch.samples.len());
        let (moments, patients) = (self.patients.moments(&batch.samples), size as f64);
        let encoded = self.encoder.encode(&parameters.outer, &moments, size);
        let head = self.posterior.apply(&parameters.outer, encoded.output());
        let posterior = Posterior::draw(head.output(), LATENT.with_batch(size), &mut pass.noise);
        let classifier = self.classifier.apply(&parameters.outer, &posterior.samples);
        let labels: Vec<_> = batch
            .samples
            .iter()
            .flat_map(|&patient| [self.patients.deaths[patient]; SAMPLES])
            .collect();
        let logits = classifier.output().to_vec();
        let fit = logistic(&logits, &labels);

        let field = self.block.field(&self.field, &self.layouts, parameters, size, pass);
        let times: Vec<_> = moments.iter().map(|moment| moment.time).collect();
        let solved = pass.solve(&field, self.block.start(&posterior.samples, None), &times)?;
        let decoder = self.decoder.bind(&parameters.outer);
        let mut squares = engine.zeros(LATENT.with_batch(size).with_channels(WIDTH));
        for (moment, state) in moments.iter().zip(&solved.states) {
            let (trace, [target, weight]) =
                (decoder.forward(&state.position), moment.targets(engine));
            let guess = trace.output();
            squares = map!(|squares, guess, target, weight| squares
                + weight * (guess - target) * (guess - target));
        }
        // `[patient, sample]`, as are the logits.
        let errors = squares.reduce(squares.shape().with_channels(1)).to_vec();
        let mut likelihoods: [f64; SAMPLES] = std::array::from_fn(|sample| {
            let observed = moments.iter().map(Moment::total_weight).sum::<f64>();
            let error = errors.iter().skip(sample).step_by(SAMPLES).sum::<f64>();
            -(error / OBSERVATION_VARIANCE + observed * (TAU * OBSERVATION_VARIANCE).ln())
                / (2.0 * patients)
        });
        let beta = if pass.is_training() { warm_up(batch.epoch) } else { 1.0 };
        let divergence_weight = beta / (patients * LATENT.channels as f64);
        let loss = divergence_weight * posterior.divergence() - softmax(&mut likelihoods)
            + CLASSIFICATION_WEIGHT * fit.loss;

        let means = vec![("mse", errors.iter().sum::<f64>() / errors.len() as f64)];
        let ranked =
            logits.iter().zip(&labels).map(|(&logit, &label)| (logit, label == 1)).collect();
        let mut scores =
            Scores { loss, means, weight: patients, ranked, answers: errors, ..Scores::default() };
        let Some(mut gradient) = pass.turn(parameters) else {
            let values = posterior.samples.to_vec();
            let by_sample = |patient: &[f64]| {
                (0..SAMPLES)
                    .flat_map(|sample| patient.iter().skip(sample).step_by(SAMPLES))
                    .copied()
                    .collect::<Vec<_>>()
            };
            scores.features = values.chunks(LATENT.features()).flat_map(by_sample).collect();
            return Ok((scores, None));
        };

        // `likelihoods` now holds each sample's share of the gradient.
        let shares = engine.tensor(
            LATENT.with_channels(1),
            &likelihoods.map(|share| share / (patients * OBSERVATION_VARIANCE)),
        );
        let shares = shares.spread(squares.shape());
        let by_state = |(moment, state): (&Moment, &State)| {
            let (trace, [target, weight]) =
                (decoder.forward(&state.position), moment.targets(engine));
            let guess = trace.output();
            let by_guess = map!(|guess, target, weight, shares| shares * weight * (guess - target));
            State::new(decoder.backward(trace, &by_guess, &mut gradient.outer))
        };
        let cotangents = moments.iter().zip(&solved.states).map(by_state).collect();
        let (by_samples, _) =
            self.block.start_backward(&pass.backward(solved, cotangents, &mut gradient)?);
        let by_logits =
            engine.tensor(classifier.output().shape(), &fit.gradient).scaled(CLASSIFICATION_WEIGHT);
        let by_samples = by_samples.plus(&classifier.backward(&by_logits, &mut gradient.outer));
        let by_encoding =
            head.backward(&posterior.backward(&by_samples, divergence_weight), &mut gradient.outer);
        encoded.learn(by_encoding, &mut gradient.outer);
        Ok((scores, Some(gradient)))
    }

    fn correct(&self, scores: &Scores, reference: &Scores, latent: Latent) -> Vec<bool> {
        if latent == Latent::Shared {
            return scores.keeps_up_with(reference);
        }
        // The authors' rule: classify at the threshold that suits the reference's logits best.
        let curve = roc(reference.ranked.clone());
        let best = curve
            .iter()
            .rev()
            .max_by(|a, b| (a.true_rate - a.false_rate).total_cmp(&(b.true_rate - b.false_rate)));
        let threshold = best.map_or(0.0, |point| point.threshold);
        scores.ranked.iter().map(|&(logit, died)| (logit >= threshold) == died).collect()
    }
}
