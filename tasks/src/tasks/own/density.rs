//! The density of a table's rows, by a flow to a Gaussian.

use std::rc::Rc;

use odesweep_nets::{Divergence, LayerFunction, Network, Shape};
use odesweep_sweeps::{Latent, Settings};

use super::Records;
use crate::block::Block;
use crate::parameters::{Layouts, Parameters};
use crate::parts::{Batch, Parts};
use crate::pass::Pass;
use crate::random::signs;
use crate::scores::Scores;
use crate::tasks::flow::{Flow, agrees};
use crate::tasks::supervised::plain_field;
use crate::tasks::{Built, Ran, Task};

/// An exact trace costs a pass for each value. A wider state trains on Hutchinson's estimate.
const WIDEST_EXACT_TRAINING: usize = 4;

struct Density {
    records: Records,
    parts: Parts,
    layouts: Layouts,
    block: Block,
    field: Network,
}

pub(super) fn build(settings: &Settings, mut records: Records) -> Built {
    let (row, mut layouts) = (Shape::rows(1, records.encoding.width()), Layouts::default());
    let block = Block::new(settings.model, row, [0.0, 1.0], &mut layouts.field);
    let field = block.network(settings, &plain_field(settings, &block), &mut layouts)?;
    let parts = records.split_rows(settings)?;
    Ok(Box::new(Density { records, parts, layouts, block, field }))
}

impl Task for Density {
    fn layouts(&self) -> &Layouts {
        &self.layouts
    }

    fn parts(&self) -> &Parts {
        &self.parts
    }

    fn run(&self, parameters: &Parameters, batch: &Batch, pass: &mut Pass) -> Ran {
        let (engine, size) = (parameters.field.engine(), batch.samples.len());
        let flow = Flow::draw(&self.block, 1.0, size, &mut pass.noise);
        let data = self.records.rows(engine, batch);
        let initial = flow.start(&data);
        let divergence = match initial.position.shape() {
            shape if pass.is_training() && shape.channels > WIDEST_EXACT_TRAINING => {
                Divergence::estimated(signs(&mut pass.noise, engine, shape))
            }
            _ => Divergence::exact(&initial.position),
        };
        let function = LayerFunction::new(self.field.bind(&parameters.field));
        let function = LayerFunction { divergence: Some(divergence), ..function };
        let field = self.block.field_of(Rc::new(function), &self.layouts, parameters, pass);

        // Scaling is the flow's first step, so densities are in the data's own units.
        let scales = self.records.scaling().values.iter();
        let stretch: f64 = scales.map(|scale| scale.deviation.ln()).sum();
        flow.run(&field, initial, -stretch, data.to_vec(), parameters, pass)
    }

    fn correct(&self, scores: &Scores, reference: &Scores, _: Latent) -> Vec<bool> {
        agrees(scores, reference)
    }

    fn note(&self) -> Option<String> {
        Some(self.records.encoding.to_json())
    }
}
