//! What a sweep can name, described without tensors so that planning needs no engine.
//!
//! Each file here lists one family, beside the code that resolves its members.

mod description;
pub(crate) mod models;
pub(crate) mod optimisation;
pub(crate) mod policies;
pub(crate) mod regularizers;
pub(crate) mod settings;
pub(crate) mod solvers;
mod tasks;

use std::sync::Arc;

pub use description::{Description, Fallback, Family, Kind, Range, Setting};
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
}

impl Registry {
    /// Everything that odesweep ships.
    pub fn builtin() -> Self {
        let registry = Self {
            tasks: Vec::new(),
            solvers: solvers::BUILTIN.to_vec(),
            regularizers: regularizers::BUILTIN.to_vec(),
        };
        tasks::BUILTIN
            .iter()
            .copied()
            .try_fold(registry, Self::with_task)
            .expect("the built-in defaults are valid")
    }

    /// Adds a task. An error's location is within the text of its defaults.
    fn with_task(mut self, task: Task) -> Result<Self, SweepError> {
        self.tasks.push(Arc::new(RegisteredTask::new(task, &self)?));
        Ok(self)
    }

    /// The members of a family.
    pub fn members(&self, family: Family) -> Vec<Description> {
        match family {
            Family::Listed(members) => members.to_vec(),
            Family::Tasks => {
                self.tasks.iter().map(|registered| registered.task.description).collect()
            }
            Family::Models => models::ALL.iter().map(|model| model.description).collect(),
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
