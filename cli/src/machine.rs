//! The options that name folders on this machine.

use std::path::PathBuf;
use std::sync::Arc;

use odesweep_coordinator::{self as coordinator, DataError, Datasets, Folder};
use odesweep_tasks::{NUMERICS_VERSION, prepare_data};

use crate::toolkit;

pub(crate) const DEFAULT_DIR: &str = ".odesweep";

/// The user's own cache folder, or a local one for a container's user who has no home.
pub(crate) fn cache_folder() -> PathBuf {
    dirs::cache_dir().map_or_else(|| ".odesweep-cache".into(), |cache| cache.join("odesweep"))
}

/// Where a GPU's compiled kernels are kept, in a cache folder.
pub(crate) const KERNELS: &str = "kernels";

#[derive(clap::Args)]
pub(crate) struct Storage {
    /// The folder for results, checkpoints and reports
    #[arg(long, default_value = DEFAULT_DIR)]
    dir: PathBuf,

    #[command(flatten)]
    pub(crate) data: DataFolder,
}

impl Storage {
    pub(crate) fn coordinator(self) -> coordinator::Config {
        self.data.coordinator(Folder::new(self.dir))
    }
}

#[derive(clap::Args)]
pub(crate) struct DataFolder {
    /// The folder with the tasks' datasets [default: odesweep/data in the user's cache folder]
    #[arg(long, env = "ODESWEEP_DATA", value_name = "DIR", global = true)]
    data: Option<PathBuf>,
}

impl DataFolder {
    pub(crate) fn coordinator(self, folder: Folder) -> coordinator::Config {
        let config = coordinator::Config::new(folder, NUMERICS_VERSION, Arc::new(self));
        coordinator::Config { registry: toolkit().registry(), ..config }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.data.clone().unwrap_or_else(|| cache_folder().join("data"))
    }
}

impl Datasets for DataFolder {
    fn prepare(&self, task: &str, samples: Option<usize>) -> Result<Option<Vec<u8>>, DataError> {
        Ok(prepare_data(task, &self.path(), samples)?)
    }
}

#[derive(clap::Args)]
pub(crate) struct CacheFolder {
    /// The folder for downloaded datasets, unsent results and compiled kernels [default: odesweep in the user's cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

impl CacheFolder {
    pub(crate) fn path(&self) -> PathBuf {
        self.cache.clone().unwrap_or_else(cache_folder)
    }
}
