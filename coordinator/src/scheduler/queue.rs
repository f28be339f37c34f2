//! One sweep's jobs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use odesweep_sweeps::{DeviceKind, Needs, TrainingId};

use super::{Need, Terms};

/// Waiting jobs by rank.
pub(super) type Lane = BTreeSet<(u32, TrainingId)>;

pub(super) struct Queue {
    pub(super) terms: Terms,
    lanes: BTreeMap<Needs, Lane>,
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

    pub(super) fn lane(&mut self, needs: Needs) -> &mut Lane {
        self.lanes.entry(needs).or_default()
    }

    /// The first job of each lane with its rank, and what it asks of a slot.
    pub(super) fn heads(&self) -> impl Iterator<Item = ((u32, TrainingId), Need)> {
        let resources = self.terms.resources;
        self.lanes.iter().filter_map(move |(&Needs { device, is_large, is_program }, lane)| {
            let device = device.or(resources.gpu.then_some(DeviceKind::Cuda));
            Some((
                *lane.first()?,
                Need { device, is_large, is_program, memory_mib: resources.memory_mib },
            ))
        })
    }

    pub(super) fn waiting(&self) -> u64 {
        self.lanes.values().map(|lane| lane.len() as u64).sum()
    }

    /// The slots that it holds for each of its shares, in fixed point.
    pub(super) fn load(&self) -> u64 {
        ((self.running.len() as u64) << u32::BITS) / u64::from(self.terms.share)
    }

    pub(super) fn into_trainings(self) -> impl Iterator<Item = TrainingId> {
        self.lanes.into_values().flatten().map(|(_, training)| training).chain(self.running)
    }
}
