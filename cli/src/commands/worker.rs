//! `odesweep worker`.

use std::path::PathBuf;
use std::time::Duration;

use crate::hardware::{Hardware, describe};
use crate::machine::{CacheFolder, KERNELS};
use crate::signals::stop_requests;
use crate::units::parse_seconds;

#[derive(clap::Args)]
pub(crate) struct Work {
    /// The coordinator's access file. It is waited for, and read again at every reconnection
    #[arg(long, value_name = "FILE")]
    access: PathBuf,

    #[command(flatten)]
    hardware: Hardware,

    #[command(flatten)]
    cache: CacheFolder,

    /// Run the programs that sweeps name. Whoever can submit can then act as this worker's user
    #[arg(long)]
    allow_commands: bool,

    /// End after this long without work [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    idle: Option<Duration>,
}

impl Work {
    #[tokio::main(flavor = "current_thread")]
    pub(crate) async fn execute(self) -> anyhow::Result<()> {
        let stop = stop_requests()?;
        let cache = self.cache.path();
        let device = self.hardware.device()?;
        let mut config =
            self.hardware.worker(&device, self.access, &cache, &cache.join(KERNELS))?;
        (config.timing.idle, config.allows_commands) = (self.idle, self.allow_commands);
        tracing::info!("{}", describe(&config, &device));
        Ok(odesweep_worker::run(config, stop).await?)
    }
}
