//! Activations and their slopes, in place on vectors that are still in cache.

use fearless_simd::Simd;

use super::wide::{Real, Wide};
use crate::Activation;

/// Registers that go through an activation together.
const TOGETHER: usize = 4;

/// Runs `$body` with `$activation` as a constant where it is a common one, so that its loop has no branch.
macro_rules! specialise {
    ($simd:ident, $activation:ident, $body:expr) => {
        specialise!($simd, $activation, $body, Relu, Tanh, Elu)
    };
    ($simd:ident, $activation:ident, $body:expr, $($common:ident),*) => {
        match $activation {
            Activation::Identity => {}
            $(Activation::$common => $simd.vectorize(#[inline(always)] || {
                let $activation = Activation::$common;
                $body
            }),)*
            _ => $simd.vectorize(#[inline(always)] || $body),
        }
    };
}

#[inline(never)]
pub(super) fn activate<S: Simd, T: Real>(
    simd: S,
    activation: Activation,
    values: &mut [Wide<S, T>],
) {
    specialise!(simd, activation, {
        let (groups, rest) = values.as_chunks_mut::<TOGETHER>();
        for group in groups {
            activation.apply(Wide::join(group)).unmasked().store(group);
        }
        for value in rest {
            *value = activation.apply(*value).unmasked();
        }
    });
}

/// Multiplies each factor by the activation's slope where its value is that of `values`.
#[inline(never)]
pub(super) fn times_slope<S: Simd, T: Real>(
    simd: S,
    activation: Activation,
    values: &[Wide<S, T>],
    factors: &mut [Wide<S, T>],
) {
    specialise!(simd, activation, {
        for (factor, &y) in factors.iter_mut().zip(values) {
            *factor = activation.times_slope(y, *factor).unmasked();
        }
    });
}
