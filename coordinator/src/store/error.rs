//! What can go wrong in the store.

use std::io;
use std::path::PathBuf;

use tonic::Status;

/// Why the store could not be opened, or could not do what it was asked.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// Nothing has ever run in the folder.
    #[error("{0} holds no sweeps")]
    Absent(PathBuf),
    /// Another process has the store open.
    #[error("{0} is in use: another coordinator, or `odesweep run`, holds its folder")]
    InUse(PathBuf),
    /// A later release wrote the store.
    #[error("{path} has format {format}, and this odesweep knows only up to {known}: upgrade it")]
    Newer {
        /// The store.
        path: PathBuf,
        /// Its format.
        format: u32,
        /// The newest format that this release can read.
        known: usize,
    },
    /// No such sweep, or no such revision of it, was submitted.
    #[error("there is no sweep {wanted}; the sweeps here are: {}", known.join(", "))]
    UnknownSweep {
        /// What was asked for.
        wanted: String,
        /// The newest revision of each sweep in the store.
        known: Vec<String>,
    },
    /// Nothing would run what a retry queued.
    #[error("{0} is cancelled: submit it again, and then retry")]
    Cancelled(String),
    /// A worker's outcomes are not those of the trial that it was leased.
    #[error("the outcomes do not match the leased trial")]
    MismatchedOutcomes,
    /// A worker reported a success without uploading its weights.
    #[error("the checkpoint was not uploaded")]
    NoWeights,
    /// A submission that repeated a sweep's newest revision met another that replaced it.
    #[error("another revision of the sweep was submitted at the same moment")]
    Overtaken,
    /// The folder of blobs cannot be made or read.
    #[error("cannot use the folder of blobs: {0}")]
    Blobs(io::Error),
    /// The disk failed or is full, or the file is damaged.
    #[error("the store failed: {0}")]
    Database(rusqlite::Error),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error)
    }
}

impl From<StoreError> for Status {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::UnknownSweep { .. } => Self::not_found(error.to_string()),
            StoreError::MismatchedOutcomes | StoreError::NoWeights => {
                Self::invalid_argument(error.to_string())
            }
            StoreError::Cancelled(_) => Self::failed_precondition(error.to_string()),
            StoreError::Overtaken => Self::aborted(error.to_string()),
            _ => Self::unavailable(error.to_string()),
        }
    }
}
