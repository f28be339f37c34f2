//! The leases that are held, and when each runs out.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use odesweep_sweeps::TrainingId;

use super::{Grant, Lease, Stale};

pub(super) struct Leases {
    duration: Duration,
    held: HashMap<TrainingId, Held>,
    deadlines: BTreeSet<(Instant, TrainingId)>,
}

pub(super) struct Held {
    pub(super) grant: Grant,
    pub(super) since: Instant,
    /// The part of the training that is done.
    pub(super) fraction: f64,
    deadline: Instant,
}

impl Leases {
    pub(super) fn new(duration: Duration) -> Self {
        Self { duration, held: HashMap::new(), deadlines: BTreeSet::new() }
    }

    pub(super) fn start(&mut self, grant: Grant, now: Instant) {
        self.hold(Held { grant, since: now, fraction: 0.0, deadline: now }, now);
    }

    pub(super) fn renew(&mut self, lease: Lease, fraction: f64, now: Instant) -> Result<(), Stale> {
        let held = self.end(lease)?;
        self.hold(Held { fraction: held.fraction.max(fraction), ..held }, now);
        Ok(())
    }

    pub(super) fn renew_all(&mut self, now: Instant) {
        self.deadlines.clear();
        std::mem::take(&mut self.held).into_values().for_each(|held| self.hold(held, now));
    }

    pub(super) fn end(&mut self, lease: Lease) -> Result<Held, Stale> {
        self.get(lease.training).filter(|held| held.grant.lease == lease).ok_or(Stale)?;
        let held = self.held.remove(&lease.training).ok_or(Stale)?;
        self.deadlines.remove(&(held.deadline, lease.training));
        Ok(held)
    }

    /// Ends the lease that ran out first, if one has.
    pub(super) fn end_overdue(&mut self, now: Instant) -> Option<Held> {
        self.next_deadline().filter(|&deadline| deadline <= now)?;
        self.held.remove(&self.deadlines.pop_first()?.1)
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.deadlines.first().map(|&(deadline, _)| deadline)
    }

    pub(super) fn get(&self, training: TrainingId) -> Option<&Held> {
        self.held.get(&training)
    }

    fn hold(&mut self, held: Held, now: Instant) {
        let (training, deadline) = (held.grant.lease.training, now + self.duration);
        self.deadlines.insert((deadline, training));
        self.held.insert(training, Held { deadline, ..held });
    }
}
