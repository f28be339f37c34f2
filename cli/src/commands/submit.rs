//! `odesweep submit`.

use std::path::PathBuf;

use odesweep_proto::v1::Source;
use odesweep_proto::{Access, Client, Link};

use crate::progress::{self, work_done, work_queued};
use crate::results::SweepResults;
use crate::sweep_file::SweepFile;
use crate::terminal::note;

#[derive(clap::Args)]
pub(crate) struct Submit {
    #[command(flatten)]
    sweep: SweepFile,

    /// The coordinator's access file
    #[arg(long, value_name = "FILE")]
    access: PathBuf,

    /// Show progress until the sweep ends, then print its table
    #[arg(long)]
    wait: bool,
}

impl Submit {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let (source, _) = self.sweep.load()?;
        submit(source, self.access, self.wait)?.map_or(Ok(()), |results| results.conclude(None))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn submit(
    source: Source,
    access_file: PathBuf,
    wait: bool,
) -> anyhow::Result<Option<SweepResults>> {
    let connect = || Client::new(&Access::read(&access_file)?);
    let start = progress::submit(&connect()?, source).await?;
    note(work_queued(&start));
    if !wait {
        return Ok(None);
    }
    progress::follow(&Link::new(access_file.clone()), &start).await?;
    note(work_done(&start));
    // The coordinator may have moved while the sweep ran.
    SweepResults::fetch(&connect()?, &start.revision.unwrap_or_default()).await.map(Some)
}
