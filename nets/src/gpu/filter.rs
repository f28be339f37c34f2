//! Dense layers and convolutions, as products of patches and packed weights.

use std::cell::OnceCell;
use std::rc::Rc;

use odesweep_gpu::{Buffer, Elementwise, Patches, Program, Source, View};
use odesweep_ode::Samplewise;

use super::expression::record;
use super::operands::Operands;
use super::{Gpu, space};
use crate::convolution::{Convolution, Filter};
use crate::{Activation, AsOperand, Number, Tensor};

/// Each part is made when it is first used.
pub(super) struct GpuFilter {
    gpu: Gpu,
    conv: Rc<Convolution>,
    parameters: Tensor,
    forward: OnceCell<Buffer>,
    backward: OnceCell<Buffer>,
    time: OnceCell<TimeChannel>,
}

struct TimeChannel {
    /// One image of ones, and its convolution with the time's weights.
    ones: Tensor,
    plane: Tensor,
}

impl GpuFilter {
    pub(super) fn new(gpu: Gpu, conv: Rc<Convolution>, parameters: Tensor) -> Self {
        let (forward, backward, time) = Default::default();
        Self { gpu, conv, parameters, forward, backward, time }
    }

    /// The patches of an input with this many channels.
    fn patches(&self, channels: usize) -> Patches {
        let Convolution { input, output, window, stride, padding, .. } = *self.conv;
        let [source, result] = [input, output].map(|shape| [shape.height, shape.width]);
        Patches { channels, source, result, window, stride, padding, goes_back: false }
    }

    /// The weights along the axes `[tap, input, output]`, from an input channel on.
    fn weights_from(&self, input: usize) -> View {
        let conv = &*self.conv;
        View::new(conv.index(0, input, 0), [1, conv.taps(), conv.depth() * conv.taps()])
    }

    /// The weights of this many input channels, with those three axes in another order.
    fn pack(&self, view: View, inputs: usize, order: [usize; 3]) -> Buffer {
        let space = [self.conv.taps(), inputs, self.conv.output.channels];
        let view = View { strides: order.map(|axis| view.strides[axis]), ..view };
        let source = Source::Viewed(self.parameters.stored(), view);
        self.gpu.0.mapped(Elementwise::copy(order.map(|axis| space[axis]), source))
    }

    fn time(&self) -> &TimeChannel {
        self.time.get_or_init(|| {
            let (conv, engine) = (&*self.conv, self.parameters.engine());
            let ones = self.gpu.copy(engine, conv.input.with_channels(1), Source::Number(1.0));
            let weights = self.pack(self.weights_from(conv.input.channels), 1, [0, 1, 2]);
            let (space, program) = (space(conv.output), Program::identity());
            let finish = Elementwise { space, program, sources: Vec::new() };
            let plane = self.gpu.0.convolve(self.patches(1), ones.stored(), &weights, finish);
            TimeChannel { ones, plane: Tensor::on_gpu(engine, conv.output, plane) }
        })
    }

    fn convolve(&self, x: &Tensor, finish: Elementwise<'_>) -> Tensor {
        let (conv, inputs) = (&*self.conv, self.conv.input.channels);
        assert_eq!(x.shape().with_batch(1), conv.input, "the input of a convolution");
        let weights =
            self.forward.get_or_init(|| self.pack(self.weights_from(0), inputs, [0, 1, 2]));
        let y = self.gpu.0.convolve(self.patches(inputs), x.stored(), weights, finish);
        Tensor::on_gpu(x.engine(), conv.output.with_batch(x.shape().batch), y)
    }
}

/// Multiplies a product by an activation's slope where its value is `y`.
fn times_slope(activation: Activation, y: &Tensor) -> Elementwise<'_> {
    let program = record(2, |x| [activation.times_slope(x[1], x[0])]);
    Elementwise { space: space(y.shape()), program, sources: vec![Source::Whole(y.stored())] }
}

impl Filter for GpuFilter {
    fn forward(&self, t: &Samplewise, x: &Tensor, then: Activation) -> Tensor {
        let conv = &*self.conv;
        let timed = conv.timed.then(|| [t.as_operand(), self.time().plane.as_operand()]);
        let shape = conv.output.with_batch(x.shape().batch);
        let operands = Operands::new(&self.gpu, shape, timed.into_iter().flatten());
        let mut finish = operands.under(match conv.timed {
            true => record(4, |x| [then.apply(x[0] + x[3] + x[1] * x[2])]),
            false => record(2, |x| [then.apply(x[0] + x[1])]),
        });
        let bias = View::new(conv.bias.start, [0, 0, 1]);
        finish.sources.push(Source::Viewed(self.parameters.stored(), bias));
        self.convolve(x, finish)
    }

    fn tangent(&self, x: &Tensor, then: Activation, y: &Tensor) -> Tensor {
        self.convolve(x, times_slope(then, y))
    }

    fn backward(&self, cotangent: &Tensor, before: Activation, x: &Tensor) -> Tensor {
        let (conv, own) = (&*self.conv, self.patches(self.conv.output.channels));
        // Where the window covers the input, each pixel is reached by one tap, and the others would be zeros.
        let (patches, order) = match (own.window, own.padding) == (own.source, 0) {
            true => (Patches::rows(own.channels), [2, 0, 1]),
            false => {
                let (source, result) = (own.result, own.source);
                (Patches { source, result, goes_back: true, ..own }, [0, 2, 1])
            }
        };
        let pack = || self.pack(self.weights_from(0), conv.input.channels, order);
        let (weights, finish) = (self.backward.get_or_init(pack), times_slope(before, x));
        let by_x = self.gpu.0.convolve(patches, cotangent.stored(), weights, finish);
        Tensor::on_gpu(x.engine(), x.shape(), by_x)
    }

    fn add_weight_gradient(&self, x: &Tensor, cotangent: &Tensor, gradient: &mut Tensor) {
        let (patches, factors) = (self.patches(self.conv.input.channels), [x, cotangent]);
        let (factors, view) = (factors.map(Tensor::stored), self.weights_from(0));
        self.gpu.0.correlate(patches, factors, gradient.unshared(), view);
    }

    fn add_offset_gradient(
        &self,
        t: &Samplewise,
        cotangent: &Tensor,
        gradient: &mut Tensor,
        time: Option<&mut Number>,
    ) {
        let conv = &*self.conv;
        if !conv.timed {
            return gradient.add_row(conv.bias.clone(), cotangent);
        }
        let (TimeChannel { ones, plane }, summed) = (self.time(), cotangent.reduce(conv.output));
        gradient.add_row(conv.bias.clone(), &summed);
        let timed = match t {
            Samplewise::Shared(t) => summed.scaled(*t),
            each => cotangent.scaled(each.clone()).reduce(conv.output),
        };
        let (factors, view) =
            ([ones.stored(), timed.stored()], self.weights_from(conv.input.channels));
        self.gpu.0.correlate(self.patches(1), factors, gradient.unshared(), view);
        if let Some(time) = time {
            *time += summed.times(plane).total();
        }
    }
}
