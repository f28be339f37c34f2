//! Decides which slot works on which training.
//!
//! The scheduler has no sockets, no disk and no clock. Events enter through the `on_*` methods,
//! time is an argument, and what must be done about them leaves through [`Scheduler::poll`].
//! A lease costs time in the logarithm of the jobs, and in proportion to the sweeps.

mod backlog;
mod leases;
mod outlook;
mod pool;
mod queue;
mod race;
#[cfg(test)]
mod tests;
mod types;

use std::collections::VecDeque;
use std::iter;
use std::time::{Duration, Instant};

use odesweep_sweeps::TrainingId;

use self::backlog::Backlog;
use self::leases::Leases;
use self::pool::{Pool, SUSPICIOUS_TRIALS};
pub(crate) use self::race::{Entrant, Race, Standing};
pub(crate) use self::types::{
    Action, Capacity, Demand, Ending, Grant, History, Job, Lease, Need, Offer, SlotKind, Stale,
    SweepKey, Terms, Ticket, Worker,
};

/// The fault at which a training is given up.
const MAX_FAULTS: u32 = 3;

pub(crate) struct Scheduler {
    numerics_version: u32,
    backlog: Backlog,
    pool: Pool,
    leases: Leases,
    actions: VecDeque<Action>,
}

impl Scheduler {
    pub(crate) fn new(numerics_version: u32, lease_duration: Duration) -> Self {
        let (backlog, pool, actions) = Default::default();
        Self { numerics_version, backlog, pool, leases: Leases::new(lease_duration), actions }
    }

    /// A lease was held when the coordinator last stopped. Its holder gets one lease's time to
    /// return. These events come before all others.
    pub(crate) fn on_restore(&mut self, job: Job, grant: Grant, now: Instant) {
        self.backlog.restore_leased(job);
        self.pool.occupy(&grant);
        self.leases.start(grant, now);
    }

    /// These, and no others, are the unfinished jobs that a sweep needs.
    pub(crate) fn on_serve(
        &mut self,
        sweep: SweepKey,
        terms: Terms,
        jobs: impl IntoIterator<Item = Job>,
        now: Instant,
    ) {
        self.backlog.claim(sweep, terms, jobs);
        self.dispatch(now);
    }

    /// A sweep needs these jobs too, and those no longer.
    pub(crate) fn on_revise(
        &mut self,
        sweep: SweepKey,
        needed: Vec<Job>,
        unneeded: impl IntoIterator<Item = TrainingId>,
        now: Instant,
    ) {
        unneeded.into_iter().for_each(|training| self.backlog.release(sweep, training));
        self.backlog.extend_claim(sweep, needed);
        self.dispatch(now);
    }

    /// A sweep needs nothing any more. Its leases last until their holders have saved their work.
    pub(crate) fn on_cancel(&mut self, sweep: SweepKey) {
        self.backlog.disclaim(sweep);
    }

    /// A slot is idle, and waits until it is granted a lease or is withdrawn.
    pub(crate) fn on_offer(&mut self, ticket: Ticket, offer: Offer, now: Instant) {
        if offer.numerics_version == self.numerics_version {
            self.pool.add_slot(ticket, offer.worker);
            self.dispatch(now);
        } else {
            self.actions.push_back(Action::Refuse { ticket, required: self.numerics_version });
        }
    }

    /// A slot that was just granted a lease can take a program along, if that is next in line.
    pub(crate) fn on_spare_room(&mut self, worker: &Worker, now: Instant) -> Option<Grant> {
        let (lease, is_exclusive) = self.backlog.take(worker.capacity, |need| need.is_program)?;
        let grant = Grant { lease, worker: worker.clone(), is_exclusive };
        self.pool.occupy(&grant);
        self.leases.start(grant.clone(), now);
        Some(grant)
    }

    /// A slot stopped waiting.
    pub(crate) fn on_withdraw(&mut self, ticket: Ticket) {
        self.pool.remove_slot(ticket);
    }

    /// A lease's holder is alive, and has done this part of its training.
    pub(crate) fn on_heartbeat(
        &mut self,
        lease: Lease,
        fraction: f64,
        now: Instant,
    ) -> Result<Demand, Stale> {
        self.leases.renew(lease, fraction, now)?;
        let is_wanted = self.claimants(lease.training).next().is_some();
        Ok(if is_wanted { Demand::Wanted } else { Demand::Unwanted })
    }

    /// A lease's holder is done with it.
    pub(crate) fn on_finish(
        &mut self,
        lease: Lease,
        ending: Ending,
        now: Instant,
    ) -> Result<(), Stale> {
        let held = self.leases.end(lease)?;
        let (training, worker, spent) = (lease.training, &held.grant.worker, now - held.since);
        let history = self.backlog.history(training);
        match ending {
            Ending::Complete => {
                self.pool.credit(&worker.name);
                self.backlog.end(training, spent);
            }
            Ending::Unfinished => self.backlog.put_back(training, spent, 0),
            Ending::OutOfMemory => {
                history.ran_out_of_memory = true;
                self.retry_unless(held.grant.is_exclusive, training, spent);
            }
            Ending::Fault(reason) => {
                history.faults += 1;
                let is_hopeless = history.faults >= MAX_FAULTS;
                self.retry_unless(is_hopeless, training, spent);
                if self.pool.blame(&held.grant, reason, now) {
                    self.actions.push_back(Action::SetAside(worker.name.clone()));
                }
            }
        }
        self.pool.vacate(&held.grant);
        self.dispatch(now);
        Ok(())
    }

    /// The coordinator was suspended and could hear no heartbeat, so every lease starts afresh.
    pub(crate) fn on_wake(&mut self, now: Instant) {
        self.leases.renew_all(now);
    }

    /// Time has passed. An expiry is no fault of the training's: machines are preempted all the time.
    pub(crate) fn on_tick(&mut self, now: Instant) {
        while let Some(held) = self.leases.end_overdue(now) {
            self.actions.push_back(Action::Expire(held.grant.lease));
            // But one that keeps expiring may be taking its workers down, and must not hold up the rest.
            let Lease { training, attempt } = held.grant.lease;
            let overtakers = if attempt >= MAX_FAULTS { usize::MAX } else { 0 };
            self.backlog.put_back(training, now - held.since, overtakers);
            self.pool.vacate(&held.grant);
        }
        self.pool.readmit(now);
        self.dispatch(now);
    }

    /// The sweeps that need a job.
    pub(crate) fn claimants(&self, training: TrainingId) -> impl Iterator<Item = SweepKey> {
        self.backlog.claimants(training)
    }

    /// When [`on_tick`](Self::on_tick) next has something to do.
    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        iter::chain(self.leases.next_deadline(), self.pool.next_return()).min()
    }

    /// The next thing to do, in the order in which they must be done.
    pub(crate) fn poll(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// A job that is retried lets others go first. A broken worker then shows itself on those,
    /// and is set aside before it has used up any job's attempts.
    fn retry_unless(&mut self, is_hopeless: bool, training: TrainingId, spent: Duration) {
        if is_hopeless {
            self.actions.push_back(Action::GiveUp(training));
            self.backlog.end(training, spent);
        } else {
            self.actions.push_back(Action::Charge(training, *self.backlog.history(training)));
            self.backlog.put_back(training, spent, SUSPICIOUS_TRIALS);
        }
    }

    fn dispatch(&mut self, now: Instant) {
        while let Some((ticket, grant)) = self.next_match() {
            self.pool.occupy(&grant);
            self.leases.start(grant.clone(), now);
            self.actions.push_back(Action::Grant(ticket, grant));
        }
    }

    fn next_match(&mut self) -> Option<(Ticket, Grant)> {
        let Self { pool, backlog, .. } = self;
        let mut gpus = pool.candidates().filter(|(capacity, _)| capacity.kind == SlotKind::Gpu);
        let mut offer =
            |(capacity, ticket), is_wanted| Some((ticket, backlog.take(capacity, is_wanted)?));
        let on_gpu = gpus.find_map(|slot| offer(slot, Need::belongs_on_a_gpu));
        drop(gpus);
        let (ticket, (lease, is_exclusive)) =
            on_gpu.or_else(|| pool.candidates().find_map(|slot| offer(slot, |_| true)))?;
        Some((ticket, Grant { lease, worker: self.pool.remove_slot(ticket)?, is_exclusive }))
    }
}
