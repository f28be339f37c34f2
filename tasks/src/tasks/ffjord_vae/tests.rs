//! That the bound is valid, checked in two dimensions, where integrals can be taken on a grid.

use itertools::Itertools;
use odesweep_nets::DType;
use odesweep_ode::Solver;

use super::*;
use crate::fixtures::{Data, training};
use crate::loss::softmax;
use crate::solvers;

/// A first-order flow, then each second-order one.
const MODELS: [&str; 10] = [
    "node",
    "sonode",
    "hbnode",
    "ghbnode",
    "nesterov",
    "gnesterov",
    "{name: nesterov, form: code}",
    "{name: gnesterov, form: code}",
    "{name: nesterov, form: direct}",
    "{name: gnesterov, form: direct}",
];

struct Plane {
    vae: Vae,
    parameters: Parameters,
    solver: Solver,
    /// The first test image, alone.
    batch: Batch,
}

impl Plane {
    fn new(data: &Data, model: &str) -> Self {
        let task = "{name: ffjord_vae, latent: 2, channels: 1, rank: 1, blocks: 1}";
        let train =
            format!("model: {model}, field.width: 4, solver: rk4, step: 0.125, test_batch_size: 1");
        let settings = training(task, &train).settings;
        let vae = Vae::new(&settings, data.arrays(&settings).unwrap()).unwrap();
        // Fresh weights would barely move the state, or let the image depend on it.
        let parameters =
            vae.layouts.initial(&Engine::cpu(DType::Float32), 0).map(|group| group.scaled(2.0));
        let solver = solvers::solver(&settings.solver.candidates()[0], &settings).unwrap();
        Self {
            batch: vae.parts.batches(Part::Test, 0, 0, &settings).remove(0),
            vae,
            parameters,
            solver,
        }
    }

    fn image(&self) -> Tensor {
        self.vae.images(self.parameters.outer.engine(), &self.batch.samples)
    }
}

/// Points that crowd near the origin and reach far out, each with the volume that it stands for.
fn grid(dimensions: usize, side: i32) -> (Vec<Vec<f64>>, Vec<f64>) {
    let spacing = 6.6 / f64::from(side);
    let axis = (0..side).map(|i| spacing * (f64::from(i) - f64::from(side - 1) / 2.0));
    let place = |at: Vec<f64>| {
        (
            at.iter().map(|u| u.sinh()).collect(),
            at.iter().map(|u| spacing * u.cosh()).product::<f64>(),
        )
    };
    std::iter::repeat_n(axis, dimensions).multi_cartesian_product().map(place).unzip()
}

#[test]
fn the_density_of_every_flow_integrates_to_one() {
    let data = Data::new();
    for model in MODELS {
        let plane = Plane::new(&data, model);
        let Plane { vae, parameters, solver, batch } = &plane;
        let (points, volumes) = grid(2 + vae.block.spare_channels(), 20);
        let features = vae.encoder.apply(&parameters.outer, &plane.image()).output().clone();
        let mut mass = 0.0;
        for (points, volumes) in points.chunks(4000).zip(volumes.chunks(4000)) {
            let (positions, mut pass) = (
                points.iter().flat_map(|point| &point[..2]).copied().collect_vec(),
                Pass::evaluating(solver, batch, 0),
            );
            let noise = points.iter().flat_map(|point| &point[2..]).copied().collect();
            let flow = Flow { block: &vae.block, variance: 1.0, noise };
            let features = features.spread(features.shape().with_batch(points.len()));
            let (fields, _) = vae.fields(parameters, &features, Part::Test, &mut pass);
            let start =
                flow.start(&features.engine().tensor(Shape::rows(points.len(), 2), &positions));
            let (end, _) = vae.transport(&fields, start, &mut pass).unwrap();
            for ((point, volume), log_density) in
                points.iter().zip(volumes).zip(flow.log_densities(&end))
            {
                // The flow divides by the density that it would have drawn the momentum from.
                let proposal: f64 = point[2..].iter().map(|&value| log_normal(value, 1.0)).sum();
                mass += volume * (log_density + proposal).exp();
            }
        }
        println!("{model}: {mass}");
        assert!((mass - 1.0).abs() < 1e-3, "{model}: {mass}");
    }
}

#[test]
fn importance_sampling_lies_between_the_bound_and_the_likelihood() {
    const SAMPLES: usize = 2000;
    let data = Data::new();
    for model in MODELS {
        let plane = Plane::new(&data, model);
        let Plane { vae, parameters, solver, batch } = &plane;
        let (points, volumes) = grid(2, 30);
        let positions =
            parameters.outer.engine().tensor(Shape::rows(points.len(), 2), &points.concat());
        let misses = reconstruction(
            vae.decoder.apply(&parameters.outer, &positions).output(),
            &plane.image(),
        );
        let joint = itertools::izip!(&points, volumes, misses).map(|(point, volume, miss)| {
            volume.ln() + log_normal(point[0], 1.0) + log_normal(point[1], 1.0) - miss
        });
        let likelihood = softmax(&mut joint.collect_vec());

        let mut repeated = batch.clone();
        repeated.samples = batch.samples.repeat(SAMPLES);
        let (scores, _) =
            vae.run(parameters, &repeated, &mut Pass::evaluating(solver, batch, 0)).unwrap();
        let mut weights = scores.answers.iter().map(|loss| -loss).collect_vec();
        let sampled = softmax(&mut weights) - (SAMPLES as f64).ln();
        // The squares of the normalised weights sum to the estimate's variance.
        let error = weights.iter().map(|weight| weight * weight).sum::<f64>().sqrt();
        let figures = format!(
            "{model}: bound {}, sampled {sampled} ± {error}, exact {likelihood}",
            -scores.loss
        );
        println!("{figures}");
        assert!(
            -scores.loss <= sampled.min(likelihood) && sampled <= likelihood + 3.0 * error,
            "{figures}"
        );
    }
}
