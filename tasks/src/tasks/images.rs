//! Labelled images of bytes, scaled to [0, 1].

use std::ops::Range;
use std::rc::Rc;

use odesweep_nets::{Engine, Shape, Tensor};
use odesweep_sweeps::Settings;
use rand::RngExt;

use super::supervised::Examples;
use crate::TaskError;
use crate::data::Arrays;
use crate::parts::{Batch, Order, Part, Parts};
use crate::random::Stream;
use crate::targets::Targets;

pub(super) struct Images {
    arrays: Rc<Arrays>,
    /// The training images come before these.
    test: Range<usize>,
    shape: Shape,
    /// A training image moves by up to this many pixels each way, with zeros moving in.
    shift: usize,
}

impl Images {
    pub(super) fn new(arrays: Rc<Arrays>, shape: Shape, shift: usize) -> Result<Self, TaskError> {
        let (images, labels) = (arrays.get::<u8>("images")?, arrays.get::<u8>("labels")?);
        let &[train, _] = arrays.get::<u32>("sizes")? else { return Err(TaskError::NoData) };
        if images.len() != labels.len() * shape.features() {
            return Err(TaskError::NoData);
        }
        Ok(Self { test: train as usize..labels.len(), arrays, shape, shift })
    }

    /// Draws the training and validation sets from the first `pool` training images.
    pub(super) fn parts(&self, pool: usize, order: Order, settings: &Settings) -> Parts {
        Parts::holding_out(0..self.test.start.min(pool), self.test.clone(), order, settings)
    }
}

impl Examples for Images {
    fn load(&self, engine: &Engine, batch: &Batch, noise: &mut Stream) -> (Tensor, Targets) {
        let [images, labels] =
            ["images", "labels"].map(|name| self.arrays.get::<u8>(name).expect("`new` found it"));
        let Shape { height, width, .. } = self.shape;
        let shift = if batch.part == Part::Train { self.shift } else { 0 };
        let mut values = vec![0.0; batch.samples.len() * self.shape.features()];
        for (&sample, out) in batch.samples.iter().zip(values.chunks_mut(self.shape.features())) {
            let image = &images[sample * out.len()..][..out.len()];
            let [down, right] = [(); 2].map(|()| noise.random_range(0..=2 * shift));
            for (plane, out) in image.chunks(height * width).zip(out.chunks_mut(height * width)) {
                let rows = plane.chunks(width).skip(shift.saturating_sub(down));
                for (row, out) in rows.zip(out.chunks_mut(width).skip(down.saturating_sub(shift))) {
                    let pixels = row[shift.saturating_sub(right)..]
                        .iter()
                        .zip(&mut out[right.saturating_sub(shift)..]);
                    pixels.for_each(|(&pixel, out)| *out = f64::from(pixel) / 255.0);
                }
            }
        }
        (
            engine.tensor(self.shape.with_batch(batch.samples.len()), &values),
            Targets::Classes(batch.samples.iter().map(|&sample| labels[sample]).collect()),
        )
    }
}
