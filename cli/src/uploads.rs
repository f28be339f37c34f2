//! The user's own files that a sweep reads, as the blobs that travel to its workers.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use odesweep_analysis::printable;
use odesweep_coordinator::Folder;
use odesweep_proto::{Client, blob};
use odesweep_sweeps::{Sweep, Upload};
use odesweep_tasks::prepare_columns;
use odesweep_worker::pack_files;
use tonic::Status;

use crate::exit::bad_input;
use crate::toolkit;

/// Each blob by its key in the sweep.
pub(crate) struct Uploads(HashMap<String, Vec<u8>>);

impl Uploads {
    /// Reads the files, which lie relative to `folder`, and refuses data that some training could not use.
    pub(crate) fn of(sweep: &Sweep, folder: &Path) -> anyhow::Result<Self> {
        let refuse = |message: String| bad_input(printable(&message));
        let mut blobs = HashMap::new();
        for upload in sweep.uploads() {
            let blob = match upload {
                Upload::Files(names) => pack_files(folder, names, is_source)
                    .map_err(|error| refuse(error.to_string()))?,
                Upload::Columns(columns) => {
                    let blob = prepare_columns(columns, folder)
                        .map_err(|error| refuse(error.to_string()))?;
                    let cells = sweep
                        .trainings()
                        .take(sweep.plan().cells as usize)
                        .map(|it| it.training.settings);
                    let readers =
                        cells.filter(|settings| settings.columns().as_ref() == Some(columns));
                    let distinct = readers
                        .unique_by(|it| format!("{:?}", (&it.task, &it.model, &it.field, &it.nets)))
                        .collect_vec();
                    toolkit()
                        .check(&blob, &distinct)
                        .map_err(|error| refuse(format!("{}: {error}", columns.file)))?;
                    blob
                }
            };
            blobs.insert(upload.key(), blob);
        }
        Ok(Self(blobs))
    }

    pub(crate) fn digests(&self) -> HashMap<String, String> {
        self.0.iter().map(|(key, bytes)| (key.clone(), blob::digest(bytes).to_string())).collect()
    }

    pub(crate) async fn send(self, client: &Client) -> Result<(), Status> {
        for bytes in self.0.into_values() {
            client.upload(&bytes.into()).await?;
        }
        Ok(())
    }
}

/// Whether what lies in a program's folder travels with it. A store changes with every run, and holds keys.
fn is_source(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !(name.starts_with('.') || name == "__pycache__" || Folder::new(path).store().exists())
}
