//! One SIMD register of floats, and the functions on it.
//!
//! Everything here is `#[inline(always)]`: only then is it compiled for its caller's instruction set.

use std::f64::consts::LOG2_E;
use std::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;
use fearless_simd::prelude::*;
use fearless_simd::{ExtractToken, SimdFloatElement};

use crate::Math;

/// `f32` or `f64`.
pub(crate) trait Real: SimdFloatElement + Pod + Into<f64> {
    const MANTISSA_BITS: u32;
    const EXPONENT_BIAS: f64;
    /// Terms of the series for `e^x - 1` that reach full precision where `|x| <= ln(2) / 2`.
    const EXP_TERMS: usize;
    /// Terms of the series for `atanh(x)` that reach full precision where `x <= 1/3`.
    const ATANH_TERMS: usize;

    fn of(value: f64) -> Self;
}

impl Real for f32 {
    const MANTISSA_BITS: u32 = 23;
    const EXPONENT_BIAS: f64 = 127.0;
    const EXP_TERMS: usize = 7;
    const ATANH_TERMS: usize = 7;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const MANTISSA_BITS: u32 = 52;
    const EXPONENT_BIAS: f64 = 1023.0;
    const EXP_TERMS: usize = 13;
    const ATANH_TERMS: usize = 16;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

/// `ln 2` in two parts. The first has so few bits that its product with an exponent is exact.
const LN_2: [f64; 2] = [0.693_359_375, -2.121_944_400_546_905_8e-4];

const INVERSE_FACTORIALS: [f64; 14] = {
    let (mut values, mut n) = ([1.0; 14], 2);
    while n < values.len() {
        values[n] = values[n - 1] / n as f64;
        n += 1;
    }
    values
};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Wide<S: Simd, T: Real>(T::Native<S>);

impl<S: Simd, T: Real> Wide<S, T> {
    pub(super) const LANES: usize = <T::Native<S>>::LEN;
    /// AVX-512 has 32 registers; kernels for the other instruction sets are sized for 16.
    pub(super) const HAS_32_REGISTERS: bool = size_of::<Self>() == 64;

    #[inline(always)]
    pub(super) fn splat(simd: S, value: T) -> Self {
        Self(SimdBase::splat(simd, value))
    }

    #[inline(always)]
    pub(super) fn zero(simd: S) -> Self {
        Self::splat(simd, T::default())
    }

    #[inline(always)]
    pub(super) fn from_fn(simd: S, lane: impl Fn(usize) -> f64) -> Self {
        let mut vector = Self::zero(simd);
        for (index, value) in vector.0.as_mut_slice().iter_mut().enumerate() {
            *value = T::of(lane(index));
        }
        vector
    }

    /// A tile's share of values that are shared (if there is one) or differ by sample.
    #[inline(always)]
    pub(super) fn of_samples(simd: S, values: &[f64], tile: usize) -> Self {
        match values {
            [shared] => Self::splat(simd, T::of(*shared)),
            _ => Self::from_fn(simd, |lane| {
                values.get(tile * Self::LANES + lane).copied().unwrap_or(0.0)
            }),
        }
    }

    #[inline(always)]
    pub(super) fn lanes(&self) -> &[T] {
        self.0.as_slice()
    }

    /// `self * factor + addend`, fused where the CPU can.
    #[inline(always)]
    pub(super) fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.0.mul_add(factor.0, addend.0))
    }

    #[inline(always)]
    pub(super) fn sum(self) -> T {
        self.0.reduce_sum()
    }

    /// The sums of neighbouring lanes: those of `self`, then those of `other`.
    #[inline(always)]
    pub(super) fn pair_sums(self, other: Self) -> Self {
        Self(self.0.unzip_low(other.0) + self.0.unzip_high(other.0))
    }

    #[inline(always)]
    fn at_most(self, limit: f64) -> Self {
        let limit = self.constant(limit);
        Self(self.0.simd_gt(limit.0).select(limit.0, self.0))
    }

    #[inline(always)]
    fn at_least(self, limit: f64) -> Self {
        let limit = self.constant(limit);
        Self(self.0.simd_lt(limit.0).select(limit.0, self.0))
    }

    /// `(2^n, e^r - 1)`, where `self = n ln(2) + r`. Arguments are clamped to keep `2^n` normal.
    #[inline(always)]
    fn exp_parts(self) -> (Self, Self) {
        let limit = (T::EXPONENT_BIAS - 2.0) / LOG2_E;
        let x = self.at_most(limit).at_least(-limit);
        // Adding this rounds to an integer, and leaves the biased exponent in the lowest bits.
        let rounder = self.constant(1.5 * (1_u64 << T::MANTISSA_BITS) as f64 + T::EXPONENT_BIAS);
        let rounded = x.mul_add(self.constant(LOG2_E), rounder);
        let n = rounded - rounder;
        let r = n.mul_add(self.constant(-LN_2[1]), n.mul_add(self.constant(-LN_2[0]), x));
        let mut series = self.constant(INVERSE_FACTORIALS[T::EXP_TERMS]);
        for &coefficient in INVERSE_FACTORIALS[2..T::EXP_TERMS].iter().rev() {
            series = series.mul_add(r, self.constant(coefficient));
        }
        (
            Self(SimdFloat::from_bits(rounded.0.to_bits() << T::MANTISSA_BITS)),
            series.mul_add(r * r, r),
        )
    }
}

impl<S: Simd, T: Real> Math for Wide<S, T> {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::splat(self.0.token(), T::of(value))
    }

    #[inline(always)]
    fn if_positive(self, then: Self, otherwise: Self) -> Self {
        Self(self.0.simd_gt(T::default()).select(then.0, otherwise.0))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    #[inline(always)]
    fn exp(self) -> Self {
        let (power, rest) = self.exp_parts();
        power.mul_add(rest, power)
    }

    #[inline(always)]
    fn exp_m1(self) -> Self {
        let (power, rest) = self.exp_parts();
        power.mul_add(rest, power + -1.0)
    }

    #[inline(always)]
    fn tanh(self) -> Self {
        let growth = (self + self).exp_m1();
        growth / (growth + 2.0)
    }

    #[inline(always)]
    fn softplus(self) -> Self {
        // ln(1 + e) = 2 atanh(e / (2 + e))
        let e = (-self.abs()).exp();
        let s = e / (e + 2.0);
        let mut series = self.constant(0.0);
        for term in (0..T::ATANH_TERMS).rev() {
            series = series.mul_add(s * s, self.constant(2.0 / (2 * term + 1) as f64));
        }
        series.mul_add(s, self.at_least(0.0))
    }
}

macro_rules! operators {
    ($($name:ident::$method:ident),*) => {$(
        impl<S: Simd, T: Real> $name for Wide<S, T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }

        impl<S: Simd, T: Real> $name<f64> for Wide<S, T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }
    )*};
}
operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl<S: Simd, T: Real> Neg for Wide<S, T> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}
