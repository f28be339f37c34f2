//! One device, and the loops that keep its slots busy.

use futures::FutureExt;
use futures::future::{Either, join_all};
use odesweep_proto::host_name;
use odesweep_proto::v1::{AcquireRequest, AcquireResponse};
use tokio::sync::RwLock;

use crate::attempt::{Attempt, Ended};
use crate::slot::Slot;
use crate::worker::Worker;
use crate::{Device, WorkerError};

/// How many times in a row a slot may die while it starts, as when something else took the memory.
const FORGIVEN_STARTS: u32 = 2;

pub(crate) struct Station<'w> {
    worker: &'w Worker,
    device: &'w Device,
    offer: AcquireRequest,
    /// Held by every running trial, and for writing by one that must run alone.
    occupancy: RwLock<()>,
}

impl<'w> Station<'w> {
    pub(crate) fn new(worker: &'w Worker, device: &'w Device) -> Self {
        let gpu = device.gpu.as_ref().map(|gpu| format!("/gpu{gpu}"));
        let offer = AcquireRequest {
            device: device.kind.into(),
            hardware: device.hardware.clone(),
            worker: format!("{}/{}{}", host_name(), std::process::id(), gpu.unwrap_or_default()),
            numerics_version: worker.config.numerics_version,
            memory_mib: worker.config.memory_mib_for(device.kind)
                / worker.config.slots_of(device.kind) as u64,
        };
        Self { worker, device, offer, occupancy: RwLock::default() }
    }

    pub(crate) async fn work(self) -> Result<(), WorkerError> {
        let slots = (0..self.device.slots.get()).map(|_| self.keep_slot_busy());
        join_all(slots).await.into_iter().collect()
    }

    async fn keep_slot_busy(&self) -> Result<(), WorkerError> {
        let _stop_others = self.worker.stop.drop_guard_ref();
        let mut false_starts = 0;
        while !self.worker.stop.is_cancelled() {
            let mut slot = Slot::spawn(&self.worker.config, self.device)
                .map_err(|error| WorkerError::SlotStart(error.to_string()))?;
            let used = self.use_slot(&mut slot).await;
            slot.kill().await;
            match used {
                Err(WorkerError::SlotStart(reason)) if false_starts < FORGIVEN_STARTS => {
                    tracing::warn!(reason, "a slot did not start");
                    false_starts += 1;
                }
                used => false_starts = used.map(|()| 0)?,
            }
        }
        Ok(())
    }

    /// Feeds trials to one process until it needs replacing or the worker stops.
    async fn use_slot(&self, slot: &mut Slot) -> Result<(), WorkerError> {
        let Worker { stop, trials, .. } = self.worker;
        let Some(ready) = stop.run_until_cancelled(slot.ready()).await else { return Ok(()) };
        ready.map_err(|fault| WorkerError::SlotStart(fault.to_string()))?;
        loop {
            let work = tokio::select! {
                biased;
                () = stop.cancelled() => return Ok(()),
                // A process that dies while idle must not cost the next trial an attempt.
                _ = slot.next_event() => return Ok(()),
                work = self.acquire() => work?,
            };
            trials.send_modify(|count| *count += 1);
            let is_fit = self.attempt(work, slot).await;
            trials.send_modify(|count| *count -= 1);
            if !is_fit {
                return Ok(());
            }
        }
    }

    async fn acquire(&self) -> Result<AcquireResponse, WorkerError> {
        let asking = (self.worker.link)
            .call(|client| async move { client.work().acquire(self.offer.clone()).await });
        Ok(asking.await.map_err(WorkerError::Refused)?.into_inner())
    }

    /// Returns whether the slot is fit for another trial. After a fault it is not: the state of
    /// its device is unknown.
    async fn attempt(&self, work: AcquireResponse, slot: &mut Slot) -> bool {
        let turn = if work.is_exclusive {
            self.occupancy.write().map(Either::Left).left_future()
        } else {
            self.occupancy.read().map(Either::Right).right_future()
        };
        let mut attempt = Attempt::new(self.worker, &work);
        let ended = attempt.run(work, slot, turn).await;
        let is_fit = matches!(ended, Ok(Ended::Done));
        if !is_fit {
            slot.kill().await;
        }
        let fault = ended.err().map(|fault| fault.report(&slot.log().text()));
        let (lease, parcel) = attempt.close(slot, fault.clone());
        if let Some(fault) = fault {
            tracing::warn!(training = lease.training(), reason = fault.reason, "an attempt broke");
        }
        self.worker.courier.send(lease, parcel);
        is_fit
    }
}
