//! Formulas on burn tensors, one operation at a time.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Burn, Values};
use crate::{Engine, Formula, Math, Operand, Shape, Tensor};

/// A handle to one of a formula's tensors. Formulas need values that are `Copy`, which tensors are not.
#[derive(Clone, Copy)]
struct Expression<'a> {
    tensors: &'a RefCell<Vec<Values>>,
    index: usize,
}

impl Burn {
    pub(crate) fn map<const I: usize, const O: usize>(
        &self,
        engine: &Engine,
        shape: Shape,
        formula: &impl Formula<I, O>,
        operands: &[Operand<'_>; I],
    ) -> [Tensor; O] {
        let tensors = RefCell::new(self.inputs(shape, operands));
        let inputs = std::array::from_fn(|index| Expression { tensors: &tensors, index });
        formula.eval(inputs).map(|output| Tensor::from_burn(engine, output.get()))
    }

    fn inputs(&self, shape: Shape, operands: &[Operand<'_>]) -> Vec<Values> {
        let input = |operand: &Operand<'_>| match *operand {
            Operand::Tensor(tensor) => tensor.spread(shape).values(),
            Operand::Constant(value) => {
                Values::full([1; 4], value, self.options()).expand(shape.dims())
            }
            Operand::Samples(values) => self.per_sample(values).expand(shape.dims()),
        };
        operands.iter().map(input).collect()
    }
}

impl Expression<'_> {
    fn get(self) -> Values {
        self.tensors.borrow()[self.index].clone()
    }

    fn then(self, operation: impl FnOnce(Values) -> Values) -> Self {
        let result = operation(self.get());
        let mut tensors = self.tensors.borrow_mut();
        tensors.push(result);
        Self { index: tensors.len() - 1, ..self }
    }
}

impl Math for Expression<'_> {
    fn constant(self, value: f64) -> Self {
        self.then(|x| x.full_like(value))
    }

    fn if_positive(self, then: Self, otherwise: Self) -> Self {
        self.then(|x| otherwise.get().mask_where(x.greater_elem(0.0), then.get()))
    }

    fn abs(self) -> Self {
        self.then(Values::abs)
    }

    fn sqrt(self) -> Self {
        self.then(Values::sqrt)
    }

    fn exp(self) -> Self {
        self.then(Values::exp)
    }

    fn exp_m1(self) -> Self {
        self.exp() + -1.0
    }

    fn tanh(self) -> Self {
        self.then(Values::tanh)
    }

    fn softplus(self) -> Self {
        self.max(self.constant(0.0)) + (-self.abs()).exp().then(Values::log1p)
    }
}

macro_rules! operators {
    ($($name:ident::$method:ident),*) => {$(
        impl $name for Expression<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.then(|x| $name::$method(x, other.get()))
            }
        }

        impl $name<f64> for Expression<'_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.then(|x| $name::$method(x, other))
            }
        }
    )*};
}
operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl Neg for Expression<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.then(Values::neg)
    }
}
