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
mod optimizer;
mod parameters;
mod parts;
mod pass;
mod policies;
mod random;
mod regularizers;
mod scores;
mod series;
mod solvers;
mod tasks;
#[cfg(test)]
mod tests;
mod trainer;
mod training;

pub use data::{Checksum, DATASETS, DataError, Dataset, PublishedFile, Source, prepare_data};
pub use device::{Device, DeviceChoice, DeviceError};
pub use error::TaskError;
pub use odesweep_nets::{Api, Card, GpuError, cache_kernels_in};
pub use trainer::{Next, Outcome, Progress, Trained, Trainer};

/// Part of every training's identity. Raise it when a change alters results: the golden test says when.
pub const NUMERICS_VERSION: u32 = 1;
