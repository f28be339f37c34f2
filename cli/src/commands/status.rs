//! `odesweep status`.

use std::io::{self, IsTerminal, Write};
use std::thread;
use std::time::Duration;

use odesweep_analysis::printable;
use odesweep_proto::v1::{Device, ListSweepsResponse, Progress, Tally, Worker};
use serde_json::{Map, Value, json};

use crate::exit::{Unreachable, bad_input};
use crate::origin::Origin;
use crate::progress::{standing, time_left};
use crate::terminal::{counted, note, output, short};

const WATCH_INTERVAL: Duration = Duration::from_secs(1);

/// Moves to the top of the screen and clears it.
const CLEAR: &str = "\x1b[H\x1b[2J";

/// A cluster can run more trainings than a screen has lines.
const MAX_RUNNING_LINES: usize = 12;

#[derive(clap::Args)]
pub(crate) struct Status {
    /// Show only this sweep
    name: Option<String>,

    #[command(flatten)]
    origin: Origin,

    /// Show it again whenever it changes, until nothing is pending
    #[arg(long)]
    watch: bool,

    /// Print it as one line of JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let mut shown = None;
        loop {
            let overview = match self.overview() {
                // A coordinator that has answered once is probably restarting.
                Err(error) if shown.is_some() && error.is::<Unreachable>() => {
                    thread::sleep(WATCH_INTERVAL);
                    continue;
                }
                overview => overview?,
            };
            if shown.as_ref() != Some(&overview) {
                output(|output| Ok(self.show(&overview, output)?))?;
            }
            if !self.watch || overview.sweeps.iter().all(Progress::is_finished) {
                return Ok(());
            }
            shown = Some(overview);
            thread::sleep(WATCH_INTERVAL);
        }
    }

    fn overview(&self) -> anyhow::Result<ListSweepsResponse> {
        let mut overview = self.origin.overview()?;
        if let Some(name) = &self.name {
            overview
                .sweeps
                .retain(|sweep| sweep.revision.as_ref().is_some_and(|found| found.sweep == *name));
            if overview.sweeps.is_empty() {
                return Err(bad_input(format!("there is no sweep {name}")));
            }
        }
        Ok(overview)
    }

    fn show(&self, overview: &ListSweepsResponse, output: &mut impl Write) -> io::Result<()> {
        if self.json {
            return writeln!(output, "{}", as_json(overview));
        }
        if self.watch && io::stdout().is_terminal() {
            output.write_all(CLEAR.as_bytes())?;
        }
        if overview.sweeps.is_empty() {
            note("No sweep has been submitted.");
        }
        let mut lines =
            overview.sweeps.iter().flat_map(sweep_lines).chain(worker_lines(&overview.workers));
        lines.try_for_each(|line| writeln!(output, "{}", printable(&line)))
    }
}

fn sweep_lines(sweep: &Progress) -> Vec<String> {
    let running = (!sweep.running.is_empty()).then(|| format!("{} running", sweep.running.len()));
    let waiting = sweep.waiting_for.as_ref().map(|cause| match running {
        Some(_) => format!("{} waiting for {cause}", sweep.waiting),
        None => format!("waiting for {cause}"),
    });
    let state = match sweep.evaluations.unwrap_or_default() {
        Tally { cancelled: 1.., .. } => "cancelled".to_owned(),
        Tally { pending: 0, .. } => "finished".to_owned(),
        _ => running
            .into_iter()
            .chain(waiting)
            .chain(time_left(sweep))
            .collect::<Vec<_>>()
            .join(", "),
    };
    let revision = sweep.revision.clone().unwrap_or_default();
    let mut lines = vec![format!("{revision}: {}; {state}", standing(sweep))];
    lines.extend(sweep.running.iter().take(MAX_RUNNING_LINES).map(|running| {
        let (percent, training) = (100.0 * running.fraction, short(&running.training));
        format!("  {percent:3.0}%  {training}  {}  on {}", running.label, running.worker)
    }));
    if sweep.running.len() > MAX_RUNNING_LINES {
        lines.push(format!("  and {} more", sweep.running.len() - MAX_RUNNING_LINES));
    }
    lines.extend(sweep.failures.iter().map(|failure| {
        let logs = format!("odesweep logs {} {}", revision.sweep, short(&failure.example));
        format!("  {} failed: {} (see `{logs}`)", failure.trainings, failure.reason)
    }));
    lines
}

fn worker_lines(workers: &[Worker]) -> impl Iterator<Item = String> {
    let total = |slots: fn(&Worker) -> u32| workers.iter().map(slots).sum::<u32>();
    let (busy, idle) = (total(|worker| worker.busy), total(|worker| worker.idle));
    let summary = format!("{}: {busy} busy, {idle} idle", counted(workers.len() as u64, "worker"));
    let set_aside = workers.iter().filter_map(|worker| {
        Some(format!("  {} is set aside: {}", worker.name, worker.set_aside.as_ref()?))
    });
    (!workers.is_empty()).then_some(summary).into_iter().chain(set_aside)
}

fn as_json(ListSweepsResponse { sweeps, workers }: &ListSweepsResponse) -> Value {
    let tally = |tally: Option<Tally>| -> Map<_, _> {
        let counts = tally.unwrap_or_default().counts().into_iter();
        counts.map(|(status, count)| (status.to_owned(), count.into())).collect()
    };
    let sweeps = sweeps.iter().map(|sweep| {
        let revision = sweep.revision.clone().unwrap_or_default();
        let running = sweep.running.iter().map(|running| {
            json!({
                "training": running.training,
                "label": running.label,
                "worker": running.worker,
                "fraction": running.fraction,
            })
        });
        let failures = sweep.failures.iter().map(|failure| {
            json!({"reason": failure.reason, "trainings": failure.trainings, "example": failure.example})
        });
        json!({
            "name": revision.sweep,
            "revision": revision.number,
            "trainings": tally(sweep.trainings),
            "evaluations": tally(sweep.evaluations),
            "running": Value::from_iter(running),
            "waiting": sweep.waiting,
            "waiting_for": sweep.waiting_for,
            "seconds_left": sweep.seconds_left,
            "failures": Value::from_iter(failures),
        })
    });
    let workers = workers.iter().map(|worker| {
        json!({
            "name": worker.name,
            "device": if worker.device() == Device::Cuda { "cuda" } else { "cpu" },
            "busy": worker.busy,
            "idle": worker.idle,
            "set_aside": worker.set_aside,
        })
    });
    json!({"sweeps": Value::from_iter(sweeps), "workers": Value::from_iter(workers)})
}
