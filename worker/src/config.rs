//! How a worker is set up.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use odesweep_proto::v1::Device;

/// All that a worker needs to know.
#[derive(Clone, Debug)]
pub struct Config {
    /// The coordinator's access file, which is read again at every reconnection.
    pub access_file: PathBuf,
    /// The folder in which datasets are kept by digest.
    pub cache: PathBuf,
    /// How many trials run at once.
    pub slots: NonZeroUsize,
    /// The program of a slot. It must call [`serve_slot`](crate::serve_slot).
    pub slot_program: PathBuf,
    /// The arguments of that program.
    pub slot_arguments: Vec<OsString>,
    /// What the slots compute on.
    pub device: Device,
    /// The version of the slots' arithmetic.
    pub numerics_version: u32,
    /// How often leases are renewed and progress is sent.
    pub heartbeat: Duration,
}
