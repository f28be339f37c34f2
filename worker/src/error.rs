//! What can go wrong in a worker.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use odesweep_proto::blob::BlobError;
use odesweep_proto::describe;
use tonic::Status;

/// Why a worker stopped by itself. An absent coordinator is never the reason: it is waited for.
#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    /// The cache folder cannot be made.
    #[error("cannot use {path} as the cache: {cause}")]
    Cache {
        /// The folder.
        path: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },
    /// A slot died before it had any work, so no trial is to blame and none would fare better.
    #[error("cannot start a slot: {0}")]
    SlotStart(String),
    /// The coordinator will give this worker nothing: its token or its numerics version is wrong.
    #[error("the coordinator refuses this worker: {}", describe(.0))]
    Refused(Status),
}

/// A failure of the machinery, which costs a trial one attempt.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Reported(String),
    #[error("the slot's process ended with {0}")]
    Crashed(ExitStatus),
    #[error("cannot talk to the slot's process: {0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Blob(#[from] BlobError),
}
