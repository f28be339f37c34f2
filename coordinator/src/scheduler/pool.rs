//! The workers: which have idle slots, and which may not have work now.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use odesweep_sweeps::TrainingId;

use super::{Capacity, Grant, SlotKind, Ticket, Worker};

/// A worker is set aside once this many different trials have failed on it, with none succeeding.
pub(super) const SUSPICIOUS_TRIALS: usize = 5;

/// It gets another chance after this long, since the trials may have been to blame after all.
pub(super) const TIME_ASIDE: Duration = Duration::from_secs(600);

/// Keeps a grant's cost from growing with the cluster.
const GPU_SLOTS_COMPARED: usize = 64;

#[derive(Default)]
pub(super) struct Pool {
    members: BTreeMap<Arc<str>, Member>,
    owners: HashMap<Ticket, Worker>,
    /// The idle slots of the members that may have work. No set is empty.
    available: BTreeMap<Capacity, BTreeSet<Ticket>>,
    returns: BTreeSet<(Instant, Arc<str>)>,
}

/// What is known of a worker.
#[derive(Default)]
pub(crate) struct Member {
    pub(crate) capacity: Capacity,
    pub(crate) idle: BTreeSet<Ticket>,
    pub(crate) busy: u32,
    /// Its last fault, while it is set aside.
    pub(crate) set_aside: Option<String>,
    exclusive_leases: u32,
    failed_in_a_row: BTreeSet<TrainingId>,
}

impl Member {
    fn is_present(&self) -> bool {
        self.busy > 0 || !self.idle.is_empty()
    }

    fn is_open(&self) -> bool {
        self.set_aside.is_none() && self.exclusive_leases == 0
    }
}

impl Pool {
    pub(super) fn add_slot(&mut self, ticket: Ticket, worker: Worker) {
        let first_seen = || Member { capacity: worker.capacity, ..Member::default() };
        let member = self.members.entry(worker.name.clone()).or_insert_with(first_seen);
        member.idle.insert(ticket);
        let (capacity, is_open) = (member.capacity, member.is_open());
        self.list(ticket, capacity, is_open);
        self.owners.insert(ticket, Worker { capacity, ..worker });
    }

    pub(super) fn remove_slot(&mut self, ticket: Ticket) -> Option<Worker> {
        let worker = self.owners.remove(&ticket)?;
        self.list(ticket, worker.capacity, false);
        self.update(&worker.name, |member| {
            member.idle.remove(&ticket);
        });
        Some(worker)
    }

    /// The longest-waiting slot of each capacity. Of a GPU's, it is one on the least busy card.
    pub(super) fn candidates(&self) -> impl Iterator<Item = (Capacity, Ticket)> {
        self.available.iter().filter_map(|(&capacity, tickets)| {
            let compared = if capacity.kind == SlotKind::Gpu { GPU_SLOTS_COMPARED } else { 1 };
            let busy = |ticket: &&Ticket| self.members[&self.owners[*ticket].name].busy;
            Some((capacity, *tickets.iter().take(compared).min_by_key(busy)?))
        })
    }

    pub(super) fn occupy(&mut self, grant: &Grant) {
        self.update(&grant.worker.name, |member| {
            member.capacity = grant.worker.capacity;
            member.busy += 1;
            member.exclusive_leases += u32::from(grant.is_exclusive);
        });
    }

    pub(super) fn vacate(&mut self, grant: &Grant) {
        self.update(&grant.worker.name, |member| {
            member.busy -= 1;
            member.exclusive_leases -= u32::from(grant.is_exclusive);
        });
    }

    pub(super) fn credit(&mut self, name: &Arc<str>) {
        self.update(name, |member| member.failed_in_a_row.clear());
    }

    /// Returns whether this fault sets the worker aside. The last worker of its kind never is: then
    /// a sweep whose every trial breaks would wait, where it should fail.
    pub(super) fn blame(&mut self, grant: &Grant, reason: String, now: Instant) -> bool {
        let Worker { name, capacity, .. } = &grant.worker;
        let has_stand_in = self.present().any(|(other, member)| {
            other != name
                && member.set_aside.is_none()
                && member.capacity.kind.stands_in_for(capacity.kind)
        });
        let mut is_set_aside = false;
        self.update(name, |member| {
            member.failed_in_a_row.insert(grant.lease.training);
            is_set_aside = has_stand_in
                && member.set_aside.is_none()
                && member.failed_in_a_row.len() >= SUSPICIOUS_TRIALS;
            if is_set_aside {
                member.set_aside = Some(reason);
            }
        });
        if is_set_aside {
            self.returns.insert((now + TIME_ASIDE, name.clone()));
        }
        is_set_aside
    }

    pub(super) fn next_return(&self) -> Option<Instant> {
        self.returns.first().map(|(time, _)| *time)
    }

    pub(super) fn readmit(&mut self, now: Instant) {
        while self.next_return().is_some_and(|time| time <= now)
            && let Some((_, name)) = self.returns.pop_first()
        {
            self.update(&name, |member| {
                member.set_aside = None;
                member.failed_in_a_row.clear();
            });
        }
    }

    /// The workers that hold a lease or wait for one.
    pub(super) fn present(&self) -> impl Iterator<Item = (&Arc<str>, &Member)> {
        self.members.iter().filter(|(_, member)| member.is_present())
    }

    /// Changes a member, and keeps `available` in step with it.
    fn update(&mut self, name: &Arc<str>, change: impl FnOnce(&mut Member)) {
        let mut member = self.members.remove(name).unwrap_or_default();
        let was_open = member.is_open();
        change(&mut member);
        if member.is_open() != was_open {
            member.idle.iter().for_each(|&ticket| self.list(ticket, member.capacity, !was_open));
        }
        if member.is_present() || !member.is_open() || !member.failed_in_a_row.is_empty() {
            self.members.insert(name.clone(), member);
        }
    }

    fn list(&mut self, ticket: Ticket, capacity: Capacity, is_available: bool) {
        let tickets = self.available.entry(capacity).or_default();
        if is_available {
            tickets.insert(ticket);
        } else {
            tickets.remove(&ticket);
        }
        if tickets.is_empty() {
            self.available.remove(&capacity);
        }
    }
}
