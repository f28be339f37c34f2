//! Group normalisation and its first two derivatives, in general tensor operations.
//!
//! With `x̂ = (x - mean) r` and `r = 1 / sqrt(variance + ε)` over each group of each sample, the
//! Jacobian of `x̂` is the symmetric projection `P v = r (v - mean(v) - x̂ mean(x̂ v))`.
//! The CPU replaces `forward` and `backward` with fused kernels.

use std::ops::Range;

use crate::{Activation, Shape, Tensor, map};

pub(crate) const EPSILON: f64 = 1e-5;

/// A group norm's size, and the place of its parameters.
pub(crate) struct GroupNorm {
    pub(crate) groups: usize,
    pub(crate) scale: Range<usize>,
    pub(crate) shift: Range<usize>,
}

/// Each `[batch, groups]`.
#[derive(Clone)]
pub(crate) struct Statistics {
    pub(crate) mean: Tensor,
    pub(crate) inverse_deviation: Tensor,
}

impl GroupNorm {
    pub(crate) fn forward(
        &self,
        parameters: &Tensor,
        x: &Tensor,
        then: Activation,
    ) -> (Tensor, Statistics) {
        let mean = self.mean(x);
        let centred = map!(|x, mean| x - mean);
        let variance = self.mean_product(&centred, &centred);
        let r = map!(|variance| variance.constant(1.0) / (variance + EPSILON).sqrt());
        let (scale, shift) =
            (parameters.read_row(self.scale.clone()), parameters.read_row(self.shift.clone()));
        let y = then.forward(map!(|centred, r, scale, shift| centred * r * scale + shift));
        (y, Statistics { mean, inverse_deviation: r })
    }

    pub(crate) fn backward(
        &self,
        parameters: &Tensor,
        x: &Tensor,
        statistics: &Statistics,
        cotangent: &Tensor,
        gradient: &mut Tensor,
    ) -> Tensor {
        let normal = statistics.normalise(x);
        gradient.add_row(self.scale.clone(), &cotangent.times(&normal));
        gradient.add_row(self.shift.clone(), cotangent);
        self.project(&normal, statistics, &self.scaled(parameters, cotangent))
    }

    /// The output's tangent, given the input's.
    pub(crate) fn tangent(
        &self,
        parameters: &Tensor,
        x: &Tensor,
        statistics: &Statistics,
        tangent: &Tensor,
    ) -> Tensor {
        self.scaled(parameters, &self.project(&statistics.normalise(x), statistics, tangent))
    }

    /// The cotangents of `x` and of `tangent`, given that of [`GroupNorm::tangent`]'s result.
    pub(crate) fn tangent_backward(
        &self,
        parameters: &Tensor,
        x: &Tensor,
        statistics: &Statistics,
        tangent: &Tensor,
        cotangent: &Tensor,
        gradient: &mut Tensor,
    ) -> (Tensor, Tensor) {
        let (normal, r) = (statistics.normalise(x), &statistics.inverse_deviation);
        let (v, w) = (tangent, self.scaled(parameters, cotangent));
        let [pv, pw] = [v, &w].map(|value| self.project(&normal, statistics, value));
        gradient.add_row(self.scale.clone(), &cotangent.times(&pv));
        let [w_pv, xv, xw] =
            [(&w, &pv), (&normal, v), (&normal, &w)].map(|(a, b)| self.mean_product(a, b));
        (map!(|normal, r, pv, pw, w_pv, xv, xw| -r * (normal * w_pv + xv * pw + xw * pv)), pw)
    }

    fn project(&self, normal: &Tensor, statistics: &Statistics, v: &Tensor) -> Tensor {
        let (mean, along, r) =
            (self.mean(v), self.mean_product(normal, v), &statistics.inverse_deviation);
        map!(|v, mean, normal, along, r| r * (v - mean - normal * along))
    }

    fn scaled(&self, parameters: &Tensor, v: &Tensor) -> Tensor {
        v.times(&parameters.read_row(self.scale.clone()))
    }

    fn mean(&self, x: &Tensor) -> Tensor {
        x.reduce(Shape::rows(x.shape().batch, self.groups))
            .scaled(self.groups as f64 / x.shape().features() as f64)
    }

    fn mean_product(&self, a: &Tensor, b: &Tensor) -> Tensor {
        self.mean(&a.times(b))
    }
}

impl Statistics {
    fn normalise(&self, x: &Tensor) -> Tensor {
        let Self { mean, inverse_deviation } = self;
        map!(|x, mean, inverse_deviation| (x - mean) * inverse_deviation)
    }
}
