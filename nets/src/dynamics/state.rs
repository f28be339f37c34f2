//! The state of a neural ODE, and the gradient of its parameters, as vectors for the solver.

use std::ops::Range;
use std::rc::Rc;

use odesweep_ode::{ErrorNorm, Samplewise, Tolerance, Vector};
use smallvec::SmallVec;

use crate::{Tensor, map};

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
        &self,
        member: &Range<usize>,
        ends: [&Self; 2],
        tolerance: Tolerance,
        over: ErrorNorm,
    ) -> (Samplewise, f64) {
        let (mut sum, mut count) = (Samplewise::from(0.0), 0);
        for index in member.clone().filter(|&index| self.parts()[index].is_some()) {
            let squares = squared_ratios(
                self.part(index),
                ends[0].part(index),
                ends[1].part(index),
                tolerance,
            );
            let (own, size) = match over {
                ErrorNorm::Batch => (squares.sum().into(), squares.shape().size()),
                ErrorNorm::PerSample => (
                    Samplewise::Each(squares.sum_per_sample().to_vec().into()),
                    squares.shape().features(),
                ),
            };
            (sum, count) = (sum.zip(&own, |a, b| a + b), count + size);
        }
        (sum.map(|sum| (sum / count.max(1) as f64).sqrt()), count as f64)
    }
}

fn squared_ratios(
    error: &Tensor,
    start: &Tensor,
    end: &Tensor,
    Tolerance { rtol, atol }: Tolerance,
) -> Tensor {
    map!(|error, start, end, rtol, atol| {
        let ratio = error / (atol + rtol * start.abs().max(end.abs()));
        ratio * ratio
    })
}

impl Vector for State {
    fn combine(terms: &[(Samplewise, &Self)]) -> Self {
        terms[0].1.build(|index, _| {
            Tensor::combine(
                &terms
                    .iter()
                    .map(|(weight, y)| (weight.clone(), y.part(index)))
                    .collect::<SmallVec<[_; 8]>>(),
            )
        })
    }

    fn norm(&self, start: &Self, end: &Self, tolerance: Tolerance, over: ErrorNorm) -> Samplewise {
        let norms = self
            .members()
            .iter()
            .map(|member| self.member_norm(member, [start, end], tolerance, over).0);
        norms.fold(0.0.into(), |largest, norm| largest.max(&norm))
    }

    fn is_finite(&self) -> bool {
        self.parts().into_iter().flatten().all(Tensor::is_finite)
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
            (member, self.member_norm(member, [start, end], tolerance, ErrorNorm::Batch))
        });
        let largest = norms.max_by(|a, b| a.1.0.get(0).total_cmp(&b.1.0.get(0)));
        let (member, (norm, count)) = largest.expect("a state has a member");
        let share = 1.0 / (norm.get(0) * count);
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
    fn combine(terms: &[(Samplewise, &Self)]) -> Self {
        let sum = |part: &dyn Fn(&Self) -> &Tensor| {
            let parts = terms.iter().map(|(weight, gradient)| (weight.clone(), part(gradient)));
            Tensor::combine(&parts.collect::<SmallVec<[_; 8]>>())
        };
        let first = terms[0].1;
        Self {
            values: sum(&|gradient| &gradient.values),
            per_sample: (0..first.per_sample.len())
                .map(|i| sum(&|gradient| &gradient.per_sample[i]))
                .collect(),
            members: first.members.clone(),
        }
    }

    fn norm(&self, start: &Self, end: &Self, tolerance: Tolerance, _: ErrorNorm) -> Samplewise {
        let squares = squared_ratios(&self.values, &start.values, &end.values, tolerance);
        let sums = squares.engine().primitives().sum_ranges(&squares, &self.members);
        let shared = sums.iter().zip(&*self.members).map(|(sum, member)| sum / member.len() as f64);
        let own = self.per_sample.iter().enumerate().map(|(i, error)| {
            let squares =
                squared_ratios(error, &start.per_sample[i], &end.per_sample[i], tolerance);
            squares.sum() / squares.shape().size() as f64
        });
        shared.chain(own).fold(0.0.into(), |largest, mean| largest.max(&mean.sqrt().into()))
    }

    fn is_finite(&self) -> bool {
        self.values.is_finite() && self.per_sample.iter().all(Tensor::is_finite)
    }
}
