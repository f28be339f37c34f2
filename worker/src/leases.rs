//! The leases that a worker holds, and the heartbeat that keeps them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use odesweep_proto::v1::{Epoch, HeartbeatRequest, Lease, LeaseProgress};
use odesweep_proto::{CURVE_BYTES, Link};
use tokio_util::sync::CancellationToken;
use tonic::Status;

/// Every lease that is being worked on, or whose results are not acknowledged yet.
#[derive(Clone, Default)]
pub(crate) struct Leases(Arc<Mutex<HashMap<Lease, Entry>>>);

#[derive(Default)]
struct Entry {
    unacknowledged: LeaseProgress,
    notices: Notices,
}

/// What the coordinator can say of a lease.
#[derive(Clone, Default)]
pub(crate) struct Notices {
    /// It has ended.
    pub(crate) lost: CancellationToken,
    /// No sweep needs its work.
    pub(crate) unwanted: CancellationToken,
}

impl Leases {
    /// Renews a lease for as long as the returned value lives.
    pub(crate) fn hold(&self, progress: LeaseProgress) -> HeldLease {
        let (lease, notices) = (progress.lease.clone().unwrap_or_default(), Notices::default());
        let entry = Entry { unacknowledged: progress, notices: notices.clone() };
        self.entries().insert(lease.clone(), entry);
        HeldLease { leases: self.clone(), lease, notices }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    /// Sends one heartbeat, unless there is nothing to renew.
    pub(crate) async fn renew(&self, link: &Link) -> Result<(), Status> {
        if self.is_empty() {
            return Ok(());
        }
        let heartbeat = link.call(|client| async move {
            let sent = self.heartbeat();
            let response = client.work().heartbeat(sent.clone()).await?;
            Ok((sent, response.into_inner()))
        });
        let (sent, response) = heartbeat.await?;

        let mut entries = self.entries();
        for sent in sent.leases {
            if let Some(entry) = sent.lease.as_ref().and_then(|lease| entries.get_mut(lease)) {
                acknowledge(&mut entry.unacknowledged, &sent);
            }
        }
        let notices = |lease| entries.get(lease).map(|entry| &entry.notices);
        response.lost.iter().filter_map(notices).for_each(|notices| notices.lost.cancel());
        response.unwanted.iter().filter_map(notices).for_each(|notices| notices.unwanted.cancel());
        Ok(())
    }

    fn heartbeat(&self) -> HeartbeatRequest {
        let entries = self.entries();
        let share = CURVE_BYTES.div_ceil(entries.len().max(1));
        let leases = entries.values().map(|entry| first_part(&entry.unacknowledged, share));
        HeartbeatRequest { leases: leases.collect() }
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<Lease, Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A checkpoint waits for its epochs: whoever resumes from it will never send them.
fn first_part(all: &LeaseProgress, bytes: usize) -> LeaseProgress {
    let (epochs, later) = all.epochs.split_at(Epoch::starting_within(&all.epochs, bytes));
    let first_unsent = later.first().map_or(u32::MAX, |epoch| epoch.number);
    LeaseProgress {
        lease: all.lease.clone(),
        fraction: all.fraction,
        epochs: epochs.to_vec(),
        checkpoint: all.checkpoint.clone().filter(|checkpoint| checkpoint.epochs < first_unsent),
        log: all.log.clone(),
    }
}

fn acknowledge(all: &mut LeaseProgress, sent: &LeaseProgress) {
    all.epochs.drain(..sent.epochs.len());
    all.checkpoint.take_if(|checkpoint| sent.checkpoint.as_ref() == Some(checkpoint));
    all.log.take_if(|log| sent.log.as_ref() == Some(log));
}

/// One lease, renewed until this is dropped.
pub(crate) struct HeldLease {
    leases: Leases,
    lease: Lease,
    pub(crate) notices: Notices,
}

impl HeldLease {
    pub(crate) fn training(&self) -> &str {
        &self.lease.training
    }

    /// Reads or adds to what no heartbeat has delivered.
    pub(crate) fn progress<T>(&self, f: impl FnOnce(&mut LeaseProgress) -> T) -> T {
        f(&mut self.leases.entries().entry(self.lease.clone()).or_default().unacknowledged)
    }

    /// Whether more epochs are unsent than a message should hold.
    pub(crate) fn is_far_behind(&self) -> bool {
        self.progress(|progress| {
            Epoch::starting_within(&progress.epochs, CURVE_BYTES) < progress.epochs.len()
        })
    }
}

impl Drop for HeldLease {
    fn drop(&mut self) {
        self.leases.entries().remove(&self.lease);
    }
}

#[cfg(test)]
mod tests {
    use odesweep_proto::v1::Checkpoint;
    use prost::Message;

    use super::*;

    #[test]
    fn checkpoint_is_never_sent_ahead_of_its_epochs() {
        let mut all = LeaseProgress {
            epochs: (1..=5).map(|number| Epoch { number, metrics: Vec::new() }).collect(),
            checkpoint: Some(Checkpoint { epochs: 3, ..Checkpoint::default() }),
            ..LeaseProgress::default()
        };
        let two_epochs = 2 * all.epochs[0].encoded_len();
        let mut send = || {
            let sent = first_part(&all, two_epochs);
            acknowledge(&mut all, &sent);
            (sent.epochs.len(), sent.checkpoint.is_some())
        };
        assert_eq!([send(), send(), send()], [(2, false), (2, true), (1, false)]);
    }
}
