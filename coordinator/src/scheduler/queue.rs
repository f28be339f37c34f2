//! Matches waiting jobs with idle slots, in logarithmic time.

use std::collections::{BTreeMap, BTreeSet};

use odesweep_sweeps::{DeviceKind, TrainingId};

use super::{Job, Ticket};

/// A CUDA slot has a CPU too, so it can take any job.
#[derive(Default)]
pub(super) struct Queue {
    cpu: Lane,
    cuda: Lane,
}

/// The jobs that need at least one kind of device, and the slots that have it.
#[derive(Default)]
struct Lane {
    jobs: BTreeMap<(u32, TrainingId), Job>,
    slots: BTreeSet<Ticket>,
}

impl Queue {
    pub(super) fn push_job(&mut self, job: Job) {
        let lane = if job.needs_cuda { &mut self.cuda } else { &mut self.cpu };
        lane.jobs.insert((job.rank, job.training), job);
    }

    pub(super) fn clear_jobs(&mut self) {
        self.cpu.jobs.clear();
        self.cuda.jobs.clear();
    }

    pub(super) fn push_slot(&mut self, ticket: Ticket, device: DeviceKind) {
        match device {
            DeviceKind::Cpu => self.cpu.slots.insert(ticket),
            DeviceKind::Cuda => self.cuda.slots.insert(ticket),
        };
    }

    pub(super) fn remove_slot(&mut self, ticket: Ticket) {
        self.cpu.slots.remove(&ticket);
        self.cuda.slots.remove(&ticket);
    }

    /// A CUDA slot takes other jobs only when none needs it, and no CPU slot is idle.
    pub(super) fn pop_match(&mut self) -> Option<(Ticket, Job)> {
        pair(&mut self.cuda.slots, &mut self.cuda.jobs)
            .or_else(|| pair(&mut self.cpu.slots, &mut self.cpu.jobs))
            .or_else(|| pair(&mut self.cuda.slots, &mut self.cpu.jobs))
    }
}

fn pair(
    slots: &mut BTreeSet<Ticket>,
    jobs: &mut BTreeMap<(u32, TrainingId), Job>,
) -> Option<(Ticket, Job)> {
    let job = jobs.first_entry()?;
    Some((slots.pop_first()?, job.remove()))
}
