//! Decides which slot works on which training.
//!
//! The scheduler has no sockets, no disk and no clock. Events enter through the `on_*` methods,
//! time is an argument, and what must be done about them leaves through [`Scheduler::poll`].

mod queue;
#[cfg(test)]
mod tests;
mod types;

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::mem;
use std::time::{Duration, Instant};

use odesweep_sweeps::TrainingId;

use self::queue::Queue;
pub(crate) use self::types::{Action, Ending, Job, Lease, Offer, Stale, Ticket};

/// The fault at which a training is given up.
pub(crate) const MAX_FAULTS: u32 = 3;

pub(crate) struct Scheduler {
    numerics_version: u32,
    lease_duration: Duration,
    queue: Queue,
    held: HashMap<TrainingId, Held>,
    deadlines: BTreeSet<(Instant, TrainingId)>,
    actions: VecDeque<Action>,
}

/// A job under a lease.
struct Held {
    job: Job,
    deadline: Instant,
    /// False once no sweep needs the job: it may finish, but is not queued again.
    is_wanted: bool,
}

impl Scheduler {
    pub(crate) fn new(numerics_version: u32, lease_duration: Duration) -> Self {
        Self {
            numerics_version,
            lease_duration,
            queue: Queue::default(),
            held: HashMap::new(),
            deadlines: BTreeSet::new(),
            actions: VecDeque::new(),
        }
    }

    /// A lease was held when the coordinator last stopped. Its holder gets one lease's time to return.
    pub(crate) fn on_restore(&mut self, job: Job, now: Instant) {
        self.hold(Held { job, deadline: now + self.lease_duration, is_wanted: false });
    }

    /// These, and no others, are the unfinished jobs that some sweep needs.
    pub(crate) fn on_plan(&mut self, jobs: impl IntoIterator<Item = Job>, now: Instant) {
        self.queue.clear_jobs();
        self.held.values_mut().for_each(|held| held.is_wanted = false);
        for job in jobs {
            match self.held.get_mut(&job.training) {
                Some(held) => (held.job.rank, held.is_wanted) = (job.rank, true),
                None => self.queue.push_job(job),
            }
        }
        self.dispatch(now);
    }

    /// A slot is idle, and waits until it is granted a lease or is withdrawn.
    pub(crate) fn on_offer(&mut self, ticket: Ticket, offer: Offer, now: Instant) {
        if offer.numerics_version == self.numerics_version {
            self.queue.push_slot(ticket, offer.device);
            self.dispatch(now);
        } else {
            self.actions.push_back(Action::Refuse { ticket, required: self.numerics_version });
        }
    }

    /// A slot stopped waiting.
    pub(crate) fn on_withdraw(&mut self, ticket: Ticket) {
        self.queue.remove_slot(ticket);
    }

    /// A lease's holder is alive.
    pub(crate) fn on_heartbeat(&mut self, lease: Lease, now: Instant) -> Result<(), Stale> {
        let held = self.release(lease)?;
        self.hold(Held { deadline: now + self.lease_duration, ..held });
        Ok(())
    }

    /// A lease's holder is done with it.
    pub(crate) fn on_finish(
        &mut self,
        lease: Lease,
        ending: Ending,
        now: Instant,
    ) -> Result<(), Stale> {
        let mut held = self.release(lease)?;
        held.job.faults += u32::from(ending == Ending::Fault);
        match ending {
            Ending::Complete => {}
            Ending::Fault if held.job.faults >= MAX_FAULTS => {
                self.actions.push_back(Action::GiveUp(lease.training));
            }
            Ending::Fault | Ending::Unfinished => self.requeue(held),
        }
        self.dispatch(now);
        Ok(())
    }

    /// The coordinator was suspended and could hear no heartbeat, so every lease starts afresh.
    pub(crate) fn on_wake(&mut self, now: Instant) {
        self.deadlines.clear();
        for held in mem::take(&mut self.held).into_values() {
            self.hold(Held { deadline: now + self.lease_duration, ..held });
        }
    }

    /// Time has passed. An expiry is no fault of the training's: machines are preempted all the time.
    pub(crate) fn on_tick(&mut self, now: Instant) {
        while let Some(&(deadline, training)) = self.deadlines.first()
            && deadline <= now
        {
            self.deadlines.pop_first();
            if let Some(held) = self.held.remove(&training) {
                self.actions.push_back(Action::Expire(held.job.lease()));
                self.requeue(held);
            }
        }
        self.dispatch(now);
    }

    /// When [`on_tick`](Self::on_tick) next has something to do.
    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        self.deadlines.first().map(|&(deadline, _)| deadline)
    }

    /// The next thing to do, in the order in which they must be done.
    pub(crate) fn poll(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    fn dispatch(&mut self, now: Instant) {
        while let Some((ticket, mut job)) = self.queue.pop_match() {
            job.last_attempt += 1;
            self.actions.push_back(Action::Grant { ticket, lease: job.lease() });
            self.hold(Held { job, deadline: now + self.lease_duration, is_wanted: true });
        }
    }

    fn hold(&mut self, held: Held) {
        self.deadlines.insert((held.deadline, held.job.training));
        self.held.insert(held.job.training, held);
    }

    fn release(&mut self, lease: Lease) -> Result<Held, Stale> {
        let held = match self.held.entry(lease.training) {
            Entry::Occupied(entry) if entry.get().job.lease() == lease => entry.remove(),
            _ => return Err(Stale),
        };
        self.deadlines.remove(&(held.deadline, lease.training));
        Ok(held)
    }

    fn requeue(&mut self, held: Held) {
        if held.is_wanted {
            self.queue.push_job(held.job);
        }
    }
}
