//! Random streams. Each derives from a seed, a purpose and a position, and none from another, so a
//! result does not depend on what ran before it, and drawing for one purpose moves no other.

use odesweep_nets::{Engine, Shape, Tensor};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// A random generator that the seed and the place in training decide.
pub type Stream = ChaCha8Rng;

/// The numbers are part of the seeds: changing one changes results.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Weights = 0,
    Split = 1,
    Data = 2,
    Order = 3,
    /// Augmentation, fresh samples and latent noise.
    Noise = 4,
    Regularizer = 5,
    Policy = 6,
    Selector = 7,
}

pub(crate) fn stream(seed: u64, purpose: Purpose, [major, minor]: [u64; 2]) -> Stream {
    Stream::from_seed(bytemuck::cast([seed, purpose as u64, major, minor].map(u64::to_le_bytes)))
}

pub(crate) fn normals(rng: &mut Stream, count: usize) -> Vec<f64> {
    (0..count).map(|_| rng.sample(StandardNormal)).collect()
}

/// Independent signs: the probe of least variance for a trace.
pub(crate) fn signs(rng: &mut Stream, engine: &Engine, shape: Shape) -> Tensor {
    engine.tensor(
        shape,
        &(0..shape.size()).map(|_| if rng.random() { 1.0 } else { -1.0 }).collect::<Vec<_>>(),
    )
}
