//! What turns a convolution's products into its result.

use std::ops::Range;

use fearless_simd::Simd;

use crate::cpu::activate::{activate, times_slope};
use crate::cpu::wide::{Real, Wide};
use crate::{Activation, Tensor};

pub(super) enum Finish<'a, T> {
    /// Adds the bias and the time's share, then applies the activation.
    Affine {
        bias: &'a [T],
        /// `[pattern, channel]`: the sum of the time's weights over the pattern's taps. Empty without a time.
        planes: &'a [T],
        /// One time, or one for each sample.
        times: &'a [f64],
        pixels: usize,
        then: Activation,
    },
    /// Multiplies by the slope of an activation whose values are the tensor's.
    Slope(Activation, &'a Tensor),
}

impl<T: Real> Finish<'_, T> {
    /// What each channel's sum should start from, if anything. [`Finish::apply`] leaves this out.
    pub(super) fn bias(&self) -> Option<&[T]> {
        match self {
            Self::Affine { bias, .. } => Some(bias),
            Self::Slope(..) => None,
        }
    }

    /// Finishes the panels of neighbouring sites that share a pattern. A site is a pixel of a tile.
    #[inline(always)]
    pub(super) fn apply<S: Simd>(
        &self,
        simd: S,
        sites: Range<usize>,
        pattern: usize,
        channels: usize,
        out: &mut [Wide<S, T>],
    ) {
        let range = sites.start * channels..sites.end * channels;
        match *self {
            Self::Affine { planes, times, pixels, then, .. } => {
                if !planes.is_empty() {
                    for site in sites {
                        let t = Wide::of_samples(
                            simd,
                            times,
                            if times.len() == 1 { 0 } else { site / pixels },
                        );
                        for (value, &plane) in out[site * channels..][..channels]
                            .iter_mut()
                            .zip(&planes[pattern * channels..])
                        {
                            *value = t.mul_add(Wide::splat(simd, plane), *value);
                        }
                    }
                }
                activate(simd, then, &mut out[range]);
            }
            Self::Slope(activation, values) => {
                times_slope(simd, activation, &values.vectors(simd)[range.clone()], &mut out[range])
            }
        }
    }
}
