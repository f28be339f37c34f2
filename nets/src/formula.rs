//! Elementwise arithmetic, written once for every engine.
//!
//! A formula is generic over [`Math`]. On a CPU that is a SIMD vector, and the whole formula is one
//! pass over memory. On a GPU it is a register of a program, and the formula is one kernel.

use std::ops::{Add, Div, Mul, Neg, Sub};

use odesweep_ode::Samplewise;

use crate::engine::Backend;
use crate::{Shape, Tensor};

/// A value in a formula. NaN passes through every operation, so that a divergence is seen.
pub trait Math:
    Copy
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    /// A constant of the same kind as `self`.
    fn constant(self, value: f64) -> Self;
    /// `then` where `self > 0`, and `otherwise` elsewhere.
    fn if_positive(self, then: Self, otherwise: Self) -> Self;
    /// The absolute value.
    fn abs(self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// `e^x`, for arguments whose result is a normal number.
    fn exp(self) -> Self;
    /// `e^x - 1`.
    fn exp_m1(self) -> Self;
    /// The hyperbolic tangent.
    fn tanh(self) -> Self;
    /// `ln(1 + e^x)`.
    fn softplus(self) -> Self;

    /// `1 - x`.
    #[inline(always)]
    fn complement(self) -> Self {
        self.constant(1.0) - self
    }

    /// `1 / (1 + e^-x)`.
    #[inline(always)]
    fn sigmoid(self) -> Self {
        self.constant(1.0) / ((-self).exp() + 1.0)
    }

    /// The larger value.
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        (other - self).if_positive(other, self)
    }

    /// -1, 0 or 1.
    #[inline(always)]
    fn sign(self) -> Self {
        self.if_positive(self.constant(1.0), (-self).if_positive(self.constant(-1.0), self))
    }
}

impl Math for f64 {
    fn constant(self, value: f64) -> Self {
        value
    }

    fn if_positive(self, then: Self, otherwise: Self) -> Self {
        if self > 0.0 { then } else { otherwise }
    }

    fn abs(self) -> Self {
        self.abs()
    }

    fn sqrt(self) -> Self {
        self.sqrt()
    }

    fn exp(self) -> Self {
        self.exp()
    }

    fn exp_m1(self) -> Self {
        self.exp_m1()
    }

    fn tanh(self) -> Self {
        self.tanh()
    }

    fn softplus(self) -> Self {
        self.max(0.0) + (-self.abs()).exp().ln_1p()
    }
}

/// An input of a formula.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    /// Spread, if it is smaller than the others.
    Tensor(&'a Tensor),
    /// One value for every element.
    Constant(f64),
    /// One value for each sample.
    Samples(&'a [f64]),
}

/// What [`map!`](crate::map) accepts as an input.
pub trait AsOperand {
    /// A view of it.
    fn as_operand(&self) -> Operand<'_>;
}

impl AsOperand for Tensor {
    fn as_operand(&self) -> Operand<'_> {
        Operand::Tensor(self)
    }
}

impl AsOperand for f64 {
    fn as_operand(&self) -> Operand<'_> {
        Operand::Constant(*self)
    }
}

impl AsOperand for Samplewise {
    fn as_operand(&self) -> Operand<'_> {
        match self {
            Self::Shared(value) => Operand::Constant(*value),
            Self::Each(values) => Operand::Samples(values),
        }
    }
}

/// An elementwise function of `I` inputs and `O` outputs. [`map!`](crate::map) writes one.
pub trait Formula<const I: usize, const O: usize>: Sized {
    /// The function. It must be `#[inline(always)]` to be compiled for the CPU's instruction set.
    fn eval<M: Math>(&self, inputs: [M; I]) -> [M; O];

    /// Applies it to operands of which at least one is a tensor. The outputs have the largest shape.
    fn apply(self, operands: [Operand<'_>; I]) -> [Tensor; O] {
        let mut tensors = operands.iter().filter_map(|operand| match operand {
            Operand::Tensor(tensor) => Some(tensor),
            _ => None,
        });
        let first = tensors.next().expect("a formula needs a tensor");
        let shape = tensors.map(|tensor| tensor.shape()).fold(first.shape(), Shape::largest);
        let engine = first.engine();
        match &*engine.0 {
            Backend::Float32(cpu) => cpu.map(engine, shape, &self, &operands),
            Backend::Float64(cpu) => cpu.map(engine, shape, &self, &operands),
            Backend::Gpu(gpu) => gpu.map(engine, shape, &self, &operands),
        }
    }
}

/// Applies a formula, in one pass, to the local variables that its parameters name.
///
/// Each is a [`Tensor`], an `f64` or a `Samplewise`; inside the formula it is a [`Math`] value. A
/// setting that the formula branches on is captured by writing `name as Type,` first. A GPU compiles
/// a kernel for each value of a setting.
///
/// ```text
/// let residual = map!(|x, target, weight| (x - target) * weight);
/// let [sum, gap] = map!(|a, b| -> [_; 2] { [a + b, a - b] });
/// let y = map!(activation as Activation, |x| activation.apply(x));
/// ```
#[macro_export]
macro_rules! map {
    ($($setting:ident as $kind:ty,)* |$($input:ident),+| -> [_; $outputs:literal] $body:block) => {{
        use $crate::AsOperand as _;
        let formula = $crate::formula!($($setting as $kind,)* |$($input),+| -> [_; $outputs] $body);
        $crate::Formula::apply(formula, [$($input.as_operand()),+])
    }};
    ($($setting:ident as $kind:ty,)* |$($input:ident),+| $body:expr) => {{
        let [output] = $crate::map!($($setting as $kind,)* |$($input),+| -> [_; 1] { [$body] });
        output
    }};
}

/// The [`Formula`] that [`map!`](crate::map) applies.
#[macro_export]
macro_rules! formula {
    ($($setting:ident as $kind:ty,)* |$($input:ident),+| -> [_; $outputs:literal] $body:block) => {{
        const INPUTS: usize = [$(stringify!($input)),+].len();
        struct Anonymous {
            $($setting: $kind,)*
        }
        impl $crate::Formula<INPUTS, $outputs> for Anonymous {
            #[inline(always)]
            fn eval<M: $crate::Math>(&self, [$($input),+]: [M; INPUTS]) -> [M; $outputs] {
                let Self { $($setting),* } = *self;
                $body
            }
        }
        Anonymous { $($setting),* }
    }};
}
