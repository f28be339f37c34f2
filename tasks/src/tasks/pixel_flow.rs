//! MNIST and CIFAR-10, with the image itself as the state (NesterovNODE, section 5.1).

use std::rc::Rc;

use odesweep_nets::{Activation, Layer, Network, Shape};
use odesweep_sweeps::Settings;
use serde::Deserialize;

use super::images::Images;
use super::supervised::{Architecture, Supervised};
use super::{Built, Entry};
use crate::block::Block;
use crate::data::{Arrays, cifar10, mnist};
use crate::parameters::Layouts;
use crate::parts::Order;
use crate::sites;

pub(super) const MNIST: Entry = Entry {
    name: "mnist",
    dataset: Some(&mnist::DATASET),
    build: |settings, data| {
        build(settings, data, Shape::image(1, 1, mnist::SIDE, mnist::SIDE), usize::MAX)
    },
};

pub(super) const CIFAR10: Entry = Entry {
    name: "cifar10",
    dataset: Some(&cifar10::DATASET),
    build: |settings, data| {
        // The data may hold more batches, for another training of the sweep. They must not change this one.
        let pool = cifar10::images_holding(settings.samples_needed());
        build(settings, data, Shape::image(1, 3, cifar10::SIDE, cifar10::SIDE), pool)
    },
};

#[derive(Deserialize)]
struct Options {
    /// Of a second-order model's position.
    position_channels: usize,
}

/// Trains on the first `pool` training images.
fn build(settings: &Settings, data: Rc<Arrays>, image: Shape, pool: usize) -> Built {
    let Options { position_channels } = settings.task.options()?;
    let (width, mut layouts) = (settings.field.width, Layouts::default());
    let (stem, entering) = sites::stem(settings, &[], image, &mut layouts)?;
    let mut block = Block::new(settings.model, entering, [1.0, 2.0], &mut layouts.field);
    let mut velocity = None;
    if block.motion.has_momentum() {
        block.position.channels = if stem.is_some() {
            position_channels.max(entering.channels)
        } else {
            position_channels
        };
        let leaky = Layer::Activation(Activation::LeakyRelu(0.3));
        let layers = [
            Layer::conv(width, 1),
            leaky,
            Layer::conv(width, 3),
            leaky,
            Layer::conv(block.spare_channels(), 1),
        ];
        velocity = Some(Network::new("velocity", &layers, entering, &mut layouts.outer)?);
    }
    let stages = [(width, 1), (width, 3), (block.position.channels, 1)];
    let field = stages.map(|(channels, kernel)| {
        [Layer::Activation(Activation::Relu), Layer::Time, Layer::conv(channels, kernel)]
    });
    let field = block.network(settings, &field.as_flattened()[1..], &mut layouts)?;
    let head = block.head(settings, &[Layer::Dense(10)], 10, &mut layouts)?;
    let selector_widths = &[32, 32, 16, 16];
    let model = Architecture { layouts, stem, velocity, block, field, head, selector_widths };

    let examples = Box::new(Images::new(data, image, 0)?);
    let parts = examples.parts(pool, Order::Shuffled, settings);
    Ok(Box::new(Supervised { examples, parts, model, records_positions: false }))
}
