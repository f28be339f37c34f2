//! `odesweep slot`, which only a worker runs.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use odesweep_proto::private;
use odesweep_tasks::{NUMERICS_VERSION, Trainer, cache_kernels_in};
use odesweep_worker::serve_slot;

use crate::hardware::DeviceOption;
use crate::toolkit;
use crate::trainer::TaskTrainer;

#[derive(clap::Args)]
pub(crate) struct Slot {
    /// What to train on
    #[arg(long, value_enum)]
    device: DeviceOption,

    /// The numerics version that the worker has promised its coordinator
    #[arg(long)]
    numerics: u32,

    /// Threads in each training
    #[arg(long, default_value_t = 1)]
    threads: usize,

    /// The folder for a GPU's compiled kernels
    #[arg(long)]
    kernels: Option<PathBuf>,
}

impl Slot {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        ensure!(
            self.numerics == NUMERICS_VERSION,
            "odesweep was replaced by another version while its worker was running"
        );
        // The CPU's kernels use the pool that their thread belongs to.
        rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads)
            .use_current_thread()
            .build_global()?;
        if let Some(folder) = self.kernels {
            private::claim_folder(&folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
            cache_kernels_in(folder);
        }
        let device = self.device.select()?;
        // A card that cannot be used should stop its worker, and not cost trainings their attempts.
        ensure!(device.launches_a_kernel()?, "a first kernel gave wrong values");
        serve_slot(TaskTrainer(Trainer::new(device, toolkit().clone())))
    }
}
