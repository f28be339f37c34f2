//! What happens to a panel of products while it is still in cache.

use fearless_simd::Simd;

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

/// Runs `$body` with `$activation` as a constant where it is a common one, so that the loop has no branch.
macro_rules! specialise {
    ($activation:ident, $body:expr) => {
        specialise!($activation, $body, Identity, Relu, Tanh, Elu)
    };
    ($activation:ident, $body:expr, $($common:ident),*) => {
        match $activation {
            $($crate::Activation::$common => {
                let $activation = $crate::Activation::$common;
                $body
            })*
            _ => $body,
        }
    };
}

impl<T: Real> Finish<'_, T> {
    /// Finishes the panel of a site, which is a pixel of a tile.
    #[inline(never)]
    pub(super) fn apply<S: Simd>(
        &self,
        simd: S,
        site: usize,
        pattern: usize,
        panel: &mut [Wide<S, T>],
    ) {
        simd.vectorize(
            #[inline(always)]
            || match *self {
                Self::Affine { bias, planes, times, pixels, then } => {
                    if !planes.is_empty() {
                        let t = Wide::of_samples(
                            simd,
                            times,
                            if times.len() == 1 { 0 } else { site / pixels },
                        );
                        for (value, &plane) in panel.iter_mut().zip(&planes[pattern * bias.len()..])
                        {
                            *value = t.mul_add(Wide::splat(simd, plane), *value);
                        }
                    }
                    specialise!(then, {
                        for (value, &bias) in panel.iter_mut().zip(bias) {
                            *value = then.apply(*value + Wide::splat(simd, bias));
                        }
                    });
                }
                Self::Slope(activation, values) => {
                    let values = &values.vectors(simd)[site * panel.len()..];
                    specialise!(activation, {
                        for (product, &y) in panel.iter_mut().zip(values) {
                            *product = activation.times_slope(y, *product);
                        }
                    });
                }
            },
        );
    }
}
