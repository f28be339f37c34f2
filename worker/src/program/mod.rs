//! Running a user's program as a trial.
//!
//! It shares its slot's process group, so whatever ends the slot ends it and all that it started.

mod archive;
mod folder;
mod journal;

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures::FutureExt;
use odesweep_proto::v1::slot_event::Kind as Event;
use odesweep_proto::v1::{Metric, Outcome, Pause, Trained, Trial, Verdict};
use odesweep_sweeps::Training;
use rustix::process::{self, Signal, WaitOptions, kill_current_process_group};
use serde::Deserialize;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{self, SignalKind};
use tokio::time::{Instant, sleep, timeout, timeout_at};

pub use self::archive::pack_files;
use self::folder::Folder;
use self::journal::Journal;
use crate::slot::Log;
use crate::{Reporter, TrainerError};

/// How often its metrics are read.
const GLANCE: Duration = Duration::from_millis(50);

/// How long it has to save and exit after SIGTERM. A stopping worker waits a little longer.
const GRACE: Duration = Duration::from_secs(15);

/// How long to wait for its output after it has exited. A process that it started can keep the pipe open.
const LAST_WORDS: Duration = Duration::from_millis(200);

const SMOKE_EPOCHS: usize = 2;

#[derive(Deserialize)]
struct Options {
    run: Vec<String>,
    time_limit: Option<f64>,
}

/// Why a program was told to stop.
#[derive(Clone, Copy, PartialEq)]
enum Stop {
    /// It goes on under a later lease, if at all.
    Paused,
    OutOfTime,
    /// A smoke test has seen enough.
    Enough,
}

/// What a slot keeps from one program to the next.
pub(crate) struct Programs {
    runtime: Runtime,
    folder: Folder,
    /// Slurm signals every process of a job. A program that then exits with 0 has not finished.
    terminations: unix::Signal,
}

/// One program at work.
struct Run<'a> {
    folder: &'a Folder,
    reporter: &'a mut Reporter,
    journal: Journal,
    log: Log,
    /// The setting of that name, if the program has one.
    epochs: Option<f64>,
    pause: Option<&'a Pause>,
    time_limit: Option<f64>,
    is_smoke: bool,
}

impl Programs {
    pub(crate) fn new(scratch: &Path) -> io::Result<Self> {
        // What a program leaves behind becomes the slot's child, and can be waited for.
        process::set_child_subreaper(Some(process::getpid()))?;
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let terminations = runtime.block_on(async { unix::signal(SignalKind::terminate()) })?;
        Ok(Self { runtime, folder: Folder::new(scratch), terminations })
    }

    /// Also says whether the slot must be replaced. An exit status other than 0 is an error.
    pub(crate) fn run(
        &mut self,
        trial: &Trial,
        files: Option<&Path>,
        resume: Option<&[u8]>,
        reporter: &mut Reporter,
    ) -> Result<(Trained, bool), TrainerError> {
        let training: Training = serde_json::from_str(&trial.training_json)?;
        let Options { run: arguments, time_limit } = training.settings.task.options()?;
        let journal = self.folder.prepare(&training, files, resume)?;
        let epochs = training.settings.config.get("epochs").and_then(serde_json::Value::as_f64);
        let pause = trial
            .pause
            .as_ref()
            .filter(|pause| epochs.is_none_or(|all| f64::from(pause.epoch) < all));
        let (folder, is_smoke) = (&self.folder, training.settings.is_smoke);
        let mut run = Run {
            folder,
            reporter,
            journal,
            log: Log::default(),
            epochs,
            pause,
            time_limit,
            is_smoke,
        };
        let ended = self.runtime.block_on(run.supervise(&arguments, &mut self.terminations));
        run.pass_on_log();
        let (status, stop, has_left_processes) = ended?;
        Ok((run.conclude(status, stop)?, stop.is_some() || has_left_processes))
    }
}

impl Run<'_> {
    async fn supervise(
        &mut self,
        arguments: &[String],
        terminations: &mut unix::Signal,
    ) -> Result<(ExitStatus, Option<Stop>, bool), TrainerError> {
        let (output, printed) = io::pipe()?;
        let mut child = (self.folder.equip(Command::new(&arguments[0]).args(&arguments[1..])))
            .stdin(Stdio::null())
            .stdout(printed.try_clone()?)
            .stderr(printed)
            .spawn()
            .map_err(|error| format!("cannot start `{}`: {error}", arguments[0]))?;
        let output = pipe::Receiver::from_owned_fd(output.into())?;
        let mut recording = tokio::spawn(self.log.clone().record(output, tokio::io::sink()));

        let mut stop = tokio::select! {
            biased;
            _ = terminations.recv() => Some(Stop::Paused),
            exited = child.wait() => exited.map(|_| None)?,
            stop = self.watch() => {
                kill_current_process_group(Signal::TERM)?;
                Some(stop?)
            }
        };
        let deadline = Instant::now() + GRACE;
        let status = wait(&mut child, deadline).await?;
        stop = stop.or(terminations.recv().now_or_never().map(|_| Stop::Paused));
        // Under a wrapper script, the process that saves outlives the one that was started.
        while stop == Some(Stop::Paused)
            && Instant::now() < deadline
            && has_children(|options| process::waitpid(None, options))
        {
            sleep(GLANCE).await;
        }
        timeout(LAST_WORDS, &mut recording).await.ok();
        let has_left_processes = has_children(process::wait);
        self.journal.read(self.reporter, stop.is_none() && status.success())?;
        Ok((status, stop, has_left_processes))
    }

    /// Passes on what the program reports, until there is a reason to stop it.
    async fn watch(&mut self) -> Result<Stop, TrainerError> {
        let start = Instant::now();
        loop {
            sleep(GLANCE).await;
            self.journal.read(self.reporter, false)?;
            self.pass_on_log();
            // This also tells the worker that a quiet program has not hung its slot.
            let done = self.epochs.map_or(0.0, |all| self.journal.epoch() / all.max(1.0));
            self.reporter.fraction(done);
            if self.time_limit.is_some_and(|limit| start.elapsed().as_secs_f64() > limit) {
                return Ok(Stop::OutOfTime);
            } else if self.is_smoke && self.journal.epochs_seen() >= SMOKE_EPOCHS {
                return Ok(Stop::Enough);
            } else if self.reporter.is_leaving() || self.has_reached_pause() {
                return Ok(Stop::Paused);
            }
            // A folder that is changing may fail to pack, and is tried again.
            if self.reporter.wants_checkpoint()
                && let Ok(Some(state)) = self.folder.pack(&self.journal)
            {
                self.reporter.checkpoint(state);
            }
        }
    }

    /// A program that has reported its last epoch is left to end.
    fn has_reached_pause(&self) -> bool {
        let is_ending = self.epochs.is_some_and(|all| self.journal.epoch() >= all);
        !is_ending
            && self.pause.is_some_and(|pause| self.journal.has_measured(&pause.metric, pause.epoch))
    }

    fn pass_on_log(&self) {
        self.log.news().into_iter().for_each(|log| self.reporter.send(Event::Log(log)));
    }

    fn conclude(&self, status: ExitStatus, stop: Option<Stop>) -> Result<Trained, TrainerError> {
        let (verdict, reason) = match stop {
            None if !status.success() => return Err(self.failure(status).into()),
            Some(Stop::Paused) if !(self.journal.has_diverged() && self.has_reached_pause()) => {
                (None, None)
            }
            Some(Stop::OutOfTime) => (Some(Verdict::OverBudget), Some("it ran past `time_limit`")),
            _ if self.journal.has_diverged() => {
                (Some(Verdict::Diverged), Some("its last loss is not finite"))
            }
            _ => (Some(Verdict::Succeeded), None),
        };
        let outcome = verdict.map(|verdict| Outcome {
            verdict: verdict.into(),
            reason: reason.map(str::to_owned),
            metrics: self.journal.latest().map(Metric::from).collect(),
        });
        let checkpoint = if reason.is_none() { self.folder.pack(&self.journal)? } else { None };
        Ok(Trained { outcome, checkpoint: checkpoint.map(Into::into) })
    }

    /// The last line that it printed is most often its own account.
    fn failure(&self, status: ExitStatus) -> String {
        let ending = match status.signal() {
            Some(signal) => format!("the program was ended by signal {signal}"),
            None => format!("the program exited with status {}", status.code().unwrap_or_default()),
        };
        let log = self.log.text();
        let last_line = log.lines().map(str::trim).rfind(|line| !line.is_empty());
        last_line.map_or(ending.clone(), |line| format!("{ending}: {line}"))
    }
}

async fn wait(child: &mut Child, deadline: Instant) -> io::Result<ExitStatus> {
    if let Ok(status) = timeout_at(deadline, pin!(child.wait())).await {
        return status;
    }
    child.kill().await?;
    child.wait().await
}

/// Whether any of the children that `wait` covers still runs. Those that have exited are reaped.
fn has_children<T>(wait: fn(WaitOptions) -> rustix::io::Result<Option<T>>) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            waited => return waited.is_ok(),
        }
    }
}
