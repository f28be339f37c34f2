//! How a worker is set up.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use odesweep_proto::v1;

/// All that a worker needs to know.
#[derive(Clone, Debug)]
pub struct Config {
    /// The coordinator's access file, which is read again at every reconnection.
    pub access_file: PathBuf,
    /// The folder in which datasets are kept by digest.
    pub cache: PathBuf,
    /// The folder in which results wait while the coordinator cannot be reached.
    pub spool: PathBuf,
    /// What trials run on.
    pub devices: Vec<Device>,
    /// The main memory that all slots share.
    pub memory_mib: u64,
    /// The program of a slot. It must call [`serve_slot`](crate::serve_slot).
    pub slot_program: PathBuf,
    /// The arguments of that program.
    pub slot_arguments: Vec<OsString>,
    /// The version of the slots' arithmetic.
    pub numerics_version: u32,
    /// Whether it runs users' programs, which can do whatever its own user can.
    pub allows_commands: bool,
    /// When it does what.
    pub timing: Timing,
}

/// The CPU or one GPU, and the slots that share it.
#[derive(Clone, Debug)]
pub struct Device {
    /// Which trials it is given.
    pub kind: v1::Device,
    /// Its maker's name for it.
    pub hardware: String,
    /// The GPU, as `CUDA_VISIBLE_DEVICES` names it. Its slots see no other.
    pub gpu: Option<String>,
    /// How many trials run on it at once.
    pub slots: NonZeroUsize,
    /// What follows [`Config::slot_arguments`] for its slots.
    pub slot_arguments: Vec<OsString>,
}

/// A worker's intervals and time limits.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// How often leases are renewed and progress is sent.
    pub heartbeat: Duration,
    /// How often a training is saved.
    pub checkpoint: Duration,
    /// How long a stopping worker waits for a slot to finish its batch and save.
    pub grace: Duration,
    /// How long a busy slot may report nothing before it counts as hung.
    pub stall: Duration,
    /// How long the worker goes without work before it ends, if it ever does.
    pub idle: Option<Duration>,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            // Heartbeats also move progress bars, so they are far more frequent than a lease needs.
            heartbeat: Duration::from_millis(500),
            checkpoint: Duration::from_secs(120),
            // With the time for handing in, this is within the 30 s that Slurm gives by default.
            grace: Duration::from_secs(20),
            stall: Duration::from_secs(3600),
            idle: None,
        }
    }
}

impl Config {
    /// How many trials run at once.
    pub fn slots(&self) -> usize {
        self.devices.iter().map(|device| device.slots.get()).sum()
    }

    /// How many run on one kind of device.
    pub fn slots_of(&self, kind: v1::Device) -> usize {
        let devices = self.devices.iter().filter(|device| device.kind == kind);
        devices.map(|device| device.slots.get()).sum()
    }

    /// The memory that the slots of one kind share. However many cores are spare, they get a quarter.
    pub fn memory_mib_for(&self, kind: v1::Device) -> u64 {
        let spare = if self.slots_of(v1::Device::SpareCpu) > 0 { self.memory_mib / 4 } else { 0 };
        if kind == v1::Device::SpareCpu { spare } else { self.memory_mib - spare }
    }
}
