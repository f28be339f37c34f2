//! A network as data: a list of layers, checked against the shape of its input.

mod gate;
mod passes;
mod tangent;
mod transposed;

use std::rc::Rc;

pub(crate) use passes::Fused;
pub use passes::{Applied, Bound, Trace};
pub(crate) use tangent::Tangent;

use crate::convolution::Convolution;
use crate::group_norm::GroupNorm;
use crate::{Activation, Init, Layout, Shape};

/// One layer. The width of its input follows from the layers before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layer {
    /// Gives the next layer, which must be dense or a convolution, the time as its last channel.
    Time,
    /// An affine map to this many values. An image is flattened by channel, row and column.
    Dense(usize),
    /// A square convolution with zero padding.
    Conv {
        /// Output channels.
        channels: usize,
        /// The window's side.
        kernel: usize,
        /// Pixels between windows.
        stride: usize,
        /// Zeros added on each side.
        padding: usize,
    },
    /// A square transposed convolution, which undoes the change of size of a [`Layer::Conv`] with its settings.
    TransposedConv {
        /// Output channels.
        channels: usize,
        /// The window's side.
        kernel: usize,
        /// Output pixels between windows.
        stride: usize,
        /// Pixels cut from each side of the output.
        padding: usize,
        /// Pixels given back at its bottom and right. Less than the stride.
        output_padding: usize,
    },
    /// The first half of the channels, times the sigmoid of the second.
    Gate,
    /// Normalises this many groups of channels, then scales and shifts each channel.
    GroupNorm(usize),
    /// The mean over the pixels.
    MeanPool,
    /// A nonlinearity.
    Activation(Activation),
}

impl Layer {
    /// A convolution that keeps the image's size. With a kernel of 1 it is a dense layer at each pixel.
    pub fn conv(channels: usize, kernel: usize) -> Self {
        Self::Conv { channels, kernel, stride: 1, padding: kernel / 2 }
    }

    /// Layers of these widths, each applied at every pixel, with an activation between them.
    pub fn perceptron(widths: &[usize], activation: Activation) -> Vec<Self> {
        let layers =
            widths.iter().flat_map(|&width| [Self::Activation(activation), Self::conv(width, 1)]);
        layers.skip(1).collect()
    }
}

/// A list of layers that does not fit its input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("layer {layer} of `{network}`: {problem}")]
pub struct ShapeError {
    /// The network's name.
    pub network: String,
    /// The layer's position, from 0.
    pub layer: usize,
    /// What is wrong.
    pub problem: &'static str,
}

enum Operation {
    Convolution(Rc<Convolution>),
    /// Holds the convolution that it is the transpose of.
    Transposed(Rc<Convolution>),
    Gate,
    GroupNorm(GroupNorm),
    MeanPool,
    Identity,
}

/// An operation and the activation after it, which the kernels fuse.
struct Stage {
    operation: Operation,
    activation: Activation,
}

/// Layers with known shapes and a place for their parameters.
pub struct Network {
    stages: Vec<Stage>,
    output: Shape,
}

impl Network {
    /// Checks `layers` on samples shaped like `input`, and adds their parameters to `layout`.
    ///
    /// Those are named `<name>.<layer>.weight` and `.bias`, with PyTorch's layouts and initial values.
    pub fn new(
        name: &str,
        layers: &[Layer],
        input: Shape,
        layout: &mut Layout,
    ) -> Result<Self, ShapeError> {
        let mut network = Self { stages: Vec::new(), output: input.with_batch(1) };
        for (index, &layer) in layers.iter().enumerate() {
            let timed = index > 0 && layers[index - 1] == Layer::Time;
            let outcome = match (layer, layers.get(index + 1)) {
                (Layer::Time, Some(Layer::Dense(_) | Layer::Conv { .. })) => Ok(()),
                _ => network.push(layer, timed, &format!("{name}.{index}"), layout),
            };
            outcome.map_err(|problem| ShapeError {
                network: name.to_owned(),
                layer: index,
                problem,
            })?;
        }
        Ok(network)
    }

    /// The shape of one sample's output.
    pub fn output(&self) -> Shape {
        self.output
    }

    fn push(
        &mut self,
        layer: Layer,
        timed: bool,
        name: &str,
        layout: &mut Layout,
    ) -> Result<(), &'static str> {
        let input = self.output;
        let mut convolution = |channels: usize,
                               window: [usize; 2],
                               stride: usize,
                               padding: usize| {
            if channels == 0 || stride == 0 || window.contains(&0) {
                return Err("its width, kernel and stride must be at least 1");
            }
            let side =
                |size: usize, window| Some((size + 2 * padding).checked_sub(window)? / stride + 1);
            let sides = side(input.height, window[0]).zip(side(input.width, window[1]));
            let (height, width) = sides.ok_or("its kernel is larger than its padded input")?;
            let depth = input.channels + usize::from(timed);
            let init = Init::Uniform(((depth * window[0] * window[1]) as f64).sqrt().recip());
            let dims = match layer {
                Layer::Conv { .. } if input.pixels() > 1 || window != [1, 1] => {
                    vec![channels, depth, window[0], window[1]]
                }
                _ => vec![channels, depth * window[0] * window[1]],
            };
            let weight = layout.add(format!("{name}.weight"), &dims, init);
            let bias = layout.add(format!("{name}.bias"), &[channels], init);
            let (output, stencils) = (Shape::image(1, channels, height, width), Default::default());
            let convolution = Convolution {
                input,
                output,
                window,
                stride,
                padding,
                timed,
                weight,
                bias,
                stencils,
            };
            Ok((Operation::Convolution(Rc::new(convolution)), output))
        };
        let (operation, output) = match layer {
            Layer::Time => {
                return Err("the time must be followed by a dense layer or a convolution");
            }
            Layer::Dense(width) => convolution(width, [input.height, input.width], 1, 0)?,
            Layer::Conv { channels, kernel, stride, padding } => {
                convolution(channels, [kernel; 2], stride, padding)?
            }
            Layer::TransposedConv { channels, kernel, stride, padding, output_padding } => {
                let sizes = [channels, kernel, stride, padding, output_padding];
                let mirror = Rc::new(transposed::mirror(input, sizes, name, layout)?);
                (Operation::Transposed(mirror.clone()), mirror.input)
            }
            Layer::Gate if input.channels.is_multiple_of(2) => {
                (Operation::Gate, input.with_channels(input.channels / 2))
            }
            Layer::Gate => return Err("a gate needs an even number of channels"),
            Layer::GroupNorm(groups) if groups > 0 && input.channels.is_multiple_of(groups) => {
                let scale =
                    layout.add(format!("{name}.weight"), &[input.channels], Init::Constant(1.0));
                let shift =
                    layout.add(format!("{name}.bias"), &[input.channels], Init::Constant(0.0));
                (Operation::GroupNorm(GroupNorm { groups, scale, shift }), input)
            }
            Layer::GroupNorm(_) => return Err("its groups must divide its channels"),
            Layer::MeanPool => (Operation::MeanPool, Shape::rows(1, input.channels)),
            Layer::Activation(activation) => {
                match self.stages.last_mut() {
                    Some(stage) if stage.activation == Activation::Identity => {
                        stage.activation = activation
                    }
                    _ => self.stages.push(Stage { operation: Operation::Identity, activation }),
                }
                return Ok(());
            }
        };
        self.stages.push(Stage { operation, activation: Activation::Identity });
        self.output = output;
        Ok(())
    }
}
