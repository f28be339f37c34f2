//! The slot's own end: takes assignments from its worker and gives them to a trainer.

use std::error::Error;
use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream as StdUnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::executor::block_on_stream;
use futures::{StreamExt, TryStreamExt, future};
use odesweep_proto::v1::slot_event::Kind;
use odesweep_proto::v1::{
    Assignment, Epoch, Evaluated, Outcome, Ready, SlotCommand, SlotEvent, Trained, Trial, Verdict,
    slot_command,
};
use prost::Message;
use prost::bytes::Bytes;
use rustix::process::{Signal, kill_current_process_group};
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::codec::Framed;

use crate::program::Programs;

/// A batch can take microseconds, and nobody reads a progress bar that fast.
const FRACTION_INTERVAL: Duration = Duration::from_millis(100);

/// A fault of the machinery, after which the trial is tried again. Divergence is an [`Outcome`].
pub type TrainerError = Box<dyn Error + Send + Sync>;

/// What a slot does with its trials. `data` is the task's dataset, if it has one.
pub trait Trainer {
    /// Runs the trial's training, going on from `resume` if there is one, until its end or its `pause`.
    fn train(
        &mut self,
        trial: &Trial,
        data: Option<&Path>,
        resume: Option<&[u8]>,
        reporter: &mut Reporter,
    ) -> Result<Trained, TrainerError>;

    /// Gives one outcome for each of the trial's evaluations, in order.
    fn evaluate(
        &mut self,
        trial: &Trial,
        data: Option<&Path>,
        checkpoint: &[u8],
    ) -> Result<Vec<Outcome>, TrainerError>;
}

/// Tells the worker how a training is going, without ever making the training wait.
pub struct Reporter {
    events: UnboundedSender<Kind>,
    last_fraction: Instant,
    shared: Arc<Shared>,
}

/// What the relay and the trials tell each other.
#[derive(Default)]
struct Shared {
    is_save_due: AtomicBool,
    is_leaving: AtomicBool,
    /// The folder of the programs, once one has been run.
    scratch: OnceLock<PathBuf>,
}

impl Reporter {
    /// Reports the part of the training that is done. Cheap enough to call after every batch.
    pub fn fraction(&mut self, fraction: f64) {
        if self.last_fraction.elapsed() >= FRACTION_INTERVAL {
            self.last_fraction = Instant::now();
            self.send(Kind::Fraction(fraction));
        }
    }

    /// Adds a point to the training's curve.
    pub fn epoch(&mut self, epoch: Epoch) {
        self.send(Kind::Epoch(epoch));
    }

    /// Whether the worker is waiting for a [`checkpoint`](Self::checkpoint). Ask after every batch.
    pub fn wants_checkpoint(&self) -> bool {
        self.shared.is_save_due.load(Ordering::Relaxed)
    }

    /// Gives the training's state, which must cover every epoch reported so far and no other.
    pub fn checkpoint(&mut self, state: Vec<u8>) {
        self.shared.is_save_due.store(false, Ordering::Relaxed);
        self.send(Kind::Checkpoint(state.into()));
    }

    /// Whether the worker will end this slot once it is saved.
    pub(crate) fn is_leaving(&self) -> bool {
        self.shared.is_leaving.load(Ordering::Relaxed)
    }

    pub(crate) fn send(&self, event: Kind) {
        // The relay only stops by ending the process.
        self.events.unbounded_send(event).ok();
    }
}

/// Makes this process a slot of the worker that started it. The process exits as soon as that
/// worker is gone, even in the middle of a trial.
pub fn serve_slot(mut trainer: impl Trainer) -> ! {
    let (assign, assignments) = unbounded();
    let (events, outbox) = unbounded();
    let shared = Arc::<Shared>::default();
    let mut reporter = Reporter { events, last_fraction: Instant::now(), shared: shared.clone() };
    thread::spawn(move || {
        if let Err(error) = relay(&assign, &shared, outbox) {
            tracing::error!("a slot lost its worker: {error}");
        }
        if let Some(scratch) = shared.scratch.get() {
            fs::remove_dir_all(scratch).ok();
            kill_current_process_group(Signal::KILL).ok();
        }
        process::exit(0)
    });

    reporter.send(Kind::Ready(Ready {}));
    let mut programs = None;
    for assignment in block_on_stream(assignments) {
        let work =
            AssertUnwindSafe(|| perform(&mut trainer, &mut programs, assignment, &mut reporter));
        let last_event = match catch_unwind(work) {
            Ok(Ok(evaluated)) => Kind::Evaluated(evaluated),
            Ok(Err(error)) => Kind::Fault(error.to_string()),
            Err(panic) => {
                let message = panic.downcast_ref::<String>().map(String::as_str);
                let message = message.or(panic.downcast_ref::<&str>().copied());
                Kind::Fault(format!("the trainer panicked: {}", message.unwrap_or("no message")))
            }
        };
        reporter.send(last_event);
    }
    process::exit(0)
}

fn perform(
    trainer: &mut impl Trainer,
    programs: &mut Option<Programs>,
    assignment: Assignment,
    reporter: &mut Reporter,
) -> Result<Evaluated, TrainerError> {
    fn path(bytes: &[u8]) -> &Path {
        Path::new(OsStr::from_bytes(bytes))
    }
    let (trial, data) =
        (assignment.trial.unwrap_or_default(), assignment.data_path.as_deref().map(path));
    let has_succeeded = |trained: &Trained| {
        trained.outcome.as_ref().is_some_and(|outcome| outcome.verdict() == Verdict::Succeeded)
    };
    if let Some(scratch) = assignment.scratch_path.as_deref().map(path) {
        reporter.shared.scratch.get_or_init(|| scratch.into());
        let programs = match programs {
            Some(programs) => programs,
            none => none.insert(Programs::new(scratch)?),
        };
        let (trained, is_spent) =
            programs.run(&trial, data, assignment.checkpoint.as_deref(), reporter)?;
        // A program evaluates itself.
        let count = if has_succeeded(&trained) { trial.evaluations_json.len() } else { 0 };
        reporter.send(Kind::Trained(trained));
        let success = Outcome { verdict: Verdict::Succeeded.into(), ..Outcome::default() };
        return Ok(Evaluated { outcomes: vec![success; count], is_spent });
    }
    let checkpoint = match assignment.checkpoint {
        Some(checkpoint) if assignment.is_trained => Some(Bytes::from(checkpoint)),
        resume => {
            let trained = trainer.train(&trial, data, resume.as_deref(), reporter)?;
            reporter.send(Kind::Trained(trained.clone()));
            has_succeeded(&trained).then_some(trained.checkpoint).flatten()
        }
    };
    let Some(checkpoint) = checkpoint else { return Ok(Evaluated::default()) };
    let outcomes = trainer.evaluate(&trial, data, &checkpoint)?;
    assert_eq!(outcomes.len(), trial.evaluations_json.len(), "one outcome for each evaluation");
    Ok(Evaluated { outcomes, is_spent: false })
}

/// Carries messages both ways until the worker's end of the socket closes.
#[tokio::main(flavor = "current_thread")]
async fn relay(
    assignments: &UnboundedSender<Assignment>,
    shared: &Shared,
    events: UnboundedReceiver<Kind>,
) -> io::Result<()> {
    // Slurm and systemd signal every process of a job. The slot must live until it has saved, and
    // a signal that has a listener no longer ends a process.
    let _ignored = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let socket = StdUnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.set_nonblocking(true)?;
    let (sink, frames) = Framed::new(UnixStream::from_std(socket)?, super::codec()).split();
    let obey = |frame| {
        let command = SlotCommand::decode(frame)?.kind;
        let save =
            if let Some(slot_command::Kind::Save(save)) = command { Some(save) } else { None };
        shared.is_leaving.store(save.is_some_and(|save| save.is_last), Ordering::Relaxed);
        shared.is_save_due.store(save.is_some(), Ordering::Relaxed);
        match command {
            Some(slot_command::Kind::Assignment(assignment)) => {
                assignments.unbounded_send(assignment).map_err(io::Error::other)
            }
            _ => Ok(()),
        }
    };
    let incoming = frames.try_for_each(|frame| future::ready(obey(frame)));
    let outgoing = events
        .map(|kind| Ok(Bytes::from(SlotEvent { kind: Some(kind) }.encode_to_vec())))
        .forward(sink);
    tokio::select! {
        ended = incoming => ended,
        ended = outgoing => ended,
    }
}
