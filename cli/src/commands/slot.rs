//! `odesweep slot`, which only a worker runs.

use anyhow::ensure;
use odesweep_tasks::{NUMERICS_VERSION, Trainer};
use odesweep_worker::serve_slot;

use crate::hardware::DeviceOption;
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
        serve_slot(TaskTrainer(Trainer::new(self.device.select()?)))
    }
}
