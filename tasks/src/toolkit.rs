//! All that a build of odesweep can train: its own tasks and regularisers, and another crate's.

use std::cmp;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use odesweep_nets::{Layout, ShapeError, Tensor};
use odesweep_sweeps::registry::{self, Misfit, Regularizer, ShapeCheck};
use odesweep_sweeps::{Choice, Registry, Settings, SweepError};

use crate::TaskError;
use crate::data::Arrays;
use crate::tasks::{self, Built};

const WIDEST_GUESS: usize = 256;

/// Makes a task for one training. It is also called to check a sweep's networks, so it should make those first.
pub type Build = fn(&Settings) -> Built;

/// A penalty on the field's parameters: its value and its gradient, given its options and their layout.
pub type Penalty = fn(&Choice, &Layout, &Tensor) -> (f64, Tensor);

/// The names that sweeps may use, each with its code.
#[derive(Clone, Debug)]
pub struct Toolkit {
    registry: Registry,
    tasks: HashMap<&'static str, Build>,
    penalties: HashMap<&'static str, Penalty>,
}

impl Toolkit {
    /// Everything that odesweep ships.
    pub fn builtin() -> Self {
        Self { registry: Registry::builtin(), tasks: HashMap::new(), penalties: HashMap::new() }
    }

    /// Adds a task. An error's location is within the text of its defaults.
    pub fn with_task(mut self, task: registry::Task, build: Build) -> Result<Self, SweepError> {
        self.tasks.insert(task.description.name, build);
        Ok(Self { registry: self.registry.with_task(task)?, ..self })
    }

    /// Adds a regulariser.
    pub fn with_regularizer(mut self, regularizer: Regularizer, penalty: Penalty) -> Self {
        self.penalties.insert(regularizer.description.name, penalty);
        Self { registry: self.registry.with_regularizer(regularizer), ..self }
    }

    /// What sweeps are read with. It checks their networks' shapes too.
    pub fn registry(&self) -> Registry {
        self.registry.clone().with_shape_check(Arc::new(self.clone()))
    }

    /// Says why some settings cannot train on prepared data, as when there is too little of it.
    pub fn check<'a>(
        &self,
        data: &[u8],
        settings: impl IntoIterator<Item = &'a Settings>,
    ) -> Result<(), TaskError> {
        let arrays = Rc::new(Arrays::from_bytes(data)?);
        settings
            .into_iter()
            .try_for_each(|settings| self.build(settings, Some(arrays.clone())).map(drop))
    }

    pub(crate) fn build(&self, settings: &Settings, data: Option<Rc<Arrays>>) -> Built {
        let added = self.tasks.get(settings.task.name.as_str());
        added.map_or_else(|| tasks::build(settings, data), |build| build(settings))
    }

    pub(crate) fn penalty(&self, regularizer: &Choice) -> Option<Penalty> {
        self.penalties.get(regularizer.name.as_str()).copied()
    }
}

impl ShapeCheck for Toolkit {
    /// A task makes its networks before it misses its data.
    fn misfit(&self, settings: &Settings) -> Option<Misfit> {
        let error_of = |settings: &Settings| match self.build(settings, None) {
            Err(TaskError::Shape(error)) => Some(error),
            _ => None,
        };
        let mut error = error_of(settings)?;
        for wider in other_widths(settings) {
            error = cmp::max_by_key(error_of(&wider)?, error, progress);
        }
        Some(Misfit { site: error.network, layer: error.layer, problem: error.problem.to_owned() })
    }
}

/// Only the user's file tells how many values its inputs are, so networks need to fit just one of these.
fn other_widths(settings: &Settings) -> impl Iterator<Item = Settings> {
    let widest = if settings.columns().is_some() { WIDEST_GUESS } else { 0 };
    (1..=widest).map(|width| {
        let mut settings = settings.clone();
        let names = (0..width).map(|column| column.to_string()).collect();
        settings.task.options.insert("inputs".to_owned(), names);
        settings
    })
}

/// How far the networks fitted. An error before the furthest is one that some width avoids.
fn progress(error: &ShapeError) -> (Option<usize>, usize) {
    (["stem", "field", "head"].iter().position(|&site| site == error.network), error.layer)
}
