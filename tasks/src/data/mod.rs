//! Datasets: from their published files to one blob of decoded records.
//!
//! The coordinator decodes a dataset once, and the blob travels to the workers. Its digest is the
//! data's identity, so a repacked archive is the same data.

mod archive;
mod arrays;
pub(crate) mod binarized_mnist;
pub(crate) mod cifar10;
mod folder;
pub(crate) mod human_activity;
pub(crate) mod mnist;
pub(crate) mod own;
pub(crate) mod physionet;
mod published;
pub(crate) mod silverbox;
pub(crate) mod walker2d;

use std::path::{Path, PathBuf};

pub(crate) use arrays::Arrays;
use folder::Folder;
use odesweep_sweeps::{Caveat, Metrics};
pub use published::{Checksum, PublishedFile};

/// Every dataset that a task reads.
pub const DATASETS: &[&Dataset] = &[
    &mnist::DATASET,
    &binarized_mnist::DATASET,
    &cifar10::DATASET,
    &physionet::DATASET,
    &silverbox::DATASET,
    &walker2d::DATASET,
    &human_activity::DATASET,
];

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
    /// Whether it is absent, and not damaged.
    pub is_missing: bool,
}

/// A dataset as it is published.
pub struct Dataset {
    /// Its folder under the data folder.
    pub name: &'static str,
    /// Where it comes from.
    pub source: Source,
    /// What its authors distribute.
    pub files: &'static [PublishedFile],
    /// What its archive unpacks to, where those files have checksums of their own.
    pub members: &'static [PublishedFile],
    /// The folder that its archive unpacks to, if that has another name.
    unpacks_to: &'static str,
    decode: fn(&Folder) -> Result<Arrays, DataError>,
}

/// Where a dataset's files are to be had.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// At this address, followed by each file's name.
    Address(&'static str),
    /// Only by hand, as this sentence says.
    Instructions(&'static str),
}

impl Dataset {
    /// The dataset of a task that has one.
    pub fn of_task(task: &str) -> Option<&'static Self> {
        crate::tasks::dataset(task)
    }

    /// The names of the tasks that read it.
    pub fn tasks(&self) -> impl Iterator<Item = &'static str> {
        crate::tasks::names()
            .filter(|task| Self::of_task(task).is_some_and(|own| own.name == self.name))
    }

    /// Its files that are not under `root`, either as they are published or unpacked under the same name.
    pub fn absent(&'static self, root: &Path) -> Vec<&'static PublishedFile> {
        let folder = Folder::new(self, root, None);
        self.files.iter().filter(|file| !folder.find(file.name).exists()).collect()
    }

    /// Its files and its archive's members that are under `root` as they are published, with their paths.
    pub fn present(&'static self, root: &Path) -> Vec<(&'static PublishedFile, PathBuf)> {
        let folder = root.join(self.name);
        let places = [folder.join(self.unpacks_to), folder];
        let find = |file: &'static PublishedFile| {
            Some((
                file,
                places.iter().map(|place| place.join(file.name)).find(|path| path.is_file())?,
            ))
        };
        self.files.iter().chain(self.members).filter_map(find).collect()
    }

    /// Decodes enough of it to give `samples` training samples, or all of it, and says how that
    /// falls short of the published data.
    pub fn check(
        &'static self,
        root: &Path,
        samples: Option<usize>,
    ) -> Result<Vec<(Caveat, f64)>, DataError> {
        Ok(caveats(&(self.decode)(&Folder::new(self, root, samples))?).collect())
    }
}

/// Checks a task's published files under `root`, and gives their decoded records as one blob.
/// `None` for a task with no dataset. With `samples`, files beyond that many training samples may be absent.
pub fn prepare_data(
    task: &str,
    root: &Path,
    samples: Option<usize>,
) -> Result<Option<Vec<u8>>, DataError> {
    let Some(dataset) = Dataset::of_task(task) else { return Ok(None) };
    let folder = Folder::new(dataset, root, samples);
    (dataset.decode)(&folder)?.to_bytes().map(Some).map_err(|error| folder.error("", error))
}

fn add_caveat(arrays: &mut Arrays, caveat: Caveat, value: f64) {
    arrays.insert(caveat.metric(), &[1], &[value]);
}

/// Marks records that are fewer than the published ones.
fn note_subset(arrays: &mut Arrays, records: usize, published: usize) {
    if records < published {
        add_caveat(arrays, Caveat::Subset, records as f64 / published as f64);
    }
}

fn caveats(arrays: &Arrays) -> impl Iterator<Item = (Caveat, f64)> {
    Caveat::ALL
        .into_iter()
        .filter_map(|caveat| Some((caveat, *arrays.get(caveat.metric()).ok()?.first()?)))
}

/// What a loader had to say about its records, as metrics of each training on them.
pub(crate) fn caveat_metrics(arrays: &Arrays) -> Metrics {
    caveats(arrays).map(|(caveat, value)| (caveat.metric().to_owned(), value)).collect()
}
