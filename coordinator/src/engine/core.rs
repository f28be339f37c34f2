//! Keeps the scheduler and the store in step.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::time::{Duration, Instant};

use odesweep_proto::v1::{AcquireResponse, Progress};
use tokio::sync::oneshot;
use tonic::Status;

use crate::metrics::{Counters, Event};
use crate::scheduler::{Action, Demand, Grant, Offer, Race, Scheduler, Stale, SweepKey, Ticket};
use crate::store::{Findings, Heartbeat, RevisionKey, Store, Submission};
use crate::{Backlog, Config, StoreError};

/// The engine wakes at every deadline. If it is this late for one, the process was suspended.
const OVERSLEEP: Duration = Duration::from_secs(1);

type Reply<T> = oneshot::Sender<Result<T, Status>>;

/// A coordinator's state.
pub(crate) struct Core {
    pub(super) store: Store,
    pub(super) scheduler: Scheduler,
    /// When the open transaction began.
    pub(super) now: Instant,
    /// Of the sweeps that stop early.
    pub(super) races: BTreeMap<SweepKey, (RevisionKey, Race)>,
    pub(super) numerics_version: u32,
    counters: Counters,
    /// Each waiting slot, and how many extra leases it takes.
    idle: HashMap<Ticket, (Reply<AcquireResponse>, u32)>,
    answers: Vec<Box<dyn FnOnce() + Send>>,
    /// The store's count of changes at the last commit.
    changes: u64,
    has_heard_progress: bool,
}

impl Core {
    /// Rebuilds the scheduler from the store.
    pub(crate) fn restore(store: Store, config: &Config) -> Result<Self, StoreError> {
        let Config { numerics_version, lease_duration, backlog, .. } = *config;
        let scheduler = Scheduler::new(numerics_version, lease_duration);
        let (races, counters, idle, answers, changes, has_heard_progress) = Default::default();
        let now = Instant::now();
        let mut core = Self {
            store,
            scheduler,
            now,
            races,
            numerics_version,
            counters,
            idle,
            answers,
            changes,
            has_heard_progress,
        };
        core.store.begin()?;
        match backlog {
            Backlog::Defer => core.store.expire_all()?,
            Backlog::Resume => {
                for (job, grant) in core.store.leased_jobs()? {
                    core.scheduler.on_restore(job, grant, now);
                }
                core.store.newest()?.into_iter().try_for_each(|revision| core.serve(revision))?;
            }
        }
        core.store.commit()?;
        // Loading a large backlog is not time that the leases' holders could have used.
        core.scheduler.on_wake(Instant::now());
        Ok(core)
    }

    /// For whatever the scheduler need not hear of.
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) fn counters(&self) -> &Counters {
        &self.counters
    }

    pub(crate) fn publish(
        &mut self,
        submission: &Submission,
        draft: Option<RevisionKey>,
    ) -> Result<Progress, StoreError> {
        let revision = self.store.publish(submission, draft)?;
        self.serve(revision)?;
        self.progress(revision)
    }

    pub(crate) fn cancel(&mut self, sweep: &str) -> Result<Progress, StoreError> {
        let (sweep, revision) = self.store.cancel(sweep)?;
        self.scheduler.on_cancel(sweep);
        self.races.remove(&sweep);
        self.progress(revision)
    }

    pub(crate) fn retry(&mut self, sweep: &str) -> Result<u64, StoreError> {
        let revived = self.store.retry(sweep)?;
        // Other sweeps may share what was revived.
        for revision in if revived > 0 { self.store.newest()? } else { Vec::new() } {
            let terms = self.store.terms(revision)?;
            if terms.is_some_and(|(sweep, _)| self.scheduler.serves(sweep)) {
                self.serve(revision)?;
            }
        }
        Ok(revived)
    }

    fn serve(&mut self, revision: RevisionKey) -> Result<(), StoreError> {
        if let Some((sweep, terms)) = self.store.terms(revision)? {
            let mut jobs = self.store.jobs(revision, self.numerics_version, None)?;
            if let Some(race) = self.start_race(sweep, revision)? {
                jobs.retain(|job| race.is_running(job.training));
            }
            self.scheduler.on_serve(sweep, terms, jobs, self.now);
        }
        Ok(())
    }

    /// Stores nothing from a lease that has ended.
    pub(crate) fn heartbeat(
        &mut self,
        heartbeat: &Heartbeat,
    ) -> Result<Result<Demand, Stale>, StoreError> {
        let demand = self.renew(heartbeat);
        if demand.is_ok() {
            self.store.record(heartbeat)?;
        }
        Ok(demand)
    }

    /// Returns whether the lease was still held. If not, nothing is stored.
    pub(crate) fn finish(
        &mut self,
        last: &Heartbeat,
        findings: &Findings,
    ) -> Result<bool, StoreError> {
        if self.renew(last).is_err() {
            self.counters.count(Event::Refused);
            return Ok(false);
        }
        let ending = self.store.finish(last, findings)?;
        self.counters.count(if findings.fault.is_some() { Event::Fault } else { Event::Returned });
        // Before the scheduler hears, or it would lease a training that has paused again.
        self.judge(last.lease.training)?;
        Ok(self.scheduler.on_finish(last.lease, ending, self.now).is_ok())
    }

    fn renew(&mut self, heartbeat: &Heartbeat) -> Result<Demand, Stale> {
        self.has_heard_progress = true;
        self.scheduler.on_heartbeat(heartbeat.lease, heartbeat.fraction, self.now)
    }

    pub(super) fn offer(
        &mut self,
        ticket: Ticket,
        offer: Offer,
        extra: u32,
        reply: Reply<AcquireResponse>,
    ) {
        self.idle.insert(ticket, (reply, extra));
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
        self.now = now;
        self.store.begin()
    }

    /// Expires what is overdue, commits, and answers. Returns whether any progress has changed.
    pub(super) fn commit(&mut self) -> Result<bool, StoreError> {
        self.scheduler.on_tick(self.now);
        self.carry_out_actions()?;
        self.store.commit()?;
        self.answers.drain(..).for_each(|answer| answer());
        let has_written = mem::replace(&mut self.changes, self.store.changes()) < self.changes;
        Ok(mem::take(&mut self.has_heard_progress) || has_written)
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
                Action::Grant(ticket, grant) => {
                    let mut work = self.grant(&grant)?;
                    while work.extra.len() < self.idle[&ticket].1 as usize
                        && let Some(more) = self.scheduler.on_spare_room(&grant.worker, self.now)
                    {
                        work.extra.push(self.grant(&more)?);
                    }
                    self.answer_slot(ticket, Ok(work));
                }
                Action::Refuse { ticket, required } => {
                    tracing::warn!("refused a worker with another numerics version");
                    let refusal = format!(
                        "its numerics version is not {required}; run the same odesweep on both"
                    );
                    self.answer_slot(ticket, Err(Status::failed_precondition(refusal)));
                }
                Action::Expire(lease) => {
                    tracing::warn!(training = %lease.training, attempt = lease.attempt, "a lease expired");
                    self.counters.count(Event::Expired);
                    self.store.expire(lease)?;
                }
                Action::Charge(training, history) => self.store.charge(training, history)?,
                Action::GiveUp(training) => {
                    tracing::warn!(%training, "gave up after repeated faults");
                    self.store.give_up(training)?;
                    self.judge(training)?;
                }
                Action::SetAside(worker) => {
                    tracing::warn!(
                        worker = &*worker,
                        "set aside a worker on which every trial fails"
                    );
                }
            }
        }
        Ok(())
    }

    fn grant(&self, grant: &Grant) -> Result<AcquireResponse, StoreError> {
        let (lease, worker) = (grant.lease, &*grant.worker.name);
        tracing::debug!(training = %lease.training, attempt = lease.attempt, worker, "leased");
        self.counters.count(Event::Granted);
        self.store.grant(grant, self.pause_of(lease.training))
    }

    fn answer_slot(&mut self, ticket: Ticket, answer: Result<AcquireResponse, Status>) {
        let reply = self.idle.remove(&ticket).map(|(reply, _)| reply);
        self.answer_after_commit(reply.expect("actions precede the ticket's withdrawal"), answer);
    }
}
