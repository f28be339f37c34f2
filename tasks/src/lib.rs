//! Trains and evaluates one point of a sweep: datasets, the papers' models, optimisers and integrator policies.
//!
//! A task computes one batch, forward and backward. The rest is shared: the loop over epochs,
//! the ODE block with its regularisers, the optimiser, checkpoints and evaluation.

mod block;
mod checkpoint;
mod checkup;
mod data;
mod device;
mod error;
mod evaluation;
#[cfg(test)]
mod fixtures;
mod loss;
mod model;
mod optimizer;
mod parameters;
mod parts;
mod pass;
mod policies;
mod random;
mod regularizers;
mod scores;
mod series;
mod sites;
mod solvers;
mod targets;
mod tasks;
#[cfg(test)]
mod tests;
mod toolkit;
mod trainer;
mod training;

pub use data::own::prepare_columns;
pub use data::{Checksum, DATASETS, DataError, Dataset, PublishedFile, Source, prepare_data};
pub use device::{Device, DeviceChoice, DeviceError};
pub use error::TaskError;
pub use model::{Model, Predictions};
pub use odesweep_nets::{Api, Card, GpuError, cache_kernels_in};
pub use toolkit::Toolkit;
pub use trainer::{Next, Outcome, Progress, Trained, Trainer};

/// What a task or a regulariser in another crate is made of. It joins odesweep's own through a [`Toolkit`].
pub mod extend {
    pub use crate::block::Block;
    pub use crate::parameters::{Groups, Layouts, Parameters};
    pub use crate::parts::{Batch, Order, Part, Parts};
    pub use crate::pass::{Pass, Solved};
    pub use crate::random::Stream;
    pub use crate::scores::Scores;
    pub use crate::series::{Recorder, Series};
    pub use crate::targets::Targets;
    pub use crate::tasks::supervised::{Architecture, Examples, Supervised};
    pub use crate::tasks::{Built, Ran, Task};
    pub use crate::toolkit::{Build, Penalty};
}

/// Part of every training's identity. Raise it when a change alters results: the golden test says when.
pub const NUMERICS_VERSION: u32 = 1;
