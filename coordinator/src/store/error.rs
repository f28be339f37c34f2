//! What can go wrong in the store.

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
    /// A worker's outcomes are not those of the trial that it was leased.
    #[error("the outcomes do not match the leased trial")]
    MismatchedOutcomes,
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
            StoreError::MismatchedOutcomes => Self::invalid_argument(error.to_string()),
            _ => Self::unavailable(error.to_string()),
        }
    }
}
