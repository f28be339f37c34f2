//! What can go wrong in a worker.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use odesweep_proto::blob::BlobError;
use odesweep_proto::{describe, v1};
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
    #[error("the kernel killed the slot's process: out of memory")]
    KilledForMemory,
    #[error("the slot reported nothing for {} s (see `--stall`)", .0.as_secs())]
    Stalled(Duration),
    #[error("this worker was started without `--allow-commands`")]
    NotAllowed,
    #[error("its dataset or its checkpoint did not arrive in time")]
    Unfetched,
    #[error("cannot talk to the slot's process: {0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Blob(#[from] BlobError),
}

/// How Linux, CUDA's driver, Rust's allocator and CubeCL say that memory has run out, in lower case.
const OUT_OF_MEMORY: [&str; 4] =
    ["out of memory", "cuda_error_out_of_memory", "memory allocation of ", "can't allocate buffer"];

impl Fault {
    /// The fault as the coordinator hears of it. A process that aborts explains itself only in `log`.
    pub(crate) fn report(&self, log: &str) -> v1::Fault {
        let tells = |text: &str| {
            let text = text.to_lowercase();
            OUT_OF_MEMORY.iter().any(|phrase| text.contains(phrase))
        };
        let reason = self.to_string();
        if matches!(self, Self::Crashed(_)) && tells(log) {
            return v1::Fault {
                reason: format!("out of memory: {reason}"),
                is_out_of_memory: true,
            };
        }
        v1::Fault { is_out_of_memory: tells(&reason), reason }
    }
}
