//! A worker's life: one loop for each slot, and a heartbeat beside them.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use odesweep_proto::blob::BlobFolder;
use odesweep_proto::v1::{AcquireRequest, AcquireResponse};
use odesweep_proto::{Link, host_name};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::attempt::Attempt;
use crate::blobs::DataCache;
use crate::leases::Leases;
use crate::slot::Slot;
use crate::{Config, WorkerError};

/// How long a stopping worker keeps trying to hand in what it has.
const PARTING_TIME: Duration = Duration::from_secs(5);

/// Takes work until `stop` is cancelled. By the time this returns every slot's process has ended,
/// and the leases have been handed back if the coordinator could be reached.
pub async fn run(config: Config, stop: CancellationToken) -> Result<(), WorkerError> {
    let cache = BlobFolder::open(&config.cache)
        .map_err(|cause| WorkerError::Cache { path: config.cache.clone(), cause })?;
    let worker = Worker {
        link: Arc::new(Link::new(config.access_file.clone())),
        cache: DataCache::new(cache),
        leases: Leases::default(),
        deliveries: TaskTracker::new(),
        stop: stop.child_token(),
        config,
    };

    let slots = join_all((0..worker.config.slots.get()).map(|_| worker.keep_slot_busy()));
    let (slots, heartbeat) = tokio::join!(slots, worker.keep_leases());

    worker.deliveries.close();
    if timeout(PARTING_TIME, worker.deliveries.wait()).await.is_err() {
        tracing::warn!("stopping with {} leases not handed in", worker.deliveries.len());
    }
    slots.into_iter().chain([heartbeat]).collect()
}

struct Worker {
    config: Config,
    link: Arc<Link>,
    cache: DataCache,
    leases: Leases,
    deliveries: TaskTracker,
    /// Each loop cancels this as it ends, so that an error in one stops the others.
    stop: CancellationToken,
}

impl Worker {
    async fn keep_leases(&self) -> Result<(), WorkerError> {
        let _stop_others = self.stop.drop_guard_ref();
        let heartbeats = async {
            loop {
                sleep(self.config.heartbeat).await;
                self.leases.renew(&self.link).await.map_err(WorkerError::Refused)?;
            }
        };
        self.stop.run_until_cancelled(heartbeats).await.unwrap_or(Ok(()))
    }

    async fn keep_slot_busy(&self) -> Result<(), WorkerError> {
        let _stop_others = self.stop.drop_guard_ref();
        while !self.stop.is_cancelled() {
            let mut slot = Slot::spawn(&self.config)
                .map_err(|error| WorkerError::SlotStart(error.to_string()))?;
            let used = self.use_slot(&mut slot).await;
            slot.kill().await;
            used?;
        }
        Ok(())
    }

    /// Feeds trials to one process until it needs replacing or the worker stops.
    async fn use_slot(&self, slot: &mut Slot) -> Result<(), WorkerError> {
        let Some(ready) = self.stop.run_until_cancelled(slot.ready()).await else { return Ok(()) };
        ready.map_err(|fault| WorkerError::SlotStart(fault.to_string()))?;
        loop {
            let work = tokio::select! {
                biased;
                () = self.stop.cancelled() => return Ok(()),
                // A process that dies while idle must not cost the next trial an attempt.
                _ = slot.next_event() => return Ok(()),
                work = self.acquire() => work?,
            };
            if !self.attempt(work, slot).await {
                return Ok(());
            }
        }
    }

    async fn acquire(&self) -> Result<AcquireResponse, WorkerError> {
        let request = &AcquireRequest {
            worker: format!("{}/{}", host_name(), std::process::id()),
            device: self.config.device.into(),
            numerics_version: self.config.numerics_version,
        };
        let work =
            self.link.call(|client| async move { client.work().acquire(request.clone()).await });
        Ok(work.await.map_err(WorkerError::Refused)?.into_inner())
    }

    /// Returns whether the slot is fit for another trial. After a fault it is not: the state of
    /// its device is unknown.
    async fn attempt(&self, mut work: AcquireResponse, slot: &mut Slot) -> bool {
        let lease = self.leases.hold(work.lease.take().unwrap_or_default());
        let lost = lease.lost();
        let mut attempt = Attempt::new(lease);
        let ended = tokio::select! {
            biased;
            () = self.stop.cancelled() => None,
            () = lost.cancelled() => None,
            ended = attempt.run(work, slot, &self.link, &self.cache) => Some(ended),
        };
        if let Some(Err(fault)) = &ended {
            attempt.record_fault(fault);
        }
        // The slot starts its next trial while these results travel and are committed.
        let link = Arc::clone(&self.link);
        self.deliveries.spawn(async move { attempt.deliver(&link).await });
        matches!(ended, Some(Ok(())))
    }
}
