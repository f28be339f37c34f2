//! SIMD registers of floats, and the functions on them.
//!
//! Everything here is `#[inline(always)]`: only then is it compiled for its caller's instruction set.

use std::f64::consts::LOG2_E;
use std::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::Pod;
use fearless_simd::prelude::*;
use fearless_simd::{ExtractToken, SimdFloatElement};

use crate::Math;

/// `f32` or `f64`.
pub(crate) trait Real: SimdFloatElement + Pod + Into<f64> + Send + Sync {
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

/// A minimax fit of `tanh(x) / x` in `x²`, in half the instructions of the exponential. In float32 it is
/// within 3.3e-7 relatively, and reaches 1 at the limit.
const TANH_NUMERATOR: [f64; 5] =
    [1.0, 1.341_585_96e-1, 3.537_078_85e-3, 2.129_938_91e-5, 1.433_303_17e-8];
const TANH_DENOMINATOR: [f64; 5] =
    [1.0, 4.674_918_65e-1, 2.603_449_3e-2, 3.353_772_92e-4, 8.171_891_18e-7];
const TANH_LIMIT: f64 = 8.117_102;

const INVERSE_FACTORIALS: [f64; 14] = {
    let (mut values, mut n) = ([1.0; 14], 2);
    while n < values.len() {
        values[n] = values[n - 1] / n as f64;
        n += 1;
    }
    values
};

/// `N` registers. A long formula runs faster on several at once, since each of its steps waits for the one before.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Wide<S: Simd, T: Real, const N: usize = 1>([T::Native<S>; N]);

/// The registers that `$register` gives for each `$i`. A closure would not inherit the instruction set.
macro_rules! each {
    ($like:expr, |$i:ident| $register:expr) => {{
        let mut result = $like;
        for $i in 0..N {
            result.0[$i] = $register;
        }
        result
    }};
}

impl<S: Simd, T: Real> Wide<S, T> {
    pub(super) const LANES: usize = <T::Native<S>>::LEN;
    /// AVX-512 has 32 registers; kernels for the other instruction sets are sized for 16.
    pub(super) const HAS_32_REGISTERS: bool = size_of::<Self>() == 64;

    #[inline(always)]
    pub(super) fn splat(simd: S, value: T) -> Self {
        Self([SimdBase::splat(simd, value)])
    }

    #[inline(always)]
    pub(super) fn zero(simd: S) -> Self {
        Self::splat(simd, T::default())
    }

    /// Positive in the first `count` lanes alone.
    #[inline(always)]
    pub(super) fn first_lanes(simd: S, count: usize) -> Self {
        Self::splat(simd, T::of(count as f64)) - Self::from_fn(simd, |lane| lane as f64)
    }

    /// Zero in all lanes but one.
    #[inline(always)]
    pub(super) fn in_lane(simd: S, lane: usize, value: T) -> Self {
        let distance = Self::first_lanes(simd, lane).abs();
        distance.if_positive(Self::zero(simd), Self::splat(simd, value))
    }

    #[inline(always)]
    fn from_fn(simd: S, lane: impl Fn(usize) -> f64) -> Self {
        let mut vector = Self::zero(simd);
        for (index, value) in vector.lanes_mut().iter_mut().enumerate() {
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
        self.0[0].as_slice()
    }

    #[inline(always)]
    pub(super) fn lanes_mut(&mut self) -> &mut [T] {
        self.0[0].as_mut_slice()
    }

    /// Whether any lane is other than zero.
    #[inline(always)]
    pub(super) fn any(self) -> bool {
        !self.0[0].simd_eq(T::default()).all_true()
    }

    #[inline(always)]
    pub(super) fn sum(self) -> T {
        self.0[0].reduce_sum()
    }

    /// The sums of neighbouring lanes: those of `self`, then those of `other`.
    #[inline(always)]
    pub(super) fn pair_sums(self, other: Self) -> Self {
        let ([a], [b]) = (self.0, other.0);
        Self([a.unzip_low(b) + a.unzip_high(b)])
    }
}

impl<S: Simd, T: Real, const N: usize> Wide<S, T, N> {
    #[inline(always)]
    pub(super) fn join(parts: &[Wide<S, T>; N]) -> Self {
        each!(Self([parts[0].0[0]; N]), |i| parts[i].0[0])
    }

    #[inline(always)]
    pub(super) fn store(self, parts: &mut [Wide<S, T>; N]) {
        for i in 0..N {
            parts[i] = Wide([self.0[i]]);
        }
    }

    /// The same values, for a choice that is stored over one of its own operands. The compiler would make
    /// that a masked store, which takes ten times as long as a whole one on Zen 2 and 3.
    #[inline(always)]
    pub(super) fn unmasked(self) -> Self {
        self + 0.0
    }

    /// `self * factor + addend`, fused where the CPU can.
    #[inline(always)]
    pub(super) fn mul_add(self, factor: Self, addend: Self) -> Self {
        each!(self, |i| self.0[i].mul_add(factor.0[i], addend.0[i]))
    }

    /// A NaN is kept: Arm's minimum and maximum keep any, and x86's keep their second operand.
    #[inline(always)]
    fn clamp(self, limit: f64) -> Self {
        let [low, high] = [self.constant(-limit).0[0], self.constant(limit).0[0]];
        each!(self, |i| low.max(high.min(self.0[i])))
    }

    /// The polynomial with these coefficients, lowest power first.
    #[inline(always)]
    fn polynomial(self, coefficients: &[f64]) -> Self {
        let (&highest, lower) = coefficients.split_last().expect("a polynomial has a coefficient");
        let mut value = self.constant(highest);
        for &coefficient in lower.iter().rev() {
            value = value.mul_add(self, self.constant(coefficient));
        }
        value
    }

    /// `(2^n, e^r - 1)`, where `self = n ln(2) + r`. Arguments are clamped to keep `2^n` normal.
    #[inline(always)]
    fn exp_parts(self) -> (Self, Self) {
        let x = self.clamp((T::EXPONENT_BIAS - 2.0) / LOG2_E);
        // Adding this rounds to an integer, and leaves the biased exponent in the lowest bits.
        let rounder = self.constant(1.5 * (1_u64 << T::MANTISSA_BITS) as f64 + T::EXPONENT_BIAS);
        let rounded = x.mul_add(self.constant(LOG2_E), rounder);
        let n = rounded - rounder;
        let r = n.mul_add(self.constant(-LN_2[1]), n.mul_add(self.constant(-LN_2[0]), x));
        let series = r.polynomial(&INVERSE_FACTORIALS[2..=T::EXP_TERMS]);
        (
            each!(self, |i| SimdFloat::from_bits(rounded.0[i].to_bits() << T::MANTISSA_BITS)),
            series.mul_add(r * r, r),
        )
    }
}

impl<S: Simd, T: Real, const N: usize> Math for Wide<S, T, N> {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self([SimdBase::splat(self.0[0].token(), T::of(value)); N])
    }

    #[inline(always)]
    fn if_positive(self, then: Self, otherwise: Self) -> Self {
        each!(self, |i| self.0[i].simd_gt(T::default()).select(then.0[i], otherwise.0[i]))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        each!(self, |i| self.0[i].abs())
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        each!(self, |i| self.0[i].sqrt())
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
        if T::MANTISSA_BITS == f32::MANTISSA_BITS {
            let x = self.clamp(TANH_LIMIT);
            return x * (x * x).polynomial(&TANH_NUMERATOR) / (x * x).polynomial(&TANH_DENOMINATOR);
        }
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
        series.mul_add(s, self.max(self.constant(0.0)))
    }
}

macro_rules! operators {
    ($($name:ident::$method:ident),*) => {$(
        impl<S: Simd, T: Real, const N: usize> $name for Wide<S, T, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each!(self, |i| self.0[i].$method(other.0[i]))
            }
        }

        impl<S: Simd, T: Real, const N: usize> $name<f64> for Wide<S, T, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }
    )*};
}
operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl<S: Simd, T: Real, const N: usize> Neg for Wide<S, T, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        each!(self, |i| -self.0[i])
    }
}
