//! The leases that a worker holds, and the heartbeat that keeps them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use odesweep_proto::Link;
use odesweep_proto::v1::{Epoch, HeartbeatRequest, Lease, LeaseProgress};
use tokio_util::sync::CancellationToken;
use tonic::Status;

/// Keeps a heartbeat within the message limit after a long outage.
const MAX_EPOCHS_PER_HEARTBEAT: usize = 10_000;

/// Every lease that is being worked on, or whose results are not acknowledged yet.
#[derive(Clone, Default)]
pub(crate) struct Leases(Arc<Mutex<HashMap<Lease, Entry>>>);

#[derive(Default)]
struct Entry {
    fraction: f64,
    unacknowledged: Vec<Epoch>,
    lost: CancellationToken,
}

impl Entry {
    fn progress(&self, lease: &Lease, max_epochs: usize) -> LeaseProgress {
        let epochs = self.unacknowledged.iter().take(max_epochs).cloned().collect();
        LeaseProgress { lease: Some(lease.clone()), fraction: self.fraction, epochs }
    }
}

impl Leases {
    /// Renews `lease` for as long as the returned value lives.
    pub(crate) fn hold(&self, lease: Lease) -> HeldLease {
        let lost = self.entries().entry(lease.clone()).or_default().lost.clone();
        HeldLease { leases: self.clone(), lease, lost }
    }

    /// Sends one heartbeat, unless there is nothing to renew.
    pub(crate) async fn renew(&self, link: &Link) -> Result<(), Status> {
        if self.entries().is_empty() {
            return Ok(());
        }
        let heartbeat = link.call(|client| async move {
            let sent = self.heartbeat();
            let response = client.work().heartbeat(sent.clone()).await?;
            Ok((sent, response.into_inner().lost))
        });
        let (sent, lost) = heartbeat.await?;

        let mut entries = self.entries();
        for progress in sent.leases {
            if let Some(entry) = progress.lease.and_then(|lease| entries.get_mut(&lease)) {
                entry.unacknowledged.drain(..progress.epochs.len());
            }
        }
        for entry in lost.iter().filter_map(|lease| entries.get(lease)) {
            entry.lost.cancel();
        }
        Ok(())
    }

    fn heartbeat(&self) -> HeartbeatRequest {
        let entries = self.entries();
        let share = MAX_EPOCHS_PER_HEARTBEAT / entries.len().max(1);
        let leases = entries.iter().map(|(lease, entry)| entry.progress(lease, share)).collect();
        HeartbeatRequest { leases }
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<Lease, Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One lease, renewed until this is dropped.
pub(crate) struct HeldLease {
    leases: Leases,
    lease: Lease,
    lost: CancellationToken,
}

impl HeldLease {
    pub(crate) fn training(&self) -> &str {
        &self.lease.training
    }

    pub(crate) fn set_fraction(&self, fraction: f64) {
        self.with_entry(|entry| entry.fraction = fraction);
    }

    pub(crate) fn push_epoch(&self, epoch: Epoch) {
        self.with_entry(|entry| entry.unacknowledged.push(epoch));
    }

    /// All that no heartbeat has delivered.
    pub(crate) fn progress(&self) -> LeaseProgress {
        self.with_entry(|entry| entry.progress(&self.lease, usize::MAX))
    }

    /// Cancelled when the coordinator says that the lease has ended.
    pub(crate) fn lost(&self) -> CancellationToken {
        self.lost.clone()
    }

    fn with_entry<T>(&self, f: impl FnOnce(&mut Entry) -> T) -> T {
        f(self.leases.entries().entry(self.lease.clone()).or_default())
    }
}

impl Drop for HeldLease {
    fn drop(&mut self) {
        self.leases.entries().remove(&self.lease);
    }
}
