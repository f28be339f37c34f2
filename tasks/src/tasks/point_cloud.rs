//! A disc inside a ring, which no flow of the plane can separate (NesterovNODE, section 5.2).

use std::f64::consts::TAU;
use std::rc::Rc;

use odesweep_nets::{Activation, Engine, Layer, Network, Shape, Tensor};
use odesweep_sweeps::Settings;
use rand::RngExt;

use super::supervised::{Architecture, Examples, Supervised};
use super::{Built, Entry};
use crate::block::Block;
use crate::data::Arrays;
use crate::parameters::Layouts;
use crate::parts::{Batch, Order, Part, Parts, validation_size};
use crate::random::{Purpose, Stream, stream};
use crate::sites;
use crate::targets::Targets;

pub(super) const ENTRY: Entry = Entry { name: "point_cloud", dataset: None, build };

const POINTS: usize = 120;
const PLANE: Shape = Shape::rows(1, 2);

/// Every third point lies in the disc, and has the label 0.
struct Cloud(Vec<[f64; 2]>);

fn label(point: usize) -> u8 {
    u8::from(!point.is_multiple_of(3))
}

impl Cloud {
    fn draw(count: usize, mut rng: Stream) -> Self {
        let point = |index| {
            let [inner, outer] = [[0.0, 0.5], [0.85, 1.0]][usize::from(label(index))];
            let radius = inner + (outer - inner) * rng.random::<f64>().sqrt();
            let (sin, cos) = (TAU * rng.random::<f64>()).sin_cos();
            [radius * cos, radius * sin]
        };
        Self((0..count).map(point).collect())
    }
}

impl Examples for Cloud {
    fn load(&self, engine: &Engine, batch: &Batch, _: &mut Stream) -> (Tensor, Targets) {
        let values: Vec<_> = batch.samples.iter().flat_map(|&point| self.0[point]).collect();
        (
            engine.tensor(PLANE.with_batch(batch.samples.len()), &values),
            Targets::Signs(batch.samples.iter().copied().map(label).collect()),
        )
    }
}

fn build(settings: &Settings, _: Rc<Arrays>) -> Built {
    let all = POINTS + validation_size(POINTS, settings);
    let cloud = Cloud::draw(all, stream(settings.split().seed, Purpose::Data, [0, 0]));
    // There is no test set: a model is tested on the points that it trained on.
    let parts = |test| {
        Parts::new(
            [(0..POINTS).collect(), (POINTS..all).collect(), test],
            Order::Shuffled,
            settings,
        )
    };
    let parts = parts(parts(Vec::new()).samples(Part::Train).to_vec());

    let (width, mut layouts) = (settings.field.width, Layouts::default());
    let (stem, data) = sites::stem(settings, &[], PLANE, &mut layouts)?;
    let block = Block::new(settings.model, data, [1.0, 2.0], &mut layouts.field);
    let velocity = Layer::perceptron(&[width, width, data.channels], Activation::Hardtanh(5.0));
    let velocity = block
        .motion
        .has_momentum()
        .then(|| Network::new("velocity", &velocity, data, &mut layouts.outer))
        .transpose()?;
    let field = [
        vec![Layer::Time],
        Layer::perceptron(&[width, width, block.position.channels], Activation::Elu),
    ]
    .concat();
    let field = block.network(settings, &field, &mut layouts)?;
    let head = [Layer::Dense(1), Layer::Activation(Activation::Hardtanh(1.0))];
    let head = block.head(settings, &head, 1, &mut layouts)?;
    let selector_widths = &[10, 10, 5, 5];
    Ok(Box::new(Supervised {
        examples: Box::new(cloud),
        parts,
        model: Architecture { layouts, stem, velocity, block, field, head, selector_widths },
        records_positions: settings.task.options.contains_key("record"),
    }))
}
