//! Taking in a sweep of any size, while workers go on being served.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use odesweep_proto::blob::{BlobError, BlobFolder};
use odesweep_proto::v1::{Progress, SubmitRequest};
use odesweep_sweeps::Sweep;
use tokio::sync::mpsc;
use tokio::task::{JoinError, spawn_blocking};
use tonic::Status;

use super::Service;
use crate::Config;
use crate::store::{RevisionKey, Submission};

/// Each commit rewrites much of the index of identities, whose new entries land all over it. So
/// batches are as large as they can be without holding up heartbeats for more than a second.
const EVALUATIONS_PER_BATCH: u64 = 50_000;

impl Service {
    pub(super) async fn take_in(&self, request: SubmitRequest) -> Result<Progress, Status> {
        let (config, blobs) = (self.config.clone(), self.blobs.clone());
        let checking = spawn_blocking(move || check(request, &config, &blobs));
        let submission = Arc::new(checking.await.map_err(crashed)??);

        let drafted = Arc::clone(&submission);
        let draft = self.engine.call(move |core| core.store().draft(&drafted)).await?;
        if let Some(draft) = draft {
            self.fill(draft, Arc::clone(&submission)).await?;
        }
        self.engine.call(move |core| core.publish(&submission, draft)).await
    }

    /// One thread expands the next batch while the engine stores the last.
    async fn fill(&self, draft: RevisionKey, submission: Arc<Submission>) -> Result<(), Status> {
        let plan = submission.sweep.plan();
        let size = (EVALUATIONS_PER_BATCH * plan.trainings).div_ceil(plan.evaluations) as usize;
        let (sender, mut batches) = mpsc::channel(1);
        let expanding = spawn_blocking(move || {
            for batch in &submission.placements().chunks(size) {
                if sender.blocking_send(batch.collect_vec()).is_err() {
                    break;
                }
            }
        });
        while let Some(batch) = batches.recv().await {
            self.engine.call(move |core| core.store().place(draft, &batch)).await?;
        }
        expanding.await.map_err(crashed)
    }
}

/// Checks a sweep and its data, and puts the data where workers can fetch it.
fn check(
    request: SubmitRequest,
    config: &Config,
    blobs: &BlobFolder,
) -> Result<Submission, Status> {
    let SubmitRequest { source, priority, share } = request;
    if share == Some(0) {
        return Err(Status::invalid_argument("a share is at least 1"));
    }
    let source = source.unwrap_or_default();
    let sweep = Sweep::parse(&source.yaml, &source.overrides, &config.registry)
        .map_err(|error| Status::invalid_argument(error.to_string()))?;
    let mut data = BTreeMap::new();
    for task in &sweep.plan().tasks {
        let prepared = config.datasets.prepare(task, sweep.samples_needed(task));
        if let Some(blob) =
            prepared.map_err(|error| Status::failed_precondition(error.to_string()))?
        {
            let digest = blobs.insert(&blob).map_err(BlobError::from)?;
            data.insert(task.clone(), digest.to_string());
        }
    }
    let numerics_version = config.numerics_version;
    Ok(Submission { source, sweep, data, numerics_version, priority, share })
}

fn crashed(panic: JoinError) -> Status {
    Status::aborted(panic.to_string())
}
