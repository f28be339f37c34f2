//! What a sweep can name, described without tensors so that planning needs no engine.
//!
//! Each file here lists one family, beside the code that resolves its members.

mod description;
pub(crate) mod models;
pub(crate) mod nets;
pub(crate) mod optimisation;
pub(crate) mod policies;
pub(crate) mod program;
pub(crate) mod regularizers;
pub(crate) mod settings;
pub(crate) mod solvers;
mod tasks;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

pub use description::{Description, Fallback, Family, Kind, Range, Setting};
pub use nets::{Misfit, ShapeCheck};
pub use regularizers::{Regularizer, Requirement, Usage};
pub(crate) use tasks::RegisteredTask;
pub use tasks::{SPLIT, Task};

use crate::SweepError;

/// The tasks, solvers and regularisers that a sweep can name. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Registry {
    tasks: Vec<Arc<RegisteredTask>>,
    solvers: Vec<Description>,
    regularizers: Vec<Regularizer>,
    shape_check: Option<Arc<dyn ShapeCheck>>,
    /// Those of the sweep that is being read.
    nets: Vec<nets::Net>,
    /// Its settings, if it runs a program.
    program: Option<Vec<Setting>>,
}

impl Registry {
    /// Everything that odesweep ships.
    pub fn builtin() -> Self {
        let registry = Self {
            tasks: Vec::new(),
            solvers: solvers::BUILTIN.to_vec(),
            regularizers: regularizers::BUILTIN.to_vec(),
            shape_check: None,
            nets: Vec::new(),
            program: None,
        };
        tasks::BUILTIN
            .iter()
            .copied()
            .try_fold(registry, Self::with_task)
            .expect("the built-in defaults are valid")
    }

    /// Adds a task. An error's location is within the text of its defaults.
    pub fn with_task(mut self, task: Task) -> Result<Self, SweepError> {
        self.tasks.push(Arc::new(RegisteredTask::new(task, &self)?));
        Ok(self)
    }

    /// Adds a regulariser.
    pub fn with_regularizer(mut self, regularizer: Regularizer) -> Self {
        self.regularizers.push(regularizer);
        self
    }

    /// Has a sweep's own networks checked against their inputs, which takes an engine's knowledge of layers.
    pub fn with_shape_check(self, check: Arc<dyn ShapeCheck>) -> Self {
        Self { shape_check: Some(check), ..self }
    }

    /// The keys of `train` and `grid`.
    pub(crate) fn settings(&self) -> &[Setting] {
        self.program.as_deref().unwrap_or(settings::TRAINING)
    }

    pub(crate) fn is_for_a_program(&self) -> bool {
        self.program.is_some()
    }

    /// The members of a family.
    pub fn members(&self, family: Family) -> Vec<Description> {
        match family {
            Family::Listed(members) => members.to_vec(),
            Family::Tasks => {
                self.tasks.iter().map(|registered| registered.task.description).collect()
            }
            Family::Models => models::ALL.iter().map(|model| model.description).collect(),
            Family::Nets(own) => {
                [*own].into_iter().chain(self.nets.iter().map(|net| net.description)).collect()
            }
            Family::Solvers(others) => [&self.solvers, others].concat(),
            Family::Regularizers(others) => others
                .iter()
                .copied()
                .chain(self.regularizers.iter().map(|member| member.description))
                .collect(),
        }
    }

    /// The task that a checked value names.
    pub(crate) fn task(&self, name: &str) -> &RegisteredTask {
        self.tasks
            .iter()
            .find(|registered| registered.task.description.name == name)
            .expect("the name was checked")
    }

    /// The regulariser that a checked value names.
    pub(crate) fn regularizer(&self, name: &str) -> &Regularizer {
        self.regularizers
            .iter()
            .find(|member| member.description.name == name)
            .expect("the name was checked")
    }
}

/// A name from a sweep, made to last as long as those in descriptions. Each is stored once.
fn lasting(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let name = names.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
    names.insert(name);
    name
}
