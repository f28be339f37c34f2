//! Sums and norms that stay on a GPU until the solver reads them.

use std::ops::AddAssign;

use odesweep_ode::{ErrorNorm, Samplewise, Tolerance, Vector};
use smallvec::SmallVec;

use crate::estimate::Estimate;
use crate::{AsOperand, Formula, Operand, Shape, Tensor, formula};

/// A number, or one for each sample.
#[derive(Clone)]
pub enum Number {
    /// On the host.
    Known(Samplewise),
    /// A flat tensor on a GPU.
    Pending(Tensor),
}

impl Number {
    /// The root of its share of `count`.
    pub(crate) fn root_mean(&self, count: usize) -> Self {
        let root_mean = formula!(|sum, count| -> [_; 1] { [(sum / count).sqrt()] });
        self.with(&(count as f64).into(), root_mean)
    }

    #[inline]
    fn with(&self, other: &Self, formula: impl Formula<2, 1>) -> Self {
        if let (Self::Known(a), Self::Known(b)) = (self, other) {
            return Self::Known(a.zip(b, |a, b| formula.eval([a, b])[0]));
        }
        let [result] = formula.apply([self.as_operand(), other.as_operand()]);
        Self::Pending(result)
    }

    fn is_zero(&self) -> bool {
        matches!(self, Self::Known(Samplewise::Shared(0.0)))
    }

    fn known(&self) -> Option<&Samplewise> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }

    /// The terms' values, if all are known.
    fn known_terms<'a>(
        terms: &[(Samplewise, &'a Self)],
    ) -> Option<SmallVec<[(Samplewise, &'a Samplewise); 8]>> {
        terms.iter().map(|(weight, term)| Some((weight.clone(), term.known()?))).collect()
    }

    /// Shared numbers as tensors, on the engine of one of them that is pending.
    fn on_device<'a>(numbers: impl Iterator<Item = &'a Self> + Clone) -> Vec<Tensor> {
        let pending = numbers.clone().find_map(|number| match number {
            Self::Known(_) => None,
            Self::Pending(tensor) => Some(tensor),
        });
        let engine = pending.expect("one is pending").engine();
        let tensor = |number: &Self| match number {
            Self::Known(value) => engine.tensor(Shape::flat(1), value.values()),
            Self::Pending(tensor) => tensor.clone(),
        };
        numbers.map(tensor).collect()
    }
}

fn weighted<'a>(
    terms: &[(Samplewise, &Number)],
    tensors: &'a [Tensor],
) -> Vec<(Samplewise, &'a Tensor)> {
    terms.iter().map(|(weight, _)| weight.clone()).zip(tensors).collect()
}

impl odesweep_ode::Number for Number {
    fn max(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => Self::Known(a.max(b)),
            (zero, number) | (number, zero) if zero.is_zero() => number.clone(),
            // A comparison would drop NaN.
            _ => self.with(other, formula!(|a, b| -> [_; 1] { [(a + b + (a - b).abs()) * 0.5] })),
        }
    }

    fn read(&self) -> Samplewise {
        match self {
            Self::Known(value) => value.clone(),
            Self::Pending(tensor) => match &tensor.to_vec()[..] {
                &[shared] => shared.into(),
                each => Samplewise::Each(each.into()),
            },
        }
    }
}

impl Vector for Number {
    type Number = Self;

    fn combine(terms: &[(Samplewise, &Self)]) -> Self {
        if let Some(known) = Self::known_terms(terms) {
            return Samplewise::combine(&known).into();
        }
        let tensors = Self::on_device(terms.iter().map(|&(_, term)| term));
        Self::Pending(Tensor::combine(&weighted(terms, &tensors)))
    }

    fn norm(
        terms: &[(Samplewise, &Self)],
        ends: [&Self; 2],
        tolerance: Tolerance,
        over: ErrorNorm,
    ) -> Self {
        if let (Some(known), [Some(start), Some(end)]) =
            (Self::known_terms(terms), ends.map(Self::known))
        {
            return Samplewise::norm(&known, [start, end], tolerance, over).into();
        }
        let tensors = Self::on_device(ends.into_iter().chain(terms.iter().map(|&(_, term)| term)));
        let (terms, ends) = (&weighted(terms, &tensors[2..]), [&tensors[0], &tensors[1]]);
        Estimate { terms, ends, tolerance }.sum(over).root_mean(1)
    }

    fn has_diverged(&self) -> bool {
        self.known().is_some_and(Samplewise::has_diverged)
    }
}

impl AddAssign for Number {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = match self.is_zero() {
            true => other,
            false => self.with(&other, formula!(|a, b| -> [_; 1] { [a + b] })),
        };
    }
}

impl AsOperand for Number {
    fn as_operand(&self) -> Operand<'_> {
        match self {
            Self::Known(value) => value.as_operand(),
            Self::Pending(tensor) => tensor.as_operand(),
        }
    }
}

impl From<Samplewise> for Number {
    #[inline]
    fn from(value: Samplewise) -> Self {
        Self::Known(value)
    }
}

impl From<f64> for Number {
    #[inline]
    fn from(value: f64) -> Self {
        Self::Known(value.into())
    }
}
