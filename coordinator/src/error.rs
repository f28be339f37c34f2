//! What can stop a coordinator.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use crate::StoreError;

/// Why a coordinator did not start, or stopped by itself.
#[derive(Debug, thiserror::Error)]
pub enum CoordinatorError {
    /// A file or a folder of its own cannot be read or written.
    #[error("cannot use {path}: {cause}")]
    File {
        /// Which.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// The address is taken, or is not this machine's.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address.
        address: SocketAddr,
        /// Why not.
        cause: io::Error,
    },
    /// The store cannot be opened or written. All that was acknowledged is still in it.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// No certificate could be made.
    #[error("cannot make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    /// The gRPC server failed.
    #[error("cannot serve")]
    Serve(#[from] tonic::transport::Error),
    /// The engine's thread panicked.
    #[error("the coordinator crashed: {0}")]
    Crashed(#[from] tokio::task::JoinError),
}

impl CoordinatorError {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}
