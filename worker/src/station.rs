//! One device, and the loops that keep its slots busy.

use std::collections::VecDeque;
use std::mem;
use std::pin::pin;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{Either, join_all};
use odesweep_proto::host_name;
use odesweep_proto::v1::{AcquireRequest, AcquireResponse};
use tokio::sync::RwLock;
use tokio::time::{Instant, timeout_at};

use crate::attempt::{Attempt, Ended};
use crate::slot::Slot;
use crate::worker::Worker;
use crate::{Device, WorkerError};

/// How many times in a row a slot may die while it starts, as when something else took the memory.
const FORGIVEN_STARTS: u32 = 2;

/// After a program this brief, a slot takes several leases at once, since a commit for each would outlast it.
const BRIEF: Duration = Duration::from_millis(20);
const EXTRA_LEASES: u32 = 31;

/// Those that have not started after this long go back, for other slots.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Leases that wait for one slot.
type Line<'w> = VecDeque<(Attempt<'w>, AcquireResponse)>;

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
            allows_commands: worker.config.allows_commands,
            extra: 0,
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
        let mut extra = 0;
        loop {
            let mut work = tokio::select! {
                biased;
                () = stop.cancelled() => return Ok(()),
                // A process that dies while idle must not cost the next trial an attempt.
                _ = slot.next_event() => return Ok(()),
                work = self.acquire(extra) => work?,
            };
            let (later, start) = (mem::take(&mut work.extra), Instant::now());
            let count = 1 + later.len() as u32;
            let is_program = work.trial.as_ref().is_some_and(|trial| trial.is_program);
            let line = [work].into_iter().chain(later);
            trials.send_modify(|count| *count += 1);
            let is_fit = self
                .serve(line.map(|work| (Attempt::new(self.worker, &work), work)).collect(), slot)
                .await;
            trials.send_modify(|count| *count -= 1);
            if !is_fit {
                return Ok(());
            }
            extra = if is_program && start.elapsed() < count * BRIEF { EXTRA_LEASES } else { 0 };
        }
    }

    async fn acquire(&self, extra: u32) -> Result<AcquireResponse, WorkerError> {
        let offer = &AcquireRequest { extra, ..self.offer.clone() };
        let asking = self
            .worker
            .link
            .call(|client| async move { client.work().acquire(offer.clone()).await });
        Ok(asking.await.map_err(WorkerError::Refused)?.into_inner())
    }

    /// Returns whether the slot is fit for more. The results go in together, to share a commit too.
    async fn serve(&self, mut line: Line<'w>, slot: &mut Slot) -> bool {
        let hand_in = |ended: &mut Vec<Attempt>, line: &mut Line| {
            ended.drain(..).for_each(Attempt::close);
            line.drain(..).for_each(|(attempt, _)| attempt.close());
        };
        let (deadline, mut ended, mut is_fit) = (Instant::now() + LONGEST_WAIT, Vec::new(), true);
        while is_fit && let Some((mut attempt, work)) = line.pop_front() {
            is_fit = {
                let mut attempting = pin!(self.attempt(&mut attempt, work, slot));
                match timeout_at(deadline, &mut attempting).await {
                    Ok(is_fit) => is_fit,
                    Err(_) => {
                        hand_in(&mut ended, &mut line);
                        attempting.await
                    }
                }
            };
            ended.push(attempt);
        }
        hand_in(&mut ended, &mut line);
        is_fit
    }

    /// Returns whether the slot is fit for another trial. After a fault it is not: the state of
    /// its device is unknown.
    async fn attempt(
        &self,
        attempt: &mut Attempt<'w>,
        work: AcquireResponse,
        slot: &mut Slot,
    ) -> bool {
        let turn = if work.is_exclusive {
            self.occupancy.write().map(Either::Left).left_future()
        } else {
            self.occupancy.read().map(Either::Right).right_future()
        };
        let ended = attempt.run(work, slot, turn).await;
        let is_fit = matches!(ended, Ok(Ended::Done));
        if !is_fit {
            slot.kill().await;
        }
        attempt.end(slot, ended.err());
        is_fit
    }
}
