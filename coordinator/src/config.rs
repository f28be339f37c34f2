//! How a coordinator is set up.

use std::error::Error;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use odesweep_sweeps::Registry;

use crate::Folder;

/// Why a task's data cannot be used. Its message is shown to whoever submitted the sweep.
pub type DataError = Box<dyn Error + Send + Sync>;

/// Where tasks' data comes from.
pub trait Datasets: Send + Sync {
    /// Checks a task's files and gives the blob that workers need, or `None` if it needs no data.
    /// With `samples`, the sweep uses no more than that many of its training samples.
    fn prepare(&self, task: &str, samples: Option<usize>) -> Result<Option<Vec<u8>>, DataError>;
}

/// What to do with the unfinished work that a coordinator finds in its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backlog {
    /// Carry on with every sweep, and give the holders of leases time to come back.
    Resume,
    /// End every lease, and leave each sweep alone until it is submitted again.
    Defer,
}

/// A certificate that the user brings, in place of one that the coordinator makes.
#[derive(Clone, Debug)]
pub struct OwnCertificate {
    /// A PEM file: the certificate and then, unless it signed itself, its issuer's.
    pub chain: PathBuf,
    /// A PEM file with its private key.
    pub key: PathBuf,
    /// A name that it is valid for.
    pub name: String,
}

/// All that a coordinator needs to know.
#[derive(Clone)]
pub struct Config {
    /// Where its state lives.
    pub folder: Folder,
    /// Where it listens. Port 0 means the folder's last port if that is free, and otherwise any.
    pub listen: SocketAddr,
    /// The host that clients dial, if that is not the one in `listen`.
    pub advertise: Option<String>,
    /// A file of [`Credentials`](crate::Credentials) to use in place of the folder's own.
    pub credentials: Option<PathBuf>,
    /// The certificate to serve under, if not that of the credentials.
    pub certificate: Option<OwnCertificate>,
    /// How long a lease lasts without a heartbeat.
    pub lease_duration: Duration,
    /// What becomes of earlier, unfinished work.
    pub backlog: Backlog,
    /// The version of the arithmetic that workers must have.
    pub numerics_version: u32,
    /// The names that sweeps may use.
    pub registry: Registry,
    /// The data of their tasks.
    pub datasets: Arc<dyn Datasets>,
}

impl Config {
    /// The default of [`listen`](Self::listen).
    pub const LOOPBACK: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

    /// The default of [`lease_duration`](Self::lease_duration).
    pub const LEASE_DURATION: Duration = Duration::from_secs(30);

    /// A coordinator on loopback that resumes the folder's work.
    pub fn new(folder: Folder, numerics_version: u32, datasets: Arc<dyn Datasets>) -> Self {
        Self {
            folder,
            listen: Self::LOOPBACK,
            advertise: None,
            credentials: None,
            certificate: None,
            lease_duration: Self::LEASE_DURATION,
            backlog: Backlog::Resume,
            numerics_version,
            registry: Registry::builtin(),
            datasets,
        }
    }
}
