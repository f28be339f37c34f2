//! The places in a model where a sweep's own networks can stand.

use odesweep_nets::{Activation, Layer, Layout, Network, Shape, ShapeError};
use odesweep_sweeps::{self as sweeps, Settings, Width};

use crate::parameters::Layouts;

pub(crate) struct Site {
    pub(crate) name: &'static str,
    pub(crate) input: Shape,
    /// What the width `state` follows.
    pub(crate) state: Shape,
}

impl Site {
    /// The `given` layers, or else the task's `own`. They must end in `output`, if there is one.
    pub(crate) fn build(
        &self,
        given: &[sweeps::Layer],
        own: &[Layer],
        output: Option<Shape>,
        layout: &mut Layout,
    ) -> Result<Network, ShapeError> {
        let width = |width| match width {
            Width::Fixed(width) => width,
            Width::State => self.state.channels,
            Width::Output => output.unwrap_or(self.state).channels,
        };
        let given: Vec<_> = given.iter().map(|&layer| sized(layer, width)).collect();
        let layers = if given.is_empty() { own } else { &given };
        let network = Network::new(self.name, layers, self.input, layout)?;
        let problem = match (output, network.output()) {
            (Some(wanted), found)
                if (wanted.height, wanted.width) != (found.height, found.width) =>
            {
                if wanted.pixels() == 1 {
                    "it must end in a vector, as after `dense` or `mean_pool`"
                } else {
                    "it must end in an image of the state's height and width"
                }
            }
            (Some(wanted), found) if wanted != found && wanted == self.state => {
                "its last width must follow the model's: write `state`"
            }
            (Some(wanted), found) if wanted != found => {
                "its last width must follow the task's: write `output`"
            }
            _ => return Ok(network),
        };
        let last = layers.iter().rposition(|layer| !matches!(layer, Layer::Activation(_)));
        Err(ShapeError { network: self.name.to_owned(), layer: last.unwrap_or(0), problem })
    }
}

/// The sweep's `stem`, or else the task's `own` layers if it has any, and the shape that enters the block.
pub(crate) fn stem(
    settings: &Settings,
    own: &[Layer],
    input: Shape,
    layouts: &mut Layouts,
) -> Result<(Option<Network>, Shape), ShapeError> {
    if own.is_empty() && settings.nets.stem.is_empty() {
        return Ok((None, input));
    }
    let site = Site { name: "stem", input, state: input };
    let stem = site.build(&settings.nets.stem, own, None, &mut layouts.outer)?;
    let output = stem.output();
    Ok((Some(stem), output))
}

fn sized(layer: sweeps::Layer, width: impl Fn(Width) -> usize) -> Layer {
    use sweeps::{Activation as Named, Layer as Given};
    match layer {
        Given::Time => Layer::Time,
        Given::Dense(units) => Layer::Dense(width(units)),
        Given::Conv { channels, kernel, stride, padding } => {
            Layer::Conv { channels: width(channels), kernel, stride, padding }
        }
        Given::GroupNorm(groups) => Layer::GroupNorm(groups),
        Given::Gate => Layer::Gate,
        Given::MeanPool => Layer::MeanPool,
        Given::Activation(named) => Layer::Activation(match named {
            Named::Identity => Activation::Identity,
            Named::Relu => Activation::Relu,
            Named::LeakyRelu => Activation::LeakyRelu(0.01),
            Named::Elu => Activation::Elu,
            Named::Tanh => Activation::Tanh,
            Named::Hardtanh => Activation::Hardtanh(1.0),
            Named::Sigmoid => Activation::Sigmoid,
            Named::Softplus => Activation::Softplus,
        }),
    }
}
