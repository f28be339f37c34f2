//! Numbers that a training records along something other than its epochs: time, steps or points.

use odesweep_ode::Solver;
use odesweep_sweeps::{Metrics, SeriesPoint, Training};

use crate::parts::{Batch, Part};
use crate::pass::Pass;
use crate::regularizers::Regularizers;
use crate::tasks::Task;

/// Named values, which `odesweep export --series` writes.
pub struct Series {
    name: String,
    values: Vec<f64>,
}

impl Series {
    /// The values are numbered from 0.
    pub fn new(name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self { name: name.into(), values: values.into_iter().collect() }
    }

    /// Its finite values, as metrics of the epoch that recorded it.
    pub(crate) fn into_metrics(self) -> Metrics {
        let finite = self.values.into_iter().enumerate().filter(|(_, value)| value.is_finite());
        finite
            .map(|(index, value)| (SeriesPoint { series: &self.name, index }.to_string(), value))
            .collect()
    }
}

/// What a task records its series with. Its passes count towards no metric.
pub struct Recorder<'a> {
    pub(crate) training: &'a Training,
    pub(crate) solver: &'a Solver,
}

impl Recorder<'_> {
    /// The same batches in every epoch.
    pub fn batches(&self, task: &dyn Task, part: Part) -> Vec<Batch> {
        task.parts().batches(part, 0, self.training.seed, &self.training.settings)
    }

    /// A pass that only goes forward.
    pub fn evaluating(&self, batch: &Batch) -> Pass<'_> {
        Pass::evaluating(self.solver, batch, 0)
    }

    /// A pass that goes backward, with no regulariser.
    pub fn differentiating(&self, batch: &Batch) -> Pass<'_> {
        Pass::training(self.solver, batch, self.training.settings.gradient, Regularizers::default())
    }
}
