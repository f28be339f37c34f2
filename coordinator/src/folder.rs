//! The layout of a coordinator's folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use odesweep_proto::{Access, private};
use serde::Serialize;

use crate::CoordinatorError;

/// The folder that holds all of a coordinator's state.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// Names a folder, which need not exist yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The folder itself.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The file that lets clients in.
    pub fn access_file(&self) -> PathBuf {
        self.0.join(Access::FILE_NAME)
    }

    /// The file that lets workers in, and allows nothing else.
    pub fn worker_access_file(&self) -> PathBuf {
        self.0.join(Access::WORKER_FILE_NAME)
    }

    /// Datasets and checkpoints, by digest.
    pub fn blobs(&self) -> PathBuf {
        self.0.join("blobs")
    }

    /// The SQLite database.
    pub fn store(&self) -> PathBuf {
        self.0.join("store.sqlite")
    }

    /// Makes the folder if need be, private to its owner and ignored by git.
    pub fn create(&self) -> Result<(), CoordinatorError> {
        let create = || {
            if private::claim_folder(&self.0)? {
                fs::write(self.0.join(".gitignore"), "*\n")?;
            }
            // SQLite gives its log the mode of the database.
            private::touch(&self.store())
        };
        create().map_err(CoordinatorError::at(&self.0))
    }

    /// Writes a JSON file that only the owner can read.
    pub fn write_secret(
        &self,
        name: &str,
        contents: &impl Serialize,
    ) -> Result<(), CoordinatorError> {
        serde_json::to_string_pretty(contents)
            .map_err(io::Error::from)
            .and_then(|json| private::write(&self.0, name, (json + "\n").as_bytes()))
            .map_err(CoordinatorError::at(&self.0.join(name)))
    }
}
