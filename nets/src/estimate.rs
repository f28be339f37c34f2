//! A step's estimate of its error, measured against the tolerance.

use std::ops::Range;

use odesweep_ode::{ErrorNorm, Samplewise, Tolerance};
use smallvec::SmallVec;

use crate::{Math, Number, Tensor, map};

/// One tensor of each term.
#[inline]
pub(crate) fn parts<'a, V>(
    terms: &[(Samplewise, &'a V)],
    part: impl Fn(&'a V) -> &'a Tensor,
) -> SmallVec<[(Samplewise, &'a Tensor); 8]> {
    terms.iter().map(|(weight, term)| (weight.clone(), part(term))).collect()
}

/// The error is the weighted sum of `terms`, and the tolerance is relative to the larger of the `ends`.
#[derive(Clone, Copy)]
pub(crate) struct Estimate<'a> {
    pub(crate) terms: &'a [(Samplewise, &'a Tensor)],
    pub(crate) ends: [&'a Tensor; 2],
    pub(crate) tolerance: Tolerance,
}

#[inline(always)]
pub(crate) fn squared_ratio<M: Math>(error: M, [start, end, rtol, atol]: [M; 4]) -> M {
    let ratio = error / (atol + rtol * start.abs().max(end.abs()));
    ratio * ratio
}

impl Estimate<'_> {
    /// The sum of its squared ratios.
    pub(crate) fn sum(self, over: ErrorNorm) -> Number {
        self.ends[0].engine().primitives().squared_error(self, over)
    }

    /// The largest mean of its squared ratios over a stretch of a flat tensor.
    pub(crate) fn worst(self, ranges: &[Range<usize>]) -> Number {
        self.ends[0].engine().primitives().worst_squared_error(self, ranges)
    }

    pub(crate) fn squared_ratios(self) -> Tensor {
        let Self { terms, ends: [start, end], tolerance: Tolerance { rtol, atol } } = self;
        let error = match terms {
            [(Samplewise::Shared(1.0), only)] => Tensor::clone(only),
            _ => Tensor::combine(terms),
        };
        map!(|error, start, end, rtol, atol| squared_ratio(error, [start, end, rtol, atol]))
    }
}
