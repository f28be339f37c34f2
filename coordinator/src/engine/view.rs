//! Joins what the store remembers to what the scheduler sees now.

use odesweep_proto::v1::{Device, ListSweepsResponse, Progress, Running, Worker};

use super::Core;
use crate::StoreError;
use crate::store::RevisionKey;

impl Core {
    pub(crate) fn progress(&self, revision: RevisionKey) -> Result<Progress, StoreError> {
        let stored = self.store.progress(revision)?;
        let Some((sweep, _)) = self.store.terms(revision)? else { return Ok(stored) };
        let outlook = self.scheduler.outlook(sweep, self.now);
        let mut running = Vec::new();
        for (grant, fraction) in outlook.running {
            let (position, label) = self.store.place_of(grant.lease.training, revision)?;
            let (training, worker) =
                (grant.lease.training.to_string(), grant.worker.name.to_string());
            running.push((position, Running { training, label, worker, fraction }));
        }
        running.sort_by_key(|(position, _)| *position);
        let is_unserved = !stored.is_finished() && running.is_empty();
        let unserved = "a new submission, since this coordinator does not serve it";
        Ok(Progress {
            running: running.into_iter().map(|(_, running)| running).collect(),
            waiting: outlook.waiting,
            waiting_for: (outlook.obstacle.map(|obstacle| obstacle.to_string()))
                .or_else(|| is_unserved.then(|| unserved.to_owned())),
            seconds_left: outlook.time_left.map(|time| time.as_secs_f64()),
            ..stored
        })
    }

    /// The newest revision of every sweep, and the workers.
    pub(crate) fn overview(&self) -> Result<ListSweepsResponse, StoreError> {
        let sweeps = self.store.newest()?.into_iter().map(|revision| self.progress(revision));
        let workers = self.scheduler.workers().map(|(name, member)| Worker {
            name: name.to_string(),
            device: Device::from(member.capacity.kind).into(),
            busy: member.busy,
            idle: member.idle.len() as u32,
            set_aside: member.set_aside.clone(),
        });
        Ok(ListSweepsResponse {
            sweeps: sweeps.collect::<Result<_, _>>()?,
            workers: workers.collect(),
        })
    }
}
