//! Handing results in, however long the coordinator is away and whatever becomes of this process.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use odesweep_proto::v1::{Fault, FinishRequest, LeaseProgress, Parcel};
use odesweep_proto::{Link, describe};
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;
use tonic::Status;

use crate::blobs::send_checkpoint;
use crate::leases::{HeldLease, Leases};
use crate::spool::Spool;

/// Results that are acknowledged sooner than this never touch the worker's disk.
const SPOOL_AFTER: Duration = Duration::from_secs(1);

const CATCH_UP_PAUSE: Duration = Duration::from_millis(100);

/// Delivers parcels in the background, so that a slot starts its next trial meanwhile.
#[derive(Clone)]
pub(crate) struct Courier {
    link: Arc<Link>,
    spool: Spool,
    deliveries: TaskTracker,
}

impl Courier {
    pub(crate) fn new(link: Arc<Link>, spool: Spool) -> Self {
        Self { link, spool, deliveries: TaskTracker::new() }
    }

    pub(crate) fn send(&self, lease: HeldLease, parcel: Parcel) {
        self.deliveries.spawn(self.clone().deliver(lease, parcel, None));
    }

    /// Takes over the parcels that an earlier worker left, and their leases.
    pub(crate) fn recover(&self, leases: &Leases) {
        for (file, parcel) in self.spool.contents() {
            let progress = parcel.request.as_ref().and_then(|request| request.progress.clone());
            let lease =
                leases.hold(LeaseProgress { checkpoint: None, ..progress.unwrap_or_default() });
            tracing::info!(training = lease.training(), "handing in results from the spool");
            self.deliveries.spawn(self.clone().deliver(lease, parcel, Some(file)));
        }
    }

    /// Waits up to `patience` for the deliveries under way. Those that remain are in the spool.
    pub(crate) async fn finish(&self, patience: Duration) {
        self.deliveries.close();
        if timeout(patience, self.deliveries.wait()).await.is_err() {
            let (count, folder) = (self.deliveries.len(), self.spool.path());
            tracing::warn!(count, ?folder, "results are left for the next worker to hand in");
        }
    }

    async fn deliver(self, lease: HeldLease, parcel: Parcel, mut file: Option<PathBuf>) {
        let mut handing_in = pin!(self.hand_in(&lease, &parcel));
        if timeout(SPOOL_AFTER, &mut handing_in).await.is_err() {
            if file.is_none() {
                let request = Some(request(&lease, &parcel));
                file = self
                    .spool
                    .keep(Parcel { request, checkpoint: parcel.checkpoint.clone() })
                    .await;
            }
            handing_in.await;
        }
        file.into_iter().for_each(|file| self.spool.discard(&file));
    }

    async fn hand_in(&self, lease: &HeldLease, parcel: &Parcel) {
        let Err(refusal) = self.call(lease, parcel).await else { return };
        // Left to expire, the lease would bring the same unacceptable results for ever.
        let reason = format!("its results were refused: {}", describe(&refusal));
        tracing::warn!(training = lease.training(), "{reason}");
        let fault = Some(Fault { reason, is_out_of_memory: false });
        let request = Some(FinishRequest { fault, ..FinishRequest::default() });
        if let Err(status) = self.call(lease, &Parcel { request, checkpoint: None }).await {
            tracing::warn!("cannot report a fault: {}", describe(&status));
        }
    }

    async fn call(&self, lease: &HeldLease, parcel: &Parcel) -> Result<(), Status> {
        if let Some(checkpoint) =
            parcel.checkpoint.as_ref().filter(|_| !lease.notices.lost.is_cancelled())
        {
            send_checkpoint(&self.link, checkpoint).await?;
        }
        while lease.is_far_behind() {
            sleep(CATCH_UP_PAUSE).await;
        }
        let finish = self
            .link
            .call(|client| async move { client.work().finish(request(lease, parcel)).await });
        if !finish.await?.into_inner().accepted {
            tracing::warn!(training = lease.training(), "the lease had already ended");
        }
        Ok(())
    }
}

/// The parcel's request, with whatever the heartbeats have yet to deliver.
fn request(lease: &HeldLease, parcel: &Parcel) -> FinishRequest {
    let request = parcel.request.clone().unwrap_or_default();
    let checkpoint = request.progress.and_then(|progress| progress.checkpoint);
    let progress =
        Some(LeaseProgress { checkpoint, ..lease.progress(|progress| progress.clone()) });
    FinishRequest { progress, ..request }
}
