//! Samples of a diagonal Gaussian that gradients pass through.

use odesweep_nets::{Shape, Tensor, map};

use crate::random::{Stream, normals};

/// Keeps the logarithm of a deviation finite.
const LEAST_DEVIATION: f64 = 1e-6;

pub(super) struct Posterior {
    mean: Tensor,
    /// Its absolute value is the deviation.
    signed_deviation: Tensor,
    deviation: Tensor,
    noise: Tensor,
    /// One in each pixel.
    pub(super) samples: Tensor,
}

impl Posterior {
    /// `encoding` holds the means and then the signed deviations.
    pub(super) fn draw(encoding: &Tensor, shape: Shape, rng: &mut Stream) -> Self {
        let (mean, signed_deviation) = encoding.split(shape.channels);
        let deviation = map!(|signed_deviation| signed_deviation.abs() + LEAST_DEVIATION);
        let noise = encoding.engine().tensor(shape, &normals(rng, shape.size()));
        let samples = map!(|mean, deviation, noise| mean + deviation * noise);
        Self { mean, signed_deviation, deviation, noise, samples }
    }

    /// The KL divergence from the standard normal, summed over the batch and the dimensions.
    pub(super) fn divergence(&self) -> f64 {
        let each = self.mean.to_vec().into_iter().zip(self.deviation.to_vec());
        each.map(|(mean, deviation)| {
            (mean * mean + deviation * deviation - 1.0) / 2.0 - deviation.ln()
        })
        .sum()
    }

    /// The encoding's cotangent, given the samples' and the weight of the divergence.
    pub(super) fn backward(&self, by_samples: &Tensor, weight: f64) -> Tensor {
        let Self { mean, signed_deviation, deviation, .. } = self;
        let (by_mean, by_deviation) =
            (by_samples.reduce(mean.shape()), by_samples.times(&self.noise).reduce(mean.shape()));
        let [by_mean, by_signed] =
            map!(|by_mean, by_deviation, mean, signed_deviation, deviation, weight| -> [_; 2] {
                [
                    by_mean + weight * mean,
                    (by_deviation + weight * deviation - weight / deviation)
                        * signed_deviation.sign(),
                ]
            });
        Tensor::concat(&[&by_mean, &by_signed])
    }
}
