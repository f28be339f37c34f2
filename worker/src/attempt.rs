//! One attempt at a trial, from its lease until the slot is done with it.

use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use odesweep_proto::blob::{self, parse_digest};
use odesweep_proto::v1::slot_command::Kind as Command;
use odesweep_proto::v1::slot_event::Kind as Event;
use odesweep_proto::v1::{
    self, AcquireResponse, Assignment, Checkpoint, FinishRequest, LeaseProgress, Parcel, Save,
};
use prost::bytes::Bytes;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep, timeout};

use crate::blobs::{fetch_checkpoint, send_checkpoint};
use crate::error::Fault;
use crate::leases::HeldLease;
use crate::slot::Slot;
use crate::worker::Worker;

/// A download is repeated whenever it fails, so a blob that cannot be read would hold its lease for ever.
const TIME_TO_FETCH: Duration = Duration::from_secs(3600);

/// What has been achieved under a lease. It is kept however the work ends, so that a fault during
/// an evaluation does not cost the training before it.
pub(crate) struct Attempt<'w> {
    worker: &'w Worker,
    lease: HeldLease,
    results: FinishRequest,
    /// The number of the curve's last epoch.
    epochs: u32,
    is_training: bool,
    is_program: bool,
    /// The newest state that the slot has given.
    checkpoint: Option<(Checkpoint, Bytes)>,
    /// The serial of the newest that the coordinator has been sent.
    uploaded: u32,
}

/// How the work ended, when it did without a fault.
#[derive(PartialEq, Eq)]
pub(crate) enum Ended {
    Done,
    /// The slot, or a process that it started, may still be at work.
    Interrupted,
}

impl<'w> Attempt<'w> {
    pub(crate) fn new(worker: &'w Worker, work: &AcquireResponse) -> Self {
        let progress = LeaseProgress { lease: work.lease.clone(), ..LeaseProgress::default() };
        Self {
            worker,
            lease: worker.leases.hold(progress),
            results: FinishRequest { is_unstarted: true, ..FinishRequest::default() },
            epochs: work.checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.epochs),
            is_training: !work.is_trained,
            is_program: work.trial.as_ref().is_some_and(|trial| trial.is_program),
            checkpoint: None,
            uploaded: 0,
        }
    }

    /// Has `slot` do the work, once `turn` has come. Only after [`Ended::Done`] is it fit for more.
    pub(crate) async fn run(
        &mut self,
        work: AcquireResponse,
        slot: &mut Slot,
        turn: impl Future,
    ) -> Result<Ended, Fault> {
        self.results.is_unstarted = false;
        let (worker, notices) = (self.worker, self.lease.notices.clone());
        let mut called_off = pin!(async {
            tokio::select! {
                () = worker.stop.cancelled() => {}
                () = notices.unwanted.cancelled() => {}
            }
        });
        let working = async {
            let (assignment, _turn) = tokio::select! {
                biased;
                () = &mut called_off => return Ok(Ended::Interrupted),
                prepared = async { (timeout(TIME_TO_FETCH, prepare(worker, work)).await, turn.await) } => prepared,
            };
            slot.log().clear();
            let mut assignment = assignment.map_err(|_| Fault::Unfetched)??;
            if self.is_program {
                worker.config.allows_commands.then_some(()).ok_or(Fault::NotAllowed)?;
                assignment.scratch_path = Some(slot.scratch()?.as_os_str().as_bytes().to_vec());
            }
            slot.send(Command::Assignment(assignment)).await?;
            tokio::select! {
                biased;
                ended = self.follow(slot) => return ended,
                () = called_off => {}
            }
            // A slot that dies now was probably ended along with the whole job, which is no fault.
            timeout(worker.config.timing.grace, self.save_and_leave(slot)).await.ok();
            Ok(Ended::Interrupted)
        };
        notices.lost.run_until_cancelled(working).await.unwrap_or(Ok(Ended::Interrupted))
    }

    /// Listens to the slot until the trial is done, and has it saved on the way.
    async fn follow(&mut self, slot: &mut Slot) -> Result<Ended, Fault> {
        let (link, timing) = (&*self.worker.link, self.worker.config.timing);
        let every = |period| {
            let mut ticks = interval_at(Instant::now() + period, period);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            ticks
        };
        let (mut saves, mut heartbeats) = (every(timing.checkpoint), every(timing.heartbeat));
        let mut stall = pin!(sleep(timing.stall));
        let mut upload = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                Some((checkpoint, sent)) = upload.next() => self.on_upload(checkpoint, sent),
                _ = saves.tick(), if self.is_training => slot.send(Command::Save(Save { is_last: false })).await?,
                _ = heartbeats.tick() => {
                    self.note_log(slot);
                    // A slow upload skips checkpoints, and never holds up the training.
                    if upload.is_empty() && let Some((checkpoint, bytes)) = self.unsent() {
                        upload.push(async move { (checkpoint, send_checkpoint(link, &bytes).await) });
                    }
                }
                event = slot.next_event() => {
                    stall.as_mut().reset(Instant::now() + timing.stall);
                    if let Some(ended) = self.on_event(event?)? {
                        return Ok(ended);
                    }
                }
                () = &mut stall => return Err(Fault::Stalled(timing.stall)),
            }
        }
    }

    async fn save_and_leave(&mut self, slot: &mut Slot) -> Result<(), Fault> {
        let serial = self.serial();
        slot.send(Command::Save(Save { is_last: true })).await?;
        while self.is_training && (self.is_program || self.serial() == serial) {
            self.on_event(slot.next_event().await?)?;
        }
        Ok(())
    }

    /// Says how the trial has ended, once it has.
    fn on_event(&mut self, event: Event) -> Result<Option<Ended>, Fault> {
        match event {
            Event::Ready(_) => {}
            Event::Fraction(fraction) => {
                self.lease.progress(|progress| progress.fraction = fraction)
            }
            Event::Epoch(epoch) => {
                self.epochs = epoch.number;
                self.lease.progress(|progress| progress.epochs.push(epoch));
            }
            Event::Log(log) => self.lease.progress(|progress| progress.log = Some(log)),
            Event::Checkpoint(bytes) => self.on_checkpoint(bytes),
            Event::Trained(trained) => {
                (self.results.training, self.is_training) = (trained.outcome, false);
                trained.checkpoint.into_iter().for_each(|bytes| self.on_checkpoint(bytes));
            }
            Event::Evaluated(evaluated) => {
                self.results.evaluations = evaluated.outcomes;
                return Ok(Some(if evaluated.is_spent { Ended::Interrupted } else { Ended::Done }));
            }
            Event::Fault(reason) => return Err(Fault::Reported(reason)),
        }
        Ok(None)
    }

    fn on_checkpoint(&mut self, bytes: Bytes) {
        let digest = blob::digest(&bytes).to_string();
        let checkpoint = Checkpoint { digest, epochs: self.epochs, serial: self.serial() + 1 };
        self.checkpoint = Some((checkpoint, bytes));
    }

    fn on_upload(&mut self, checkpoint: Checkpoint, sent: Result<(), tonic::Status>) {
        match sent {
            Ok(()) => {
                self.uploaded = checkpoint.serial;
                self.lease.progress(|progress| progress.checkpoint = Some(checkpoint));
            }
            Err(refusal) => tracing::warn!("a checkpoint was refused: {}", refusal.message()),
        }
    }

    fn serial(&self) -> u32 {
        self.checkpoint.as_ref().map_or(0, |(checkpoint, _)| checkpoint.serial)
    }

    fn unsent(&self) -> Option<(Checkpoint, Bytes)> {
        self.checkpoint.clone().filter(|_| self.serial() > self.uploaded)
    }

    fn note_log(&self, slot: &Slot) {
        if let Some(log) = slot.log().news() {
            self.lease.progress(|progress| progress.log = Some(log));
        }
    }

    /// Notes the slot's last words, and any fault.
    pub(crate) fn end(&mut self, slot: &Slot, fault: Option<Fault>) {
        self.note_log(slot);
        self.results.fault = fault.map(|fault| fault.report(&slot.log().text()));
        if let Some(v1::Fault { reason, .. }) = &self.results.fault {
            tracing::warn!(training = self.lease.training(), reason, "an attempt broke");
        }
    }

    /// Hands in all that is left.
    pub(crate) fn close(mut self) {
        let unsent = self.unsent().map(|(_, bytes)| bytes);
        let checkpoint = self.checkpoint.take().map(|(checkpoint, _)| checkpoint);
        // The heartbeats must not learn of a checkpoint before it is uploaded.
        let progress = Some(LeaseProgress { checkpoint, ..LeaseProgress::default() });
        let request = Some(FinishRequest { progress, ..self.results });
        self.worker.courier.send(self.lease, Parcel { request, checkpoint: unsent });
    }
}

async fn prepare(worker: &Worker, work: AcquireResponse) -> Result<Assignment, Fault> {
    let AcquireResponse { trial, is_trained, .. } = work;
    let mut assignment = Assignment { trial, is_trained, ..Assignment::default() };
    if let Some(digest) = work.data_digest {
        let path = worker.cache.fetch(&worker.link, parse_digest(&digest)?).await?;
        assignment.data_path = Some(path.into_os_string().into_vec());
    }
    if let Some(Checkpoint { digest, .. }) = work.checkpoint {
        assignment.checkpoint = Some(fetch_checkpoint(&worker.link, parse_digest(&digest)?).await?);
    }
    Ok(assignment)
}
