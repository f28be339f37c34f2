//! Datasets: from their published files to one blob of decoded records.
//!
//! The coordinator decodes a dataset once, and the blob travels to the workers. Its digest is the
//! data's identity, so a repacked archive is the same data.

mod arrays;
pub(crate) mod mnist;
pub(crate) mod physionet;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub(crate) use arrays::Arrays;
use flate2::read::MultiGzDecoder;

/// A published file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}. {remedy}", path.display())]
pub struct DataError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: String,
    /// How to get it.
    pub remedy: String,
}

/// A dataset as it is published.
pub(crate) struct Dataset {
    /// Its folder under the data folder.
    pub(crate) folder: &'static str,
    /// The address that its files' names are appended to.
    pub(crate) source: &'static str,
    pub(crate) decode: fn(&Folder) -> Result<Arrays, DataError>,
}

/// Where a dataset's files should be.
pub(crate) struct Folder {
    path: PathBuf,
    source: &'static str,
}

impl Folder {
    /// Blames one of the published files.
    pub(crate) fn error(&self, file: &str, problem: impl ToString) -> DataError {
        let remedy = format!(
            "Download {}{file} into {}, or name another folder with --data",
            self.source,
            self.path.display()
        );
        DataError { path: self.find(file), problem: problem.to_string(), remedy }
    }

    /// A published file, or what it unpacks to if only that is there.
    pub(crate) fn find(&self, file: &str) -> PathBuf {
        let unpacked = [".tar.gz", ".gz"].iter().filter_map(|suffix| file.strip_suffix(suffix));
        let mut candidates = [file].into_iter().chain(unpacked).map(|name| self.path.join(name));
        candidates.find(|path| path.exists()).unwrap_or_else(|| self.path.join(file))
    }

    /// A file's contents, without its gzip if it has one.
    pub(crate) fn read(&self, file: &str) -> Result<Vec<u8>, DataError> {
        let (path, mut bytes) = (self.find(file), Vec::new());
        let read = File::open(&path).and_then(|mut opened| {
            match path.extension().is_some_and(|extension| extension == "gz") {
                true => MultiGzDecoder::new(opened).read_to_end(&mut bytes),
                false => opened.read_to_end(&mut bytes),
            }
        });
        read.map(|_| bytes).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => self.error(file, "the file is missing"),
            io::ErrorKind::UnexpectedEof => self.error(file, "the file is truncated"),
            _ => self.error(file, error),
        })
    }
}

/// Checks a task's published files under `root`, and gives their decoded records as one blob.
/// `None` for a task with no dataset.
pub fn prepare_data(task: &str, root: &Path) -> Result<Option<Vec<u8>>, DataError> {
    let Some(dataset) = crate::tasks::dataset(task) else { return Ok(None) };
    let folder = Folder { path: root.join(dataset.folder), source: dataset.source };
    (dataset.decode)(&folder)?.to_bytes().map(Some).map_err(|error| folder.error("", error))
}
