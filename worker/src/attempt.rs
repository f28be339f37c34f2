//! One attempt at a trial, from its lease to the acknowledgement of its results.

use std::os::unix::ffi::OsStringExt;

use odesweep_proto::blob::parse_digest;
use odesweep_proto::v1::slot_event::Kind;
use odesweep_proto::v1::{AcquireResponse, Assignment, FinishRequest, Outcome, Trained};
use odesweep_proto::{Link, describe};
use tonic::Status;

use crate::blobs::{DataCache, fetch_checkpoint, send_checkpoint};
use crate::error::Fault;
use crate::leases::HeldLease;
use crate::slot::Slot;

/// What has been achieved under a lease. It is kept however the work ends, so that a fault during
/// an evaluation does not cost the training before it.
pub(crate) struct Attempt {
    lease: HeldLease,
    trained: Trained,
    evaluations: Vec<Outcome>,
    fault: Option<String>,
}

impl Attempt {
    pub(crate) fn new(lease: HeldLease) -> Self {
        Self { lease, trained: Trained::default(), evaluations: Vec::new(), fault: None }
    }

    /// Has `slot` do the work. Unless this returns `Ok`, the slot must not be used again.
    pub(crate) async fn run(
        &mut self,
        work: AcquireResponse,
        slot: &mut Slot,
        link: &Link,
        cache: &DataCache,
    ) -> Result<(), Fault> {
        let mut assignment = Assignment { trial: work.trial, ..Assignment::default() };
        if let Some(digest) = work.data_digest {
            let path = cache.fetch(link, parse_digest(&digest)?).await?;
            assignment.data_path = Some(path.into_os_string().into_vec());
        }
        if let Some(digest) = work.checkpoint_digest {
            assignment.checkpoint = Some(fetch_checkpoint(link, parse_digest(&digest)?).await?);
        }
        slot.assign(&assignment).await?;
        loop {
            match slot.next_event().await? {
                Kind::Ready(_) => {}
                Kind::Fraction(fraction) => self.lease.set_fraction(fraction),
                Kind::Epoch(epoch) => self.lease.push_epoch(epoch),
                Kind::Trained(trained) => self.trained = trained,
                Kind::Evaluated(evaluated) => {
                    self.evaluations = evaluated.outcomes;
                    return Ok(());
                }
                Kind::Fault(reason) => return Err(Fault::Reported(reason)),
            }
        }
    }

    pub(crate) fn record_fault(&mut self, fault: &Fault) {
        tracing::warn!(training = self.lease.training(), "{fault}");
        self.fault = Some(fault.to_string());
    }

    /// Hands the results in, waiting for the coordinator as long as it takes.
    pub(crate) async fn deliver(self, link: &Link) {
        let Err(refusal) = self.finish(link).await else { return };
        // Left to expire, the lease would bring the same unacceptable results for ever.
        let mut retraction = Self::new(self.lease);
        let reason = format!("its results were refused: {}", describe(&refusal));
        retraction.record_fault(&Fault::Reported(reason));
        if let Err(status) = retraction.finish(link).await {
            tracing::warn!("cannot report a fault: {}", describe(&status));
        }
    }

    async fn finish(&self, link: &Link) -> Result<(), Status> {
        let checkpoint_digest = match &self.trained.checkpoint {
            Some(checkpoint) => Some(send_checkpoint(link, checkpoint).await?.to_string()),
            None => None,
        };
        let finish = link.call(|client| {
            let request = FinishRequest {
                progress: Some(self.lease.progress()),
                training: self.trained.outcome.clone(),
                checkpoint_digest: checkpoint_digest.clone(),
                evaluations: self.evaluations.clone(),
                fault: self.fault.clone(),
            };
            async move { client.work().finish(request).await }
        });
        if !finish.await?.into_inner().accepted {
            tracing::warn!(training = self.lease.training(), "the lease had already ended");
        }
        Ok(())
    }
}
