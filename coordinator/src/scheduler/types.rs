//! What the scheduler is told, and what it answers.

use odesweep_sweeps::{DeviceKind, TrainingId};

/// A training that is unfinished, or has evaluations that are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Job {
    pub(crate) training: TrainingId,
    /// Its position in its sweep; the lowest goes first. A sweep lists the first seed of every cell
    /// before any second one, and a short sweep does not wait for the end of a long one.
    pub(crate) rank: u32,
    pub(crate) needs_cuda: bool,
    /// The number of its newest lease, or 0.
    pub(crate) last_attempt: u32,
    pub(crate) faults: u32,
}

impl Job {
    pub(crate) fn lease(&self) -> Lease {
        Lease { training: self.training, attempt: self.last_attempt }
    }
}

/// The right to work on a job. The attempt's number fences out every earlier holder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lease {
    pub(crate) training: TrainingId,
    pub(crate) attempt: u32,
}

/// Names a slot while it waits. Lower tickets are served first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Ticket(pub(crate) u64);

/// What an idle slot can do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offer {
    pub(crate) numerics_version: u32,
    pub(crate) device: DeviceKind,
}

/// How a holder left its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// Nothing remains to be done.
    Complete,
    /// Work remains, through nobody's fault: the worker stopped, or evaluations were added meanwhile.
    Unfinished,
    /// Work remains because the machinery broke.
    Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// Record the lease, and send its work to the slot.
    Grant { ticket: Ticket, lease: Lease },
    /// Tell the slot that it would need this numerics version.
    Refuse { ticket: Ticket, required: u32 },
    /// Record that the lease has ended.
    Expire(Lease),
    /// Record that what remains of the job has failed.
    GiveUp(TrainingId),
}

/// The lease has expired, was finished already, or never existed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stale;
