//! One sweep's jobs.

use std::collections::BTreeSet;
use std::time::Duration;

use odesweep_sweeps::TrainingId;

use super::{Capacity, Terms};

/// Waiting jobs by rank.
pub(super) type Lane = BTreeSet<(u32, TrainingId)>;

pub(super) struct Queue {
    pub(super) terms: Terms,
    /// The jobs that can run anywhere, then those whose settings name CUDA.
    lanes: [Lane; 2],
    pub(super) running: BTreeSet<TrainingId>,
    /// When it last got a slot, counted in grants.
    pub(super) last_turn: u64,
    /// How long its ended leases were held.
    pub(super) spent: Duration,
    /// How many of its jobs those leases ended.
    pub(super) ended: u64,
}

impl Queue {
    pub(super) fn new(terms: Terms) -> Self {
        let (lanes, running, last_turn, spent, ended) = Default::default();
        Self { terms, lanes, running, last_turn, spent, ended }
    }

    pub(super) fn lane(&mut self, needs_cuda: bool) -> &mut Lane {
        &mut self.lanes[usize::from(needs_cuda)]
    }

    /// The first job of each lane, and the least slot that can run it.
    pub(super) fn heads(&self) -> impl Iterator<Item = (TrainingId, Capacity)> {
        let resources = self.terms.resources;
        self.lanes.iter().zip([resources.gpu, true]).filter_map(move |(lane, has_gpu)| {
            Some((lane.first()?.1, Capacity { has_gpu, memory_mib: resources.memory_mib }))
        })
    }

    pub(super) fn waiting(&self) -> u64 {
        self.lanes.iter().map(|lane| lane.len() as u64).sum()
    }

    /// The slots that it holds for each of its shares, in fixed point.
    pub(super) fn load(&self) -> u64 {
        ((self.running.len() as u64) << u32::BITS) / u64::from(self.terms.share)
    }

    pub(super) fn into_trainings(self) -> impl Iterator<Item = TrainingId> {
        self.lanes.into_iter().flatten().map(|(_, training)| training).chain(self.running)
    }
}
