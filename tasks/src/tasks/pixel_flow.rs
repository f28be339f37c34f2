//! MNIST and CIFAR-10, with the image itself as the state (NesterovNODE, section 5.1).

use std::rc::Rc;

use odesweep_nets::{Activation, Layer, Network, Shape};
use odesweep_sweeps::Settings;
use serde::Deserialize;

use super::classifier::Classifier;
use super::images::Images;
use super::{Built, Entry};
use crate::block::Block;
use crate::data::{Arrays, cifar10, mnist};
use crate::loss::cross_entropy;
use crate::parameters::Layouts;
use crate::parts::Order;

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
    let examples = Images::new(data, image, 0)?;
    let parts = examples.parts(pool, Order::Shuffled, settings);

    let mut block = Block::new(settings.model, image, [1.0, 2.0], &mut layouts.field);
    let mut velocity = None;
    if block.motion.has_momentum() {
        block.position.channels = position_channels;
        let leaky = Layer::Activation(Activation::LeakyRelu(0.3));
        let layers = [
            Layer::conv(width, 1),
            leaky,
            Layer::conv(width, 3),
            leaky,
            Layer::conv(block.spare_channels(), 1),
        ];
        velocity = Some(Network::new("velocity", &layers, image, &mut layouts.outer)?);
    }
    let stages = [(width, 1), (width, 3), (block.position.channels, 1)];
    let field = stages.map(|(channels, kernel)| {
        [Layer::Activation(Activation::Relu), Layer::Time, Layer::conv(channels, kernel)]
    });
    let field = block.network(&field.as_flattened()[1..], &mut layouts)?;
    let head = Network::new("head", &[Layer::Dense(10)], block.position, &mut layouts.outer)?;
    Ok(Box::new(Classifier {
        examples: Box::new(examples),
        parts,
        layouts,
        stem: None,
        velocity,
        block,
        field,
        head,
        loss: cross_entropy,
        selector_widths: &[32, 32, 16, 16],
        records_positions: false,
    }))
}
