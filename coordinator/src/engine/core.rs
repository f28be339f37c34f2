//! Keeps the scheduler and the store in step.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use odesweep_proto::v1::{AcquireResponse, Progress};
use odesweep_sweeps::Metrics;
use tokio::sync::oneshot;
use tonic::Status;

use crate::scheduler::{Action, Lease, Offer, Scheduler, Ticket};
use crate::store::{Findings, Store, Submission};
use crate::{Backlog, Config, StoreError};

/// The engine wakes at every deadline. If it is this late for one, the process was suspended.
const OVERSLEEP: Duration = Duration::from_secs(1);

type Reply<T> = oneshot::Sender<Result<T, Status>>;

/// How far the work under one lease has come.
pub(crate) struct Heartbeat {
    pub(crate) lease: Lease,
    pub(crate) fraction: f64,
    pub(crate) epochs: Vec<(u32, Metrics)>,
}

struct IdleSlot {
    worker: String,
    reply: Reply<AcquireResponse>,
}

/// A coordinator's state.
pub(crate) struct Core {
    store: Store,
    scheduler: Scheduler,
    numerics_version: u32,
    idle: HashMap<Ticket, IdleSlot>,
    /// When the open transaction began.
    now: Instant,
    changes_before: u64,
    answers: Vec<Box<dyn FnOnce() + Send>>,
}

impl Core {
    /// Rebuilds the scheduler from the store.
    pub(crate) fn restore(store: Store, config: &Config) -> Result<Self, StoreError> {
        match config.backlog {
            Backlog::Resume => store.serve_all()?,
            Backlog::Defer => store.end_all_leases()?,
        }
        let Config { numerics_version, lease_duration, .. } = *config;
        let (mut scheduler, now) =
            (Scheduler::new(numerics_version, lease_duration), Instant::now());
        for job in store.leased_jobs()? {
            scheduler.on_restore(job, now);
        }
        scheduler.on_plan(store.wanted_jobs(numerics_version)?, now);
        let (idle, answers) = Default::default();
        Ok(Self { store, scheduler, numerics_version, idle, now, changes_before: 0, answers })
    }

    /// For reading. Whatever changes the store goes through the methods below.
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) fn submit(&mut self, submission: &Submission) -> Result<Progress, StoreError> {
        let revision = self.store.submit(submission)?;
        self.scheduler.on_plan(self.store.wanted_jobs(self.numerics_version)?, self.now);
        self.store.progress(revision)
    }

    /// Returns whether the lease is still held.
    pub(crate) fn heartbeat(&mut self, heartbeat: &Heartbeat) -> Result<bool, StoreError> {
        let Heartbeat { lease, fraction, epochs } = heartbeat;
        let is_held = self.scheduler.on_heartbeat(*lease, self.now).is_ok();
        if is_held {
            self.store.record_progress(lease.training, *fraction, epochs)?;
        }
        Ok(is_held)
    }

    /// Returns whether the lease was still held. If not, nothing is stored.
    pub(crate) fn finish(
        &mut self,
        last: &Heartbeat,
        findings: &Findings,
    ) -> Result<bool, StoreError> {
        if !self.heartbeat(last)? {
            return Ok(false);
        }
        let ending = self.store.finish(last.lease, findings)?;
        Ok(self.scheduler.on_finish(last.lease, ending, self.now).is_ok())
    }

    pub(super) fn offer(
        &mut self,
        ticket: Ticket,
        offer: Offer,
        worker: String,
        reply: Reply<AcquireResponse>,
    ) {
        self.idle.insert(ticket, IdleSlot { worker, reply });
        self.scheduler.on_offer(ticket, offer, self.now);
    }

    pub(super) fn withdraw(&mut self, ticket: Ticket) {
        self.idle.remove(&ticket);
        self.scheduler.on_withdraw(ticket);
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.scheduler.next_deadline()
    }

    pub(super) fn begin(&mut self, now: Instant) -> Result<(), StoreError> {
        if self.next_deadline().is_some_and(|deadline| deadline + OVERSLEEP < now) {
            self.scheduler.on_wake(now);
        }
        (self.now, self.changes_before) = (now, self.store.changes());
        self.store.begin()
    }

    /// Expires what is overdue, commits, and answers. Returns whether anything was written.
    pub(super) fn commit(&mut self) -> Result<bool, StoreError> {
        self.scheduler.on_tick(self.now);
        self.carry_out_actions()?;
        self.store.commit()?;
        self.answers.drain(..).for_each(|answer| answer());
        Ok(self.store.changes() > self.changes_before)
    }

    pub(super) fn answer_after_commit<T: Send + 'static>(
        &mut self,
        reply: Reply<T>,
        answer: Result<T, Status>,
    ) {
        // A caller that has hung up needs no answer, and a lease that it was granted expires.
        self.answers.push(Box::new(move || drop(reply.send(answer))));
    }

    pub(super) fn carry_out_actions(&mut self) -> Result<(), StoreError> {
        while let Some(action) = self.scheduler.poll() {
            match action {
                Action::Grant { ticket, lease } => {
                    let IdleSlot { worker, reply } = self.take_idle(ticket);
                    tracing::debug!(training = %lease.training, lease.attempt, worker, "leased");
                    let work = self.store.grant(lease, &worker)?;
                    self.answer_after_commit(reply, Ok(work));
                }
                Action::Refuse { ticket, required } => {
                    let IdleSlot { worker, reply } = self.take_idle(ticket);
                    tracing::warn!(worker, "refused a worker with another numerics version");
                    let refusal = Status::failed_precondition(format!(
                        "its numerics version is not {required}; run the same odesweep on both"
                    ));
                    self.answer_after_commit(reply, Err(refusal));
                }
                Action::Expire(lease) => {
                    tracing::warn!(training = %lease.training, lease.attempt, "a lease expired");
                    self.store.end_lease(lease.training)?;
                }
                Action::GiveUp(training) => {
                    tracing::warn!(%training, "gave up after repeated faults");
                    self.store.give_up(training)?;
                }
            }
        }
        Ok(())
    }

    fn take_idle(&mut self, ticket: Ticket) -> IdleSlot {
        self.idle.remove(&ticket).expect("actions are carried out before a ticket can be withdrawn")
    }
}
