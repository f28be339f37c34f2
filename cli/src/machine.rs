//! The options that say what a command may use on this machine.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use anyhow::Context;
use clap::ValueEnum;
use odesweep_coordinator::{self as coordinator, DataError, Datasets, Folder};
use odesweep_proto::v1;
use odesweep_tasks::{Device, DeviceChoice, NUMERICS_VERSION, prepare_data};
use odesweep_worker as worker;

use crate::exit::bad_input;

pub(crate) const DEFAULT_DIR: &str = ".odesweep";

/// Heartbeats also move the progress bars, so they are far more frequent than a lease needs.
const HEARTBEAT: Duration = Duration::from_millis(500);

/// The user's own cache folder, or a local one for a container's user who has no home.
pub(crate) fn cache_folder() -> PathBuf {
    dirs::cache_dir().map_or_else(|| ".odesweep-cache".into(), |cache| cache.join("odesweep"))
}

#[derive(clap::Args)]
pub(crate) struct Storage {
    /// The folder for results, checkpoints and reports
    #[arg(long, default_value = DEFAULT_DIR)]
    dir: PathBuf,

    /// The folder with the tasks' datasets [default: odesweep/data in the user's cache folder]
    #[arg(long, env = "ODESWEEP_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
}

impl Storage {
    pub(crate) fn coordinator(self) -> coordinator::Config {
        let data = DataFolder(self.data.unwrap_or_else(|| cache_folder().join("data")));
        coordinator::Config::new(Folder::new(self.dir), NUMERICS_VERSION, Arc::new(data))
    }
}

struct DataFolder(PathBuf);

impl Datasets for DataFolder {
    fn prepare(&self, task: &str) -> Result<Option<Vec<u8>>, DataError> {
        Ok(prepare_data(task, &self.0)?)
    }
}

#[derive(clap::Args)]
pub(crate) struct Hardware {
    /// How many trainings run at once [default: the number of cores, or 1 on CUDA]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,

    /// What to train on
    #[arg(long, value_enum, default_value_t)]
    device: DeviceOption,
}

impl Hardware {
    /// Probes the device, and sets up a worker whose slots are this program.
    pub(crate) fn worker(
        &self,
        access_file: PathBuf,
        cache: PathBuf,
    ) -> anyhow::Result<(worker::Config, Device)> {
        let device = self.device.select()?;
        let (kind, name, slots) = if device.is_cuda() {
            (v1::Device::Cuda, "cuda", NonZeroUsize::MIN)
        } else {
            (v1::Device::Cpu, "cpu", thread::available_parallelism().unwrap_or(NonZeroUsize::MIN))
        };
        let numerics = NUMERICS_VERSION.to_string();
        let config = worker::Config {
            access_file,
            cache,
            slots: self.slots.unwrap_or(slots),
            slot_program: env::current_exe().context("cannot find this program's own file")?,
            slot_arguments: ["slot", "--device", name, "--numerics", &numerics]
                .map(Into::into)
                .into(),
            device: kind,
            numerics_version: NUMERICS_VERSION,
            heartbeat: HEARTBEAT,
        };
        Ok((config, device))
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum DeviceOption {
    /// CUDA if it works here, and otherwise the CPU
    #[default]
    Auto,
    /// The CPU's cores
    Cpu,
    /// An NVIDIA GPU
    Cuda,
}

impl DeviceOption {
    pub(crate) fn select(self) -> anyhow::Result<Device> {
        let choice = match self {
            Self::Auto => DeviceChoice::Auto,
            Self::Cpu => DeviceChoice::Cpu,
            Self::Cuda => DeviceChoice::Cuda,
        };
        Device::select(choice).map_err(bad_input)
    }
}
