//! The one linear layer. A dense layer is a convolution whose window covers its input.

use std::cell::OnceCell;
use std::ops::Range;

use odesweep_ode::Samplewise;

use crate::cpu::Stencil;
use crate::{Activation, Number, Shape, Tensor};

/// A convolution's geometry, and the place of its parameters.
pub(crate) struct Convolution {
    /// One sample's input, without the time channel.
    pub(crate) input: Shape,
    pub(crate) output: Shape,
    /// Rows, then columns.
    pub(crate) window: [usize; 2],
    pub(crate) stride: usize,
    pub(crate) padding: usize,
    /// Whether the weights have a last input channel for the time. That channel is never built:
    /// its effect is the time multiplied by a plane that depends on the weights alone.
    pub(crate) timed: bool,
    /// `[output channels, input channels and time, window rows, window columns]`.
    pub(crate) weight: Range<usize>,
    pub(crate) bias: Range<usize>,
    /// The CPU's plans for the pass forward and the pass back.
    pub(crate) stencils: [OnceCell<Stencil>; 2],
}

impl Convolution {
    pub(crate) fn taps(&self) -> usize {
        self.window[0] * self.window[1]
    }

    /// Whether it maps a vector to a vector.
    pub(crate) fn is_dense(&self) -> bool {
        (self.taps(), self.input.pixels(), self.output.pixels()) == (1, 1, 1)
    }

    /// Input channels of the weights.
    pub(crate) fn depth(&self) -> usize {
        self.input.channels + usize::from(self.timed)
    }

    /// A weight's place in the flat tensor.
    #[inline]
    pub(crate) fn index(&self, output: usize, input: usize, tap: usize) -> usize {
        self.weight.start + (output * self.depth() + input) * self.taps() + tap
    }
}

/// A convolution with its weights in the form that an engine wants.
pub(crate) trait Filter {
    /// `then(W [x, t] + b)`.
    fn forward(&self, t: &Samplewise, x: &Tensor, then: Activation) -> Tensor;

    /// `W x`, with no time or bias, times the slope of `then` where its value is `y`.
    fn tangent(&self, x: &Tensor, then: Activation, y: &Tensor) -> Tensor;

    /// `Wᵀ cotangent`, times the slope of `before` where its value is `x`.
    fn backward(&self, cotangent: &Tensor, before: Activation, x: &Tensor) -> Tensor;

    /// Adds the gradient of `W x` by the weights.
    fn add_weight_gradient(&self, x: &Tensor, cotangent: &Tensor, gradient: &mut Tensor);

    /// Adds the gradients by the bias, by the time's weights and by the time.
    fn add_offset_gradient(
        &self,
        t: &Samplewise,
        cotangent: &Tensor,
        gradient: &mut Tensor,
        time: Option<&mut Number>,
    );
}
