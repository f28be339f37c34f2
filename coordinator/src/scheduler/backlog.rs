//! The unfinished jobs, and which of them a slot should get.
//!
//! A job that several sweeps share waits in each one's queue, and runs once for all of them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use odesweep_sweeps::{Needs, TrainingId};

use super::queue::Queue;
use super::{Capacity, History, Job, Lease, Need, SlotKind, SweepKey, Terms};

#[derive(Default)]
pub(super) struct Backlog {
    queues: BTreeMap<SweepKey, Queue>,
    /// Every job that is leased or claimed.
    jobs: HashMap<TrainingId, Entry>,
    turns: u64,
}

struct Entry {
    needs: Needs,
    is_leased: bool,
    history: History,
    /// The sweeps that need it, and its rank in each.
    claims: Vec<(SweepKey, u32)>,
}

impl Entry {
    fn new(Job { needs, history, .. }: Job, is_leased: bool) -> Self {
        Self { needs, is_leased, history, claims: Vec::with_capacity(1) }
    }
}

impl Backlog {
    pub(super) fn restore_leased(&mut self, job: Job) {
        self.jobs.insert(job.training, Entry::new(job, true));
    }

    /// Replaces whatever the sweep had claimed.
    pub(super) fn claim(
        &mut self,
        sweep: SweepKey,
        terms: Terms,
        jobs: impl IntoIterator<Item = Job>,
    ) {
        self.disclaim(sweep);
        self.queues.insert(sweep, Queue::new(terms));
        self.extend_claim(sweep, jobs);
    }

    /// Adds the jobs that the sweep has not claimed yet.
    pub(super) fn extend_claim(&mut self, sweep: SweepKey, jobs: impl IntoIterator<Item = Job>) {
        let (Some(queue), jobs) = (self.queues.get_mut(&sweep), jobs.into_iter()) else { return };
        self.jobs.reserve(jobs.size_hint().0);
        for job in jobs {
            let entry = self.jobs.entry(job.training).or_insert_with(|| Entry::new(job, false));
            if entry.claims.iter().any(|&(claimant, _)| claimant == sweep) {
                continue;
            }
            entry.claims.push((sweep, job.rank));
            if entry.is_leased {
                queue.running.insert(job.training);
            } else {
                queue.lane(entry.needs).insert((job.rank, job.training));
            }
        }
    }

    /// Takes one job from a sweep's claim, if it is there.
    pub(super) fn release(&mut self, sweep: SweepKey, training: TrainingId) {
        let Some((entry, queue)) = self.jobs.get_mut(&training).zip(self.queues.get_mut(&sweep))
        else {
            return;
        };
        for (_, rank) in entry.claims.extract_if(.., |(claimant, _)| *claimant == sweep) {
            queue.running.remove(&training);
            queue.lane(entry.needs).remove(&(rank, training));
        }
        if entry.claims.is_empty() && !entry.is_leased {
            self.jobs.remove(&training);
        }
    }

    pub(super) fn disclaim(&mut self, sweep: SweepKey) {
        for training in self.queues.remove(&sweep).into_iter().flat_map(Queue::into_trainings) {
            let entry = self.jobs.get_mut(&training).expect("a queued job has an entry");
            entry.claims.retain(|&(claimant, _)| claimant != sweep);
            if entry.claims.is_empty() && !entry.is_leased {
                self.jobs.remove(&training);
            }
        }
    }

    /// Leases the job that such a slot should do next if it `is_wanted`, and says whether it must run alone.
    ///
    /// The highest priority goes first. On a GPU, work that needs or fills one comes next. Then comes the sweep
    /// that is furthest below its share, then the one that has waited longest.
    pub(super) fn take(
        &mut self,
        capacity: Capacity,
        is_wanted: fn(Need) -> bool,
    ) -> Option<(Lease, bool)> {
        let heads = self.queues.values().flat_map(|queue| queue.heads().map(move |h| (queue, h)));
        let is_gpu = capacity.kind == SlotKind::Gpu;
        let fitting = heads.filter(|(_, (_, need))| capacity.covers(*need));
        let (_, ((_, training), need)) = fitting.min_by_key(|&(queue, ((rank, _), need))| {
            let belongs = is_gpu && need.belongs_on_a_gpu();
            (Reverse((queue.terms.priority, belongs)), queue.load(), queue.last_turn, rank)
        })?;
        if !is_wanted(need) {
            return None;
        }
        self.turns += 1;
        let entry = self.jobs.get_mut(&training)?;
        entry.is_leased = true;
        entry.history.last_attempt += 1;
        let mut is_exclusive = entry.history.ran_out_of_memory || (is_gpu && need.is_large);
        for (sweep, rank) in &entry.claims {
            let queue = self.queues.get_mut(sweep)?;
            queue.lane(entry.needs).remove(&(*rank, training));
            queue.running.insert(training);
            queue.last_turn = self.turns;
            is_exclusive |= queue.terms.resources.exclusive;
        }
        Some((Lease { training, attempt: entry.history.last_attempt }, is_exclusive))
    }

    /// Queues a leased job again, behind `overtakers` others, unless no sweep needs it.
    pub(super) fn put_back(&mut self, training: TrainingId, spent: Duration, overtakers: usize) {
        let Some(mut entry) = self.jobs.remove(&training) else { return };
        for (sweep, rank) in &mut entry.claims {
            let queue = self.queues.get_mut(sweep).expect("a claim has a queue");
            queue.running.remove(&training);
            queue.spent += spent;
            let lane = queue.lane(entry.needs);
            if let Some((last, _)) = lane.iter().take(overtakers).max() {
                *rank = (last + 1).max(*rank);
            }
            lane.insert((*rank, training));
        }
        if !entry.claims.is_empty() {
            self.jobs.insert(training, Entry { is_leased: false, ..entry });
        }
    }

    /// Forgets a leased job that has ended.
    pub(super) fn end(&mut self, training: TrainingId, spent: Duration) {
        for (sweep, _) in self.jobs.remove(&training).into_iter().flat_map(|entry| entry.claims) {
            let queue = self.queues.get_mut(&sweep).expect("a claim has a queue");
            queue.running.remove(&training);
            (queue.spent, queue.ended) = (queue.spent + spent, queue.ended + 1);
        }
    }

    pub(super) fn history(&mut self, leased: TrainingId) -> &mut History {
        &mut self.jobs.get_mut(&leased).expect("a leased job has an entry").history
    }

    pub(super) fn claimants(&self, training: TrainingId) -> impl Iterator<Item = SweepKey> {
        self.jobs
            .get(&training)
            .into_iter()
            .flat_map(|entry| &entry.claims)
            .map(|&(sweep, _)| sweep)
    }

    pub(super) fn queues(&self) -> &BTreeMap<SweepKey, Queue> {
        &self.queues
    }
}
