//! Keeping Slurm jobs queued while work waits.
//!
//! The order is a file in the coordinator's folder, and not a call: no token lets a client choose
//! what the coordinator's user runs.

use std::convert::Infallible;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};
use std::{fs, io};

use odesweep_coordinator::Folder;
use odesweep_deploy::slurm::Job;
use odesweep_proto::Client;
use odesweep_proto::v1::{ListSweepsRequest, ListSweepsResponse};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::exit::refusal;

const FILE_NAME: &str = "fleet.json";

/// How often the folder and the queue of trials are looked at, which costs Slurm nothing.
const GLANCE: Duration = Duration::from_secs(2);

/// How often Slurm is asked. The pause doubles for as long as jobs achieve nothing, so that a
/// broken setup does not flood the queue.
const SHORTEST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(900);

#[derive(Serialize, Deserialize)]
pub(crate) struct Fleet {
    pub(crate) job: Job,
    /// The most jobs that are queued or running at once.
    pub(crate) size: usize,
}

impl Fleet {
    pub(crate) fn save(&self, folder: &Folder) -> anyhow::Result<()> {
        Ok(folder.write_secret(FILE_NAME, self)?)
    }

    /// Jobs beyond those that are at work would find nothing to do.
    fn wanted(&self, overview: &ListSweepsResponse) -> usize {
        let waiting: u64 = overview.sweeps.iter().map(|sweep| sweep.waiting).sum();
        if waiting == 0 { 0 } else { self.size.min(overview.workers.len() + waiting as usize) }
    }
}

/// Follows the folder's order, whenever there is one.
pub(crate) async fn keep(folder: &Folder, client: Client) -> Infallible {
    let mut keeper =
        Keeper { client, order: Vec::new(), due: Instant::now(), pause: SHORTEST_PAUSE };
    loop {
        sleep(GLANCE).await;
        if let Err(error) = keeper.glance(folder).await {
            tracing::warn!("cannot keep jobs queued: {error:#}");
            sleep(SHORTEST_PAUSE).await;
        }
    }
}

struct Keeper {
    client: Client,
    /// The file as it was last read.
    order: Vec<u8>,
    due: Instant,
    pause: Duration,
}

impl Keeper {
    async fn glance(&mut self, folder: &Folder) -> anyhow::Result<()> {
        let order = match read_own(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            order => order?,
        };
        let fleet: Fleet = serde_json::from_slice(&order)?;
        let listed = self.client.sweeps().list_sweeps(ListSweepsRequest {}).await;
        let overview = listed.map_err(refusal)?.into_inner();
        let now = Instant::now();
        if order != self.order {
            (self.order, self.due, self.pause) = (order, now, SHORTEST_PAUSE);
        } else if overview.workers.iter().any(|worker| worker.busy > 0) {
            (self.due, self.pause) = (self.due.min(now + SHORTEST_PAUSE), SHORTEST_PAUSE);
        }
        let wanted = fleet.wanted(&overview);
        if wanted > 0 && self.due <= now {
            (self.due, self.pause) = (now + self.pause, LONGEST_PAUSE.min(2 * self.pause));
            for job in spawn_blocking(move || fleet.job.top_up(wanted)).await?? {
                tracing::info!(job, "queued a worker");
            }
        }
        Ok(())
    }
}

/// The order names a script to run, and the folder may be one that others can write to.
fn read_own(folder: &Folder) -> io::Result<Vec<u8>> {
    let mut file = fs::File::open(folder.path().join(FILE_NAME))?;
    if file.metadata()?.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other(format!("{FILE_NAME} belongs to another user")));
    }
    let mut order = Vec::new();
    file.read_to_end(&mut order)?;
    Ok(order)
}
