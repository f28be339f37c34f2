//! What the scheduler is told, and what it answers.

use std::sync::Arc;

use odesweep_proto::v1::Device;
use odesweep_sweeps::{DeviceKind, Needs, Resources, TrainingId};
use serde::{Deserialize, Serialize};

/// Names a sweep, whatever its revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SweepKey(pub(crate) i64);

/// On what terms a sweep gets slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Terms {
    pub(crate) priority: i32,
    /// At least 1.
    pub(crate) share: u32,
    pub(crate) resources: Resources,
}

/// A training that is unfinished, or has evaluations that are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Job {
    pub(crate) training: TrainingId,
    /// Its position in its sweep, which lists the first seed of every cell before any second one.
    pub(crate) rank: u32,
    pub(crate) needs: Needs,
    pub(crate) history: History,
}

/// What a job's earlier attempts mean for its next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct History {
    /// The number of its newest lease, or 0.
    pub(crate) last_attempt: u32,
    pub(crate) faults: u32,
    pub(crate) ran_out_of_memory: bool,
}

/// The right to work on a job. The attempt's number fences out every earlier holder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lease {
    pub(crate) training: TrainingId,
    pub(crate) attempt: u32,
}

/// A lease, and where its work runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Grant {
    pub(crate) lease: Lease,
    pub(crate) worker: Worker,
    /// Whether the worker's other slots stay empty meanwhile.
    pub(crate) is_exclusive: bool,
}

/// The slots of one device. A process with two GPUs is two workers here, since one can break alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Worker {
    pub(crate) name: Arc<str>,
    /// Its processor's name.
    pub(crate) hardware: Arc<str>,
    pub(crate) capacity: Capacity,
}

/// What a slot has. Of those that can do a small job, the first in the order of these fields gets it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Capacity {
    pub(crate) kind: SlotKind,
    pub(crate) memory_mib: u64,
    pub(crate) allows_commands: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SlotKind {
    #[default]
    Cpu,
    Gpu,
    /// A core beside a GPU.
    Spare,
}

impl SlotKind {
    /// Whether it can run all that another kind can.
    pub(super) fn stands_in_for(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Cpu, Self::Spare)
    }
}

impl From<Device> for SlotKind {
    fn from(device: Device) -> Self {
        match device {
            Device::SpareCpu => Self::Spare,
            Device::Unspecified | Device::Cpu => Self::Cpu,
            Device::Cuda => Self::Gpu,
        }
    }
}

impl From<SlotKind> for Device {
    fn from(kind: SlotKind) -> Self {
        match kind {
            SlotKind::Spare => Self::SpareCpu,
            SlotKind::Cpu => Self::Cpu,
            SlotKind::Gpu => Self::Cuda,
        }
    }
}

/// What a job's settings and its sweep's resources ask of a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Need {
    pub(crate) device: Option<DeviceKind>,
    pub(crate) is_large: bool,
    pub(crate) is_program: bool,
    pub(crate) memory_mib: u64,
}

impl Need {
    /// Whether it needs a GPU or can fill one.
    pub(super) fn belongs_on_a_gpu(self) -> bool {
        self.device.map_or(self.is_large, |device| device == DeviceKind::Cuda)
    }
}

impl Capacity {
    pub(super) fn covers(self, need: Need) -> bool {
        let suits = match need.device {
            Some(device) => (device == DeviceKind::Cuda) == (self.kind == SlotKind::Gpu),
            // On a spare core it would end long after all that the GPU has trained meanwhile.
            None => !need.is_large || self.kind != SlotKind::Spare,
        };
        suits && self.memory_mib >= need.memory_mib && (self.allows_commands || !need.is_program)
    }
}

/// Names a slot while it waits. Lower tickets are served first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Ticket(pub(crate) u64);

/// An idle slot.
#[derive(Clone, Debug)]
pub(crate) struct Offer {
    pub(crate) worker: Worker,
    pub(crate) numerics_version: u32,
}

/// How a holder left its job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// Nothing remains to be done.
    Complete,
    /// Work remains, through nobody's fault: the worker stopped, or evaluations were added meanwhile.
    Unfinished,
    /// Work remains because the machinery broke, for this reason.
    Fault(String),
    /// Work remains because memory ran out.
    OutOfMemory,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// Record the lease, and send its work to the slot.
    Grant(Ticket, Grant),
    /// Tell the slot that it would need this numerics version.
    Refuse { ticket: Ticket, required: u32 },
    /// Record that the lease has ended.
    Expire(Lease),
    /// Record what a fault has cost a job.
    Charge(TrainingId, History),
    /// Record that what remains of the job has failed.
    GiveUp(TrainingId),
    /// Say that this worker gets no work for a while.
    SetAside(Arc<str>),
}

/// What a heartbeat learns of a lease that is still held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Demand {
    Wanted,
    /// Every sweep that had the job is cancelled or replaced.
    Unwanted,
}

/// The lease has expired, was finished already, or never existed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stale;
