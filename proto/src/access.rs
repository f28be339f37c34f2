//! The access file: all that a client needs in order to reach a coordinator.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

/// The contents of `access.json`. It has no `Debug`, which keeps the token out of logs.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// Where the coordinator listens, as `host:port`.
    pub address: String,
    /// The secret that every call carries.
    pub token: String,
    /// The only certificate to trust, as PEM. On loopback too: another user can take a stopped coordinator's port.
    pub certificate: String,
    /// The name that the coordinator must prove, if its certificate is its owner's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server_name: Option<String>,
}

/// Why an access file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    /// The file is missing or unreadable.
    #[error("cannot read {path} ({cause}); `odesweep coordinator` writes it when it starts")]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },
    /// The file holds something else.
    #[error("{path} is not an access file: {cause}")]
    Malformed {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: serde_json::Error,
    },
    /// One of the file's values is impossible.
    #[error("the access file's {0} is not valid")]
    Invalid(&'static str),
}

impl Access {
    /// The file's name in a coordinator's folder.
    pub const FILE_NAME: &str = "access.json";

    /// The name of the file beside it, whose token can only take work and hand it in.
    pub const WORKER_FILE_NAME: &str = "worker-access.json";

    /// Reads an access file.
    pub fn read(path: &Path) -> Result<Self, AccessError> {
        let json =
            fs::read(path).map_err(|cause| AccessError::Unreadable { path: path.into(), cause })?;
        serde_json::from_slice(&json)
            .map_err(|cause| AccessError::Malformed { path: path.into(), cause })
    }

    /// The value of the `authorization` header.
    pub fn authorization(&self) -> String {
        format!("Bearer {}", self.token)
    }
}
