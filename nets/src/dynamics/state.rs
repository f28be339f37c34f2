//! The state of a neural ODE, and the gradient of its parameters, as vectors for the solver.

use std::ops::Range;
use std::rc::Rc;

use odesweep_ode::{ErrorNorm, Number as _, Samplewise, Tolerance, Vector};

use crate::estimate::{Estimate, parts};
use crate::{Number, Tensor, map};

/// A state, its slope or its cotangent. Within one solve all have the same parts.
#[derive(Clone)]
pub struct State {
    /// What the network reads.
    pub position: Tensor,
    /// The other half of a second-order model's state.
    pub momentum: Option<Tensor>,
    /// `[batch]`: the change of a flow's log-density.
    pub log_density: Option<Tensor>,
    /// `[batch]`: the integral of the penalties. Its error is not controlled.
    pub penalty: Option<Tensor>,
    /// Whether the log-density's error must meet the tolerance alone, as when torchdiffeq is given a
    /// tuple. Otherwise it is one more element of the state.
    pub density_stands_alone: bool,
}

const PARTS: usize = 4;

impl State {
    /// A state of one part.
    pub fn new(position: Tensor) -> Self {
        Self {
            position,
            momentum: None,
            log_density: None,
            penalty: None,
            density_stands_alone: false,
        }
    }

    /// A state with the same parts, all zero.
    pub fn zeros_like(&self) -> Self {
        self.build(|_, part| part.zeros_like())
    }

    /// The momentum of a state that has one.
    pub(super) fn velocity(&self) -> &Tensor {
        self.part(1)
    }

    fn parts(&self) -> [Option<&Tensor>; PARTS] {
        [
            Some(&self.position),
            self.momentum.as_ref(),
            self.log_density.as_ref(),
            self.penalty.as_ref(),
        ]
    }

    fn part(&self, index: usize) -> &Tensor {
        self.parts()[index].expect("the states of a solve have the same parts")
    }

    /// A state with the same parts, made from each part's index and value.
    fn build(&self, mut make: impl FnMut(usize, &Tensor) -> Tensor) -> Self {
        Self {
            position: make(0, &self.position),
            momentum: self.momentum.as_ref().map(|part| make(1, part)),
            log_density: self.log_density.as_ref().map(|part| make(2, part)),
            penalty: self.penalty.as_ref().map(|part| make(3, part)),
            density_stands_alone: self.density_stands_alone,
        }
    }

    /// The sets of parts whose errors are pooled into one root mean square.
    fn members(&self) -> &'static [Range<usize>] {
        const POOLED: &[Range<usize>] = std::slice::from_ref(&(0..3));
        if self.density_stands_alone { &[0..2, 2..3] } else { POOLED }
    }

    /// A member's norm, and the number of elements that it is over.
    fn member_norm(
        member: &Range<usize>,
        terms: &[(Samplewise, &Self)],
        ends: [&Self; 2],
        tolerance: Tolerance,
        over: ErrorNorm,
    ) -> (Number, f64) {
        let (mut sum, mut count) = (Number::from(0.0), 0);
        for index in member.clone().filter(|&index| ends[0].parts()[index].is_some()) {
            let (terms, ends) = (parts(terms, |y| y.part(index)), ends.map(|y| y.part(index)));
            sum += Estimate { terms: &terms, ends, tolerance }.sum(over);
            let shape = ends[0].shape();
            count += if over == ErrorNorm::Batch { shape.size() } else { shape.features() };
        }
        (sum.root_mean(count.max(1)), count as f64)
    }
}

impl Vector for State {
    type Number = Number;

    fn combine(terms: &[(Samplewise, &Self)]) -> Self {
        terms[0].1.build(|index, _| Tensor::combine(&parts(terms, |y| y.part(index))))
    }

    fn norm(
        terms: &[(Samplewise, &Self)],
        ends: [&Self; 2],
        tolerance: Tolerance,
        over: ErrorNorm,
    ) -> Number {
        let members = ends[0].members().iter();
        let norms = members.map(|member| Self::member_norm(member, terms, ends, tolerance, over).0);
        norms.fold(0.0.into(), |largest, norm| largest.max(&norm))
    }

    fn has_diverged(&self) -> bool {
        self.parts().into_iter().flatten().any(Tensor::has_diverged)
    }
}

impl odesweep_ode::State for State {
    fn dot(&self, other: &Self) -> f64 {
        self.parts()
            .into_iter()
            .flatten()
            .zip(other.parts().into_iter().flatten())
            .map(|(a, b)| a.dot(b))
            .sum()
    }

    fn norm_gradients(&self, start: &Self, end: &Self, tolerance: Tolerance) -> [Self; 3] {
        let Tolerance { rtol, atol } = tolerance;
        let norms = self.members().iter().map(|member| {
            let (terms, over) = ([(1.0.into(), self)], ErrorNorm::Batch);
            let (norm, count) = Self::member_norm(member, &terms, [start, end], tolerance, over);
            (member, norm.read().get(0), count)
        });
        let largest = norms.max_by(|a, b| a.1.total_cmp(&b.1));
        let (member, norm, count) = largest.expect("a state has a member");
        let share = 1.0 / (norm * count);
        let of_part = |index: usize| {
            let (error, start, end) = (self.part(index), start.part(index), end.part(index));
            map!(|error, start, end, rtol, atol, share| -> [_; 3] {
                let (scale, zero) = (atol + rtol * start.abs().max(end.abs()), error.constant(0.0));
                let by_error = error / scale * share / scale;
                let (by_size, lead) = (-by_error * error / scale * rtol, start.abs() - end.abs());
                [
                    by_error,
                    lead.if_positive(by_size * start.sign(), zero),
                    lead.if_positive(zero, by_size * end.sign()),
                ]
            })
        };
        let gradients: [_; PARTS] = std::array::from_fn(|index| {
            (member.contains(&index) && self.parts()[index].is_some()).then(|| of_part(index))
        });
        [0, 1, 2].map(|operand| {
            self.build(|index, part| {
                gradients[index]
                    .as_ref()
                    .map_or_else(|| part.zeros_like(), |all| all[operand].clone())
            })
        })
    }
}

/// A gradient by a field's flat parameters. Each parameter must meet the adjoint's tolerance alone.
#[derive(Clone)]
pub struct Gradient {
    /// In the order of the field's [`Layout`](crate::Layout).
    pub values: Tensor,
    /// By each of [`Function::per_sample`](crate::Function::per_sample).
    pub per_sample: Vec<Tensor>,
    pub(super) members: Rc<[Range<usize>]>,
}

impl Vector for Gradient {
    type Number = Number;

    fn combine(terms: &[(Samplewise, &Self)]) -> Self {
        let first = terms[0].1;
        let own = |i: usize| Tensor::combine(&parts(terms, |gradient| &gradient.per_sample[i]));
        Self {
            values: Tensor::combine(&parts(terms, |gradient| &gradient.values)),
            per_sample: (0..first.per_sample.len()).map(own).collect(),
            members: first.members.clone(),
        }
    }

    fn norm(
        terms: &[(Samplewise, &Self)],
        ends: [&Self; 2],
        tolerance: Tolerance,
        _: ErrorNorm,
    ) -> Number {
        let values = parts(terms, |gradient| &gradient.values);
        let shared = Estimate { terms: &values, ends: ends.map(|end| &end.values), tolerance };
        let own = (0..ends[0].per_sample.len()).map(|i| {
            let terms = parts(terms, |gradient| &gradient.per_sample[i]);
            let ends = ends.map(|end| &end.per_sample[i]);
            let sum = Estimate { terms: &terms, ends, tolerance }.sum(ErrorNorm::Batch);
            sum.root_mean(ends[0].shape().size())
        });
        own.fold(shared.worst(&ends[0].members).root_mean(1), |largest, norm| largest.max(&norm))
    }

    fn has_diverged(&self) -> bool {
        self.values.has_diverged() || self.per_sample.iter().any(Tensor::has_diverged)
    }
}
