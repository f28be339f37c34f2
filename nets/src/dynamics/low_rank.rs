//! A network whose dense layers differ from sample to sample by a term of low rank.
//!
//! A layer computes `W [x, t] + b + (x U) V + c`. The rank runs along the pixels of `U` and `V`, so
//! both products are a spread and a sum, and no sample's full matrix is ever formed.

use std::cell::RefCell;
use std::rc::Rc;

use odesweep_ode::Samplewise;

use super::{Function, Gradient, Kept, LayerFunction, Outputs};
use crate::convolution::Filter;
use crate::{Activation, Number, Shape, Tensor, map};

/// A [`LayerFunction`] with weights for each sample. Their gradient is [`Gradient::per_sample`].
pub struct LowRankFunction<'a> {
    layers: LayerFunction<'a>,
    weights: Vec<Tensor>,
    /// The layers know only the flat gradient, so the other is lent to them here for each pull-back.
    lent: Rc<RefCell<Vec<Tensor>>>,
}

impl<'a> LowRankFunction<'a> {
    /// `weights` holds three tensors for each dense layer in turn: `U` as `[batch, inputs, 1, rank]`,
    /// `V` as `[batch, outputs, 1, rank]` and `c` as `[batch, outputs]`.
    pub fn new(mut layers: LayerFunction<'a>, weights: Vec<Tensor>) -> Self {
        let lent = Rc::<RefCell<_>>::default();
        layers.network = layers.network.map_filters(|layer, shared| {
            let [u, v, c] = [0, 1, 2].map(|part| weights[3 * layer + part].clone());
            Box::new(LowRank { shared, u, v, c, first: 3 * layer, lent: lent.clone() })
        });
        Self { layers, weights, lent }
    }
}

impl Function for LowRankFunction<'_> {
    fn apply(&self, t: &Samplewise, x: &Tensor) -> (Outputs, Kept) {
        self.layers.apply(t, x)
    }

    fn pull_back(
        &self,
        kept: Kept,
        cotangents: Outputs,
        gradient: &mut Gradient,
        time: Option<&mut Number>,
    ) -> Tensor {
        self.lent.replace(std::mem::take(&mut gradient.per_sample));
        let by_x = self.layers.pull_back(kept, cotangents, gradient, time);
        gradient.per_sample = self.lent.take();
        by_x
    }

    fn per_sample(&self) -> &[Tensor] {
        &self.weights
    }
}

struct LowRank {
    shared: Box<dyn Filter>,
    u: Tensor,
    v: Tensor,
    c: Tensor,
    /// Where the gradients of `u`, `v` and `c` start in `lent`.
    first: usize,
    lent: Rc<RefCell<Vec<Tensor>>>,
}

/// `[batch, 1, 1, rank]`: the product of `x` with each column of a factor.
fn project(x: &Tensor, factor: &Tensor) -> Tensor {
    factor.times(x).reduce(factor.shape().with_channels(1))
}

/// `x`, projected on one factor's columns and expanded in the other's.
fn through(x: &Tensor, from: &Tensor, to: &Tensor) -> Tensor {
    to.times(&project(x, from)).reduce(Shape::rows(to.shape().batch, to.shape().channels))
}

impl Filter for LowRank {
    fn forward(&self, t: &Samplewise, x: &Tensor, then: Activation) -> Tensor {
        let shared = self.shared.forward(t, x, Activation::Identity);
        let (own, c) = (through(x, &self.u, &self.v), &self.c);
        map!(then as Activation, |shared, own, c| then.apply(shared + own + c))
    }

    fn tangent(&self, x: &Tensor, then: Activation, y: &Tensor) -> Tensor {
        self.shared.tangent(x, then, y).plus(&then.backward(y, through(x, &self.u, &self.v)))
    }

    fn backward(&self, cotangent: &Tensor, before: Activation, x: &Tensor) -> Tensor {
        let own = before.backward(x, through(cotangent, &self.v, &self.u));
        self.shared.backward(cotangent, before, x).plus(&own)
    }

    fn add_weight_gradient(&self, x: &Tensor, cotangent: &Tensor, gradient: &mut Tensor) {
        self.shared.add_weight_gradient(x, cotangent, gradient);
        let outer_products = [(x, project(cotangent, &self.v)), (cotangent, project(x, &self.u))];
        for (sum, (column, row)) in
            self.lent.borrow_mut()[self.first..].iter_mut().zip(outer_products)
        {
            *sum = map!(|sum, column, row| sum + column * row);
        }
    }

    fn add_offset_gradient(
        &self,
        t: &Samplewise,
        cotangent: &Tensor,
        gradient: &mut Tensor,
        time: Option<&mut Number>,
    ) {
        self.shared.add_offset_gradient(t, cotangent, gradient, time);
        let by_c = &mut self.lent.borrow_mut()[self.first + 2];
        *by_c = by_c.plus(cotangent);
    }
}
