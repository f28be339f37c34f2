//! A network's forward pass and its vector-Jacobian product.

use odesweep_ode::Samplewise;
use smallvec::SmallVec;

use super::transposed::Transposed;
use super::{Network, Operation, gate};
use crate::convolution::Filter;
use crate::group_norm::{GroupNorm, Statistics};
use crate::{Activation, Number, Shape, Tensor};

pub(super) enum Kernel<'a> {
    Filter(Box<dyn Filter>),
    Gate,
    GroupNorm(&'a GroupNorm),
    MeanPool,
    Identity,
}

/// All of a network's layers as one kernel.
pub(crate) trait Fused {
    /// Each layer's output.
    fn forward(&self, t: &Samplewise, x: &Tensor) -> Vec<Tensor>;

    /// The input's cotangent, given each layer's input and the cotangent before the last activation.
    fn backward(
        &self,
        t: &Samplewise,
        inputs: &[Tensor],
        cotangent: &Tensor,
        gradient: &mut Tensor,
        time: Option<&mut Number>,
    ) -> Tensor;
}

/// A network with values for its parameters. Binding packs the weights, so do it once for each update.
pub struct Bound<'a> {
    pub(super) stages: Vec<(Kernel<'a>, Activation)>,
    pub(super) parameters: Tensor,
    fused: Option<Box<dyn Fused>>,
}

/// What a forward pass keeps for its derivatives.
pub struct Trace {
    pub(super) t: Samplewise,
    /// The input, then each stage's output.
    pub(super) values: SmallVec<[Tensor; 8]>,
    /// One for each group norm.
    pub(super) statistics: Vec<Statistics>,
    /// Whether the first stage's output was dropped. The input stands in its place.
    is_shrunk: bool,
}

impl Trace {
    /// The network's output.
    pub fn output(&self) -> &Tensor {
        &self.values[self.values.len() - 1]
    }

    pub(crate) fn bytes(&self) -> usize {
        self.values[usize::from(self.is_shrunk)..].iter().map(Tensor::bytes).sum()
    }

    /// Drops the output of a first layer that widens an image. With so few inputs, computing it again
    /// costs little more than fetching it from main memory.
    pub(crate) fn shrink(&mut self) {
        const BEYOND_CACHE: usize = 4 << 20;
        if let [input, first, _, ..] = &mut self.values[..]
            && first.shape().pixels() > 1
            && first.bytes() >= BEYOND_CACHE.max(4 * input.bytes())
        {
            (*first, self.is_shrunk) = (input.clone(), true);
        }
    }
}

/// A forward pass together with its network, for one that runs once in a batch.
pub struct Applied<'a>(Bound<'a>, Trace);

impl Applied<'_> {
    /// The network's output.
    pub fn output(&self) -> &Tensor {
        self.1.output()
    }

    /// [`Bound::backward`].
    pub fn backward(self, cotangent: &Tensor, gradient: &mut Tensor) -> Tensor {
        self.0.backward(self.1, cotangent, gradient)
    }

    /// [`Bound::learn`].
    pub fn learn(self, cotangent: &Tensor, gradient: &mut Tensor) {
        self.0.learn(self.1, cotangent, gradient);
    }
}

impl Network {
    /// [`Network::bind`], then [`Bound::forward`].
    pub fn apply(&self, parameters: &Tensor, x: &Tensor) -> Applied<'_> {
        let bound = self.bind(parameters);
        let trace = bound.forward(x);
        Applied(bound, trace)
    }

    /// The network with the values that it finds in the flat tensor of its [`Layout`](crate::Layout).
    pub fn bind(&self, parameters: &Tensor) -> Bound<'_> {
        let stages = self.stages.iter().map(|stage| {
            let kernel = match &stage.operation {
                Operation::Convolution(conv) => {
                    Kernel::Filter(parameters.engine().primitives().filter(conv, parameters))
                }
                Operation::Transposed(mirror) => {
                    Kernel::Filter(Box::new(Transposed::new(mirror, parameters)))
                }
                Operation::Gate => Kernel::Gate,
                Operation::GroupNorm(norm) => Kernel::GroupNorm(norm),
                Operation::MeanPool => Kernel::MeanPool,
                Operation::Identity => Kernel::Identity,
            };
            (kernel, stage.activation)
        });
        Bound {
            stages: stages.collect(),
            parameters: parameters.clone(),
            fused: self.fuse(parameters),
        }
    }

    fn fuse(&self, parameters: &Tensor) -> Option<Box<dyn Fused>> {
        let dense = self.stages.iter().map_while(|stage| match &stage.operation {
            Operation::Convolution(conv) if conv.is_dense() => Some((&**conv, stage.activation)),
            _ => None,
        });
        let is_all = !self.stages.is_empty() && dense.clone().count() == self.stages.len();
        is_all.then(|| parameters.engine().primitives().fuse(&mut dense.clone(), parameters))?
    }
}

impl Bound<'_> {
    /// Replaces each linear layer, given its place among those.
    pub(crate) fn map_filters(
        self,
        mut map: impl FnMut(usize, Box<dyn Filter>) -> Box<dyn Filter>,
    ) -> Self {
        let mut filters = 0;
        let stages = self.stages.into_iter().map(|stage| match stage {
            (Kernel::Filter(filter), then) => {
                filters += 1;
                (Kernel::Filter(map(filters - 1, filter)), then)
            }
            other => other,
        });
        Self { stages: stages.collect(), fused: None, ..self }
    }

    /// The forward pass of a network that does not read the time.
    pub fn forward(&self, x: &Tensor) -> Trace {
        self.forward_at(&0.0.into(), x)
    }

    /// The forward pass.
    pub fn forward_at(&self, t: &Samplewise, x: &Tensor) -> Trace {
        let mut trace = Trace {
            t: t.clone(),
            values: SmallVec::from_iter([x.clone()]),
            statistics: Vec::new(),
            is_shrunk: false,
        };
        if let Some(fused) = &self.fused {
            trace.values.extend(fused.forward(t, x));
            return trace;
        }
        for (kernel, then) in &self.stages {
            let x = trace.output();
            let y = match kernel {
                Kernel::Filter(filter) => filter.forward(t, x, *then),
                Kernel::GroupNorm(norm) => {
                    let (y, statistics) =
                        x.engine().primitives().group_norm(norm, &self.parameters, x, *then);
                    trace.statistics.push(statistics);
                    y
                }
                Kernel::Gate => then.forward(gate::forward(x)),
                Kernel::MeanPool => then.forward(mean_pool(x)),
                Kernel::Identity => then.forward(x.clone()),
            };
            trace.values.push(y);
        }
        trace
    }

    /// Adds the parameters' gradient to `gradient`, and gives the input's cotangent.
    pub fn backward(&self, trace: Trace, cotangent: &Tensor, gradient: &mut Tensor) -> Tensor {
        self.backward_with(trace, cotangent, Vec::new(), gradient, None)
    }

    /// Adds the parameters' gradient to `gradient`, for a network whose input is data.
    pub fn learn(&self, trace: Trace, cotangent: &Tensor, gradient: &mut Tensor) {
        self.sweep(trace, cotangent, Vec::new(), gradient, None, false);
    }

    /// [`Bound::backward`], with cotangents for the outputs of tangent passes too, and one for the time.
    pub(crate) fn backward_with(
        &self,
        trace: Trace,
        cotangent: &Tensor,
        tangents: Vec<(super::Tangent, Tensor)>,
        gradient: &mut Tensor,
        time: Option<&mut Number>,
    ) -> Tensor {
        self.sweep(trace, cotangent, tangents, gradient, time, true)
    }

    fn sweep(
        &self,
        mut trace: Trace,
        cotangent: &Tensor,
        mut tangents: Vec<(super::Tangent, Tensor)>,
        gradient: &mut Tensor,
        mut time: Option<&mut Number>,
        to_input: bool,
    ) -> Tensor {
        if let (true, [(Kernel::Filter(filter), then), ..]) = (trace.is_shrunk, &self.stages[..]) {
            trace.values[1] = filter.forward(&trace.t, &trace.values[0], *then);
        }
        // At the top of the loop this is the cotangent of the stage's value before its activation.
        let last = self.stages.last().map_or(Activation::Identity, |stage| stage.1);
        let mut cotangent = last.backward(trace.output(), cotangent.clone());
        if let (Some(fused), []) = (&self.fused, &tangents[..]) {
            let inputs = &trace.values[..self.stages.len()];
            return fused.backward(&trace.t, inputs, &cotangent, gradient, time);
        }
        for (index, (kernel, _)) in self.stages.iter().enumerate().rev() {
            let before =
                index.checked_sub(1).map_or(Activation::Identity, |before| self.stages[before].1);
            let mut by_input = None;
            for tangent in &mut tangents {
                self.tangent_backward(
                    index,
                    &trace,
                    tangent,
                    &mut cotangent,
                    &mut by_input,
                    gradient,
                );
            }
            trace.values.pop();
            let x = &trace.values[index];
            cotangent = match kernel {
                Kernel::Filter(filter) => {
                    filter.add_weight_gradient(x, &cotangent, gradient);
                    filter.add_offset_gradient(&trace.t, &cotangent, gradient, time.as_deref_mut());
                    if index == 0 && !to_input {
                        break;
                    }
                    filter.backward(&cotangent, before, x)
                }
                Kernel::GroupNorm(norm) => {
                    let statistics =
                        trace.statistics.pop().expect("each group norm kept its statistics");
                    let primitives = x.engine().primitives();
                    let own = primitives.group_norm_backward(
                        norm,
                        &self.parameters,
                        x,
                        &statistics,
                        &cotangent,
                        gradient,
                    );
                    before.backward(x, by_input.iter().fold(own, |sum, more| sum.plus(more)))
                }
                Kernel::Gate => {
                    let own = gate::backward(x, &cotangent);
                    before.backward(x, by_input.iter().fold(own, |sum, more| sum.plus(more)))
                }
                Kernel::MeanPool => before.backward(x, mean_pool_backward(&cotangent, x.shape())),
                Kernel::Identity => before.backward(x, cotangent),
            };
        }
        cotangent
    }
}

pub(super) fn mean_pool(x: &Tensor) -> Tensor {
    x.reduce(Shape::rows(x.shape().batch, x.shape().channels))
        .scaled(1.0 / x.shape().pixels() as f64)
}

pub(super) fn mean_pool_backward(cotangent: &Tensor, input: Shape) -> Tensor {
    cotangent.scaled(1.0 / input.pixels() as f64).spread(input)
}
