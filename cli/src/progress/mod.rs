//! Submitting a sweep, and showing it advance.

mod bars;
mod estimate;
mod words;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use odesweep_proto::v1::{Progress, Source, SubmitRequest, WatchRequest};
use odesweep_proto::{Client, Link};
use tonic::Status;

use self::bars::Bars;
use self::estimate::Estimate;
pub(crate) use self::words::{standing, work_done, work_queued};
use crate::exit::refusal;
use crate::terminal::{BARS, note};

/// How often a log file gets a line of progress.
const LINE_INTERVAL: Duration = Duration::from_secs(5);

/// Gives the sweep's progress at the moment of submitting, when all that is finished is reused.
pub(crate) async fn submit(client: &Client, source: Source) -> anyhow::Result<Progress> {
    let request = SubmitRequest { source: Some(source) };
    let response = client.sweeps().submit(request).await.map_err(refusal)?;
    Ok(response.into_inner().progress.unwrap_or_default())
}

/// Shows a sweep's progress until it ends, through any restarts of its coordinator.
pub(crate) async fn follow(link: &Link, start: &Progress) -> anyhow::Result<()> {
    let display = &RefCell::new(Display::new(start));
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

struct Display {
    started: Instant,
    estimate: Estimate,
    style: Style,
}

enum Style {
    Bars(Bars),
    Lines { next: Instant },
}

impl Display {
    fn new(start: &Progress) -> Self {
        let started = Instant::now();
        let style = if BARS.is_hidden() {
            Style::Lines { next: started + LINE_INTERVAL }
        } else {
            Style::Bars(Bars::new())
        };
        Self { started, estimate: Estimate::new(start), style }
    }

    fn show(&mut self, progress: &Progress) {
        let time_left = self.estimate.time_left(progress, self.started.elapsed());
        let line = standing(progress) + &time_left.map(words::time_left).unwrap_or_default();
        match &mut self.style {
            Style::Bars(bars) => bars.show(progress, self.estimate.fraction(progress), line),
            Style::Lines { next } if progress.is_finished() || *next <= Instant::now() => {
                *next = Instant::now() + LINE_INTERVAL;
                note(line);
            }
            Style::Lines { .. } => {}
        }
    }
}
