//! Dense layers and convolutions on burn tensors.
//!
//! Both go through `conv2d`. Without burn's `autotune` feature that is a direct float32 kernel on
//! CUDA, whereas `matmul` rounds to TF32 on tensor cores, which is coarser than a solver's tolerance.

use std::rc::Rc;

use burn::Dispatch;
use burn::tensor::TensorPrimitive;
use burn::tensor::module::conv2d;
use burn::tensor::ops::{ConvOptions, FloatTensor, ModuleOps};
use odesweep_ode::Samplewise;

use super::{Burn, Values};
use crate::convolution::{Convolution, Filter};
use crate::{Activation, Tensor};

type Primitive = FloatTensor<Dispatch>;

pub(super) struct BurnFilter {
    burn: Burn,
    conv: Rc<Convolution>,
    weight: Values,
    /// `[1, channels, 1, 1]`.
    bias: Values,
    time: Option<TimeChannel>,
}

struct TimeChannel {
    weight: Values,
    /// One image of ones, and its convolution with `weight`.
    ones: Values,
    plane: Values,
}

fn options(conv: &Convolution) -> ConvOptions<2> {
    ConvOptions::new([conv.stride; 2], [conv.padding; 2], [1; 2], 1)
}

impl BurnFilter {
    pub(super) fn new(burn: Burn, conv: Rc<Convolution>, parameters: &Tensor) -> Self {
        let (inputs, outputs) = (conv.input.channels, conv.output.channels);
        let all = parameters.values().slice(conv.weight.clone()).reshape([
            outputs,
            conv.depth(),
            conv.window[0],
            conv.window[1],
        ]);
        let time = conv.timed.then(|| {
            let weight = all.clone().narrow(1, inputs, 1);
            let ones = Values::ones(conv.input.with_channels(1).dims(), burn.options());
            TimeChannel {
                plane: conv2d(ones.clone(), weight.clone(), None, options(&conv)),
                weight,
                ones,
            }
        });
        let bias = parameters.read_row(conv.bias.clone()).values();
        Self { burn, weight: all.narrow(1, 0, inputs), bias, time, conv }
    }

    fn product(&self, x: &Tensor) -> Values {
        conv2d(x.values(), self.weight.clone(), None, options(&self.conv))
    }

    /// Calls one of burn's derivatives of `conv2d`, which only its backends expose.
    fn derivative(
        &self,
        by: fn(Primitive, Primitive, Primitive, ConvOptions<2>) -> Primitive,
        x_weight_cotangent: [Values; 3],
    ) -> Values {
        let [x, weight, cotangent] =
            x_weight_cotangent.map(|values| values.into_primitive().tensor());
        Values::from_primitive(TensorPrimitive::Float(by(
            x,
            weight,
            cotangent,
            options(&self.conv),
        )))
    }
}

impl Filter for BurnFilter {
    fn forward(&self, t: &Samplewise, x: &Tensor, then: Activation) -> Tensor {
        let offset = match (&self.time, t) {
            (None, _) => self.bias.clone(),
            (Some(time), Samplewise::Shared(t)) => time.plane.clone() * *t + self.bias.clone(),
            (Some(time), Samplewise::Each(t)) => {
                time.plane.clone() * self.burn.per_sample(t) + self.bias.clone()
            }
        };
        then.forward(Tensor::from_burn(x.engine(), self.product(x) + offset))
    }

    fn tangent(&self, x: &Tensor, then: Activation, y: &Tensor) -> Tensor {
        then.backward(y, Tensor::from_burn(x.engine(), self.product(x)))
    }

    fn backward(&self, cotangent: &Tensor, before: Activation, x: &Tensor) -> Tensor {
        let by_x = self.derivative(
            Dispatch::conv2d_x_backward,
            [x.values(), self.weight.clone(), cotangent.values()],
        );
        before.backward(x, Tensor::from_burn(x.engine(), by_x))
    }

    fn add_weight_gradient(&self, x: &Tensor, cotangent: &Tensor, gradient: &mut Tensor) {
        let own = self.derivative(
            Dispatch::conv2d_weight_backward,
            [x.values(), self.weight.clone(), cotangent.values()],
        );
        let all = match &self.time {
            Some(time) => Values::cat(vec![own, time.weight.zeros_like()], 1),
            None => own,
        };
        gradient.add_flat(self.conv.weight.start, all);
    }

    fn add_offset_gradient(
        &self,
        t: &Samplewise,
        cotangent: &Tensor,
        gradient: &mut Tensor,
        time: Option<&mut f64>,
    ) {
        gradient.add_row(self.conv.bias.clone(), cotangent);
        let Some(channel) = &self.time else { return };
        let timed = cotangent.scaled(t.clone()).reduce(self.conv.output).values();
        let own = self.derivative(
            Dispatch::conv2d_weight_backward,
            [channel.ones.clone(), channel.weight.clone(), timed],
        );
        gradient
            .add_flat(self.conv.weight.start, Values::cat(vec![self.weight.zeros_like(), own], 1));
        if let Some(time) = time {
            *time += cotangent.dot(&Tensor::from_burn(cotangent.engine(), channel.plane.clone()));
        }
    }
}
