//! Submitting a sweep, and showing it advance.

mod bars;
mod words;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use odesweep_proto::v1::{Progress, SubmitRequest, WatchRequest};
use odesweep_proto::{Client, Link};
use tonic::Status;

use self::bars::Bars;
pub(crate) use self::words::{standing, time_left, work_done, work_queued};
use crate::exit::refusal;
use crate::terminal::{BARS, note};
use crate::uploads::Uploads;

/// How often a log file gets a line of progress.
const LINE_INTERVAL: Duration = Duration::from_secs(5);

/// Gives the sweep's progress at the moment of submitting, when all that is finished is reused.
pub(crate) async fn submit(
    client: &Client,
    request: SubmitRequest,
    uploads: Uploads,
) -> anyhow::Result<Progress> {
    let request = SubmitRequest { uploads: uploads.digests(), ..request };
    uploads.send(client).await.map_err(refusal)?;
    let response = client.sweeps().submit(request).await.map_err(refusal)?;
    Ok(response.into_inner().progress.unwrap_or_default())
}

/// Shows a sweep's progress until it ends, through any restarts of its coordinator.
pub(crate) async fn follow(link: &Link, start: &Progress) -> anyhow::Result<()> {
    let display = &RefCell::new(Display::new());
    let watch = link.call(|client| async move {
        let request = WatchRequest { revision: start.revision.clone() };
        let mut updates = client.sweeps().watch(request).await?.into_inner();
        while let Some(progress) = updates.message().await?.and_then(|update| update.progress) {
            display.borrow_mut().show(&progress);
            if progress.is_finished() {
                return Ok(());
            }
        }
        Err(Status::unavailable("the coordinator stopped reporting"))
    });
    watch.await.map_err(refusal)
}

enum Display {
    Bars(Bars),
    Lines { next: Instant },
}

impl Display {
    fn new() -> Self {
        if BARS.is_hidden() {
            Self::Lines { next: Instant::now() + LINE_INTERVAL }
        } else {
            Self::Bars(Bars::new())
        }
    }

    fn show(&mut self, progress: &Progress) {
        let obstacle = progress.waiting_for.as_ref().filter(|_| progress.running.is_empty());
        let outlook = time_left(progress).or(obstacle.map(|cause| format!("waiting for {cause}")));
        let line = [standing(progress)].into_iter().chain(outlook).collect::<Vec<_>>().join(", ");
        match self {
            Self::Bars(bars) => bars.show(progress, line),
            Self::Lines { next } if progress.is_finished() || *next <= Instant::now() => {
                *next = Instant::now() + LINE_INTERVAL;
                note(line);
            }
            Self::Lines { .. } => {}
        }
    }
}
