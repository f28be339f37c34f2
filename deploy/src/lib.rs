//! Puts coordinators and workers on machines that something else owns.
//!
//! The coordinator owns trials, and [`slurm`] or [`kubernetes`] owns machines. So this crate only
//! fills in jobs and manifests and hands them to `sbatch` or `kubectl`. It knows nothing of training.

pub mod kubernetes;
mod program;
pub mod slurm;

pub use program::DeployError;
