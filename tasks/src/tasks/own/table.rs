//! The class or the values of each row of a table.

use std::rc::Rc;

use odesweep_nets::{Engine, Shape, Tensor};
use odesweep_sweeps::{Aim, Settings};

use super::{Records, density};
use crate::TaskError;
use crate::data::Arrays;
use crate::parts::{Batch, Part, Parts};
use crate::random::Stream;
use crate::targets::Targets;
use crate::tasks::Built;
use crate::tasks::supervised::{Architecture, Examples, Supervised};

pub(super) fn build(settings: &Settings, arrays: Rc<Arrays>) -> Built {
    let mut records = Records::new(settings, arrays)?;
    if records.goal == Aim::Density {
        return density::build(settings, records);
    }
    let model =
        Architecture::for_rows(settings, records.encoding.width(), records.encoding.outputs())?;
    let parts = records.split_rows(settings)?;
    Ok(Box::new(Supervised { examples: Box::new(records), parts, model, records_positions: false }))
}

impl Records {
    /// Also fits the scaling.
    pub(super) fn split_rows(&mut self, settings: &Settings) -> Result<Parts, TaskError> {
        let parts = self.split(self.array("values").len() / self.encoding.width(), settings)?;
        self.fit(parts.samples(Part::Train), parts.samples(Part::Train), 1.0);
        Ok(parts)
    }

    pub(super) fn rows(&self, engine: &Engine, batch: &Batch) -> Tensor {
        let values: Vec<_> = batch.samples.iter().flat_map(|&row| self.row(row)).collect();
        engine.tensor(Shape::rows(batch.samples.len(), self.encoding.width()), &values)
    }
}

impl Examples for Records {
    fn load(&self, engine: &Engine, batch: &Batch, _: &mut Stream) -> (Tensor, Targets) {
        (self.rows(engine, batch), self.targets(&batch.samples))
    }

    fn note(&self) -> Option<String> {
        Some(self.encoding.to_json())
    }
}
