//! A transposed convolution: another convolution's derivative by its input, with a bias of its own.
//! Its passes are that convolution's with the directions exchanged, so no engine needs a kernel for it.

use std::ops::Range;
use std::rc::Rc;

use odesweep_ode::Samplewise;

use crate::convolution::{Convolution, Filter};
use crate::{Activation, Init, Layout, Number, Shape, Tensor, map};

/// The convolution from a transposed layer's output to its input. Its `bias` is the transposed layer's.
pub(super) fn mirror(
    input: Shape,
    [channels, kernel, stride, padding, output_padding]: [usize; 5],
    name: &str,
    layout: &mut Layout,
) -> Result<Convolution, &'static str> {
    if channels == 0 || kernel == 0 || output_padding >= stride {
        return Err(
            "its width and kernel must be at least 1, and its stride above its output padding",
        );
    }
    let side = |size: usize| {
        let unpadded = (size - 1) * stride + kernel + output_padding;
        unpadded.checked_sub(2 * padding).filter(|&side| side > 0)
    };
    let sides = side(input.height).zip(side(input.width));
    let (height, width) = sides.ok_or("its padding leaves no output")?;
    // PyTorch takes the second dimension of the weights as their fan-in, and here that is the output's.
    let init = Init::Uniform(((channels * kernel * kernel) as f64).sqrt().recip());
    let dims = [input.channels, channels, kernel, kernel];
    Ok(Convolution {
        input: Shape::image(1, channels, height, width),
        output: input,
        window: [kernel; 2],
        stride,
        padding,
        timed: false,
        weight: layout.add(format!("{name}.weight"), &dims, init),
        bias: layout.add(format!("{name}.bias"), &[channels], init),
        stencils: Default::default(),
    })
}

pub(super) struct Transposed {
    mirror: Box<dyn Filter>,
    output: Shape,
    place: Range<usize>,
    bias: Tensor,
}

impl Transposed {
    pub(super) fn new(convolution: &Rc<Convolution>, parameters: &Tensor) -> Self {
        Self {
            mirror: parameters.engine().primitives().filter(convolution, parameters),
            output: convolution.input,
            place: convolution.bias.clone(),
            bias: parameters.read_row(convolution.bias.clone()),
        }
    }
}

impl Filter for Transposed {
    fn forward(&self, _: &Samplewise, x: &Tensor, then: Activation) -> Tensor {
        let bias = self.bias.spread(self.output.with_batch(x.shape().batch));
        let product = self.mirror.backward(x, Activation::Identity, &bias);
        map!(then as Activation, |product, bias| then.apply(product + bias))
    }

    fn tangent(&self, x: &Tensor, then: Activation, y: &Tensor) -> Tensor {
        self.mirror.backward(x, then, y)
    }

    fn backward(&self, cotangent: &Tensor, before: Activation, x: &Tensor) -> Tensor {
        self.mirror.tangent(cotangent, before, x)
    }

    fn add_weight_gradient(&self, x: &Tensor, cotangent: &Tensor, gradient: &mut Tensor) {
        self.mirror.add_weight_gradient(cotangent, x, gradient);
    }

    fn add_offset_gradient(
        &self,
        _: &Samplewise,
        cotangent: &Tensor,
        gradient: &mut Tensor,
        _: Option<&mut Number>,
    ) {
        gradient.add_row(self.place.clone(), cotangent);
    }
}
