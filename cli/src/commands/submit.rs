//! `odesweep submit`.

use std::path::PathBuf;

use odesweep_analysis::Results;
use odesweep_proto::v1::SubmitRequest;
use odesweep_proto::{Access, Client, Link};

use crate::progress::{self, work_done, work_queued};
use crate::results;
use crate::sweep_file::SweepFile;
use crate::terminal::note;
use crate::uploads::Uploads;

#[derive(clap::Args)]
pub(crate) struct Submit {
    #[command(flatten)]
    sweep: SweepFile,

    /// The coordinator's access file
    #[arg(long, value_name = "FILE")]
    access: PathBuf,

    /// A sweep gets a slot only if none with a higher priority can use it [default: as before, or 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,

    /// Sweeps of one priority hold slots in proportion to their shares [default: as before, or 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    share: Option<u32>,

    /// Show progress until the sweep ends, then print its table
    #[arg(long)]
    wait: bool,
}

impl Submit {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let (source, sweep) = self.sweep.load()?;
        let uploads = Uploads::of(&sweep, self.sweep.folder())?;
        let request = SubmitRequest {
            source: Some(source),
            priority: self.priority,
            share: self.share,
            ..SubmitRequest::default()
        };
        submit(request, uploads, self.access, self.wait)?
            .map_or(Ok(()), |results| results::conclude(&results, None))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn submit(
    request: SubmitRequest,
    uploads: Uploads,
    access_file: PathBuf,
    wait: bool,
) -> anyhow::Result<Option<Results>> {
    let connect = || Client::new(&Access::read(&access_file)?);
    let start = progress::submit(&connect()?, request, uploads).await?;
    note(work_queued(&start));
    if !wait {
        return Ok(None);
    }
    progress::follow(&Link::new(access_file.clone()), &start).await?;
    note(work_done(&start));
    // The coordinator may have moved while the sweep ran.
    results::fetch(connect()?, start.revision.unwrap_or_default()).await.map(Some)
}
