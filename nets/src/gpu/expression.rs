//! Formulas, recorded as programs for the kernels.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use odesweep_gpu::{Binary, Program, Register, Unary};

use crate::Math;

/// A value of a program that is being recorded.
#[derive(Clone, Copy)]
pub(super) struct Expression<'a> {
    program: &'a RefCell<Program>,
    register: Register,
}

/// The program that `formula` computes from this many inputs.
pub(super) fn record<const O: usize>(
    inputs: usize,
    formula: impl for<'a> FnOnce(&[Expression<'a>]) -> [Expression<'a>; O],
) -> Program {
    let program = RefCell::new(Program::default());
    let input =
        |index| Expression { program: &program, register: program.borrow_mut().input(index) };
    let outputs = formula(&(0..inputs).map(input).collect::<Vec<_>>()).map(|y| y.register);
    let mut program = program.into_inner();
    program.outputs = outputs.into();
    program
}

impl Expression<'_> {
    fn then(self, step: impl FnOnce(&mut Program) -> Register) -> Self {
        Self { register: step(&mut self.program.borrow_mut()), ..self }
    }

    fn unary(self, function: Unary) -> Self {
        self.then(|program| program.unary(function, self.register))
    }
}

impl Math for Expression<'_> {
    fn constant(self, value: f64) -> Self {
        self.then(|program| program.constant(value as f32))
    }

    fn if_positive(self, then: Self, otherwise: Self) -> Self {
        self.then(|program| program.if_positive(self.register, then.register, otherwise.register))
    }

    fn abs(self) -> Self {
        self.unary(Unary::Abs)
    }

    fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }

    fn exp(self) -> Self {
        self.unary(Unary::Exp)
    }

    /// CubeCL has no `expm1`, and this identity does not cancel near 0.
    fn exp_m1(self) -> Self {
        (self * 0.5).tanh() * (self.exp() + 1.0)
    }

    fn tanh(self) -> Self {
        self.unary(Unary::Tanh)
    }

    fn softplus(self) -> Self {
        self.max(self.constant(0.0)) + (-self.abs()).exp().unary(Unary::Log1p)
    }
}

macro_rules! operators {
    ($($name:ident::$method:ident),*) => {$(
        impl $name for Expression<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.then(|program| program.binary(Binary::$name, self.register, other.register))
            }
        }

        impl $name<f64> for Expression<'_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }
    )*};
}
operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl Neg for Expression<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}
