//! The kernels against the layers' definitions on many shapes, and the fields against finite differences.

mod fields;
mod kernels;
mod plain;
mod traffic;

use odesweep_nets::{Api, Engine, Precision, Shape, Tensor};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn gpu() -> Option<Engine> {
    Api::under_test().map(|api| Engine::gpu(api, Precision::Float32).unwrap())
}

fn uniform(seed: u64, count: usize) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn random(engine: &Engine, seed: u64, shape: Shape) -> Tensor {
    engine.tensor(shape, &uniform(seed, shape.size()))
}

fn relative_distance(actual: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let distance: f64 = actual.iter().zip(expected).map(|(a, e)| (a - e).powi(2)).sum();
    (distance / expected.iter().map(|e| e * e).sum::<f64>()).sqrt()
}
