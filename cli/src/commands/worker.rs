//! `odesweep worker`.

use std::path::PathBuf;

use crate::machine::{Hardware, cache_folder};
use crate::signals::stop_requests;
use crate::terminal::counted;

#[derive(clap::Args)]
pub(crate) struct Work {
    /// The coordinator's access file. It is waited for, and read again at every reconnection
    #[arg(long, value_name = "FILE")]
    access: PathBuf,

    #[command(flatten)]
    hardware: Hardware,

    /// The folder for downloaded datasets [default: odesweep/blobs in the user's cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

impl Work {
    #[tokio::main(flavor = "current_thread")]
    pub(crate) async fn execute(self) -> anyhow::Result<()> {
        let stop = stop_requests()?;
        let cache = self.cache.unwrap_or_else(|| cache_folder().join("blobs"));
        let (config, device) = self.hardware.worker(self.access, cache)?;
        tracing::info!("{} on {device}", counted(config.slots.get() as u64, "slot"));
        Ok(odesweep_worker::run(config, stop).await?)
    }
}
