//! The ODE-Net on MNIST (DISE, Table 10, completed from torchdiffeq's example).

use std::rc::Rc;

use odesweep_nets::{Activation, Layer, Shape};
use odesweep_sweeps::Settings;

use super::images::Images;
use super::supervised::{Architecture, Supervised};
use super::{Built, Entry};
use crate::block::Block;
use crate::data::{Arrays, mnist};
use crate::parameters::Layouts;
use crate::parts::Order;
use crate::sites;

pub(super) const ENTRY: Entry =
    Entry { name: "mnist_odenet", dataset: Some(&mnist::DATASET), build };

const CHANNELS: usize = 64;
const RELU: Layer = Layer::Activation(Activation::Relu);

/// 32 groups, or as many of them as divide the channels.
fn norm(channels: usize) -> Layer {
    Layer::GroupNorm(1 << channels.trailing_zeros().min(5))
}

fn build(settings: &Settings, data: Rc<Arrays>) -> Built {
    let (image, mut layouts) = (Shape::image(1, 1, mnist::SIDE, mnist::SIDE), Layouts::default());
    let first = Layer::Conv { channels: CHANNELS, kernel: 3, stride: 1, padding: 0 };
    let halve = Layer::Conv { channels: CHANNELS, kernel: 4, stride: 2, padding: 1 };
    let stem = [first, norm(CHANNELS), RELU, halve, norm(CHANNELS), RELU, halve];
    let (stem, entering) = sites::stem(settings, &stem, image, &mut layouts)?;

    let block = Block::new(settings.model, entering, [0.0, 1.0], &mut layouts.field);
    let (width, state) = (settings.field.width, block.position.channels);
    let half = |input, output| [norm(input), RELU, Layer::Time, Layer::conv(output, 3)];
    let field =
        [&half(block.function_input().channels, width)[..], &half(width, state), &[norm(state)]]
            .concat();
    let field = block.network(settings, &field, &mut layouts)?;

    let head = [norm(state), RELU, Layer::MeanPool, Layer::Dense(10)];
    let head = block.head(settings, &head, 10, &mut layouts)?;
    let selector_widths = &[32, 32, 16, 16];
    let model = Architecture { layouts, stem, velocity: None, block, field, head, selector_widths };

    let examples = Box::new(Images::new(data, image, 4)?);
    let parts = examples.parts(usize::MAX, Order::ShuffledWhole, settings);
    Ok(Box::new(Supervised { examples, parts, model, records_positions: false }))
}
