//! Taking in a sweep of any size, while workers go on being served.

use std::sync::Arc;

use itertools::Itertools;
use odesweep_proto::v1::{PreviewRequest, PreviewResponse, Progress, SubmitRequest};
use tokio::sync::mpsc;
use tokio::task::{JoinError, spawn_blocking};
use tonic::Status;

use super::Service;
use crate::StoreError;
use crate::store::{Placement, Store, Submission};

impl Service {
    pub(super) async fn take_in(&self, request: SubmitRequest) -> Result<Progress, Status> {
        let (config, blobs) = (self.config.clone(), self.blobs.clone());
        let checking = spawn_blocking(move || Submission::accepted(request, &config, &blobs));
        let submission = Arc::new(checking.await.map_err(crashed)??);

        let drafted = Arc::clone(&submission);
        let draft = self.engine.call(move |core| core.store().draft(&drafted)).await?;
        if let Some(draft) = draft {
            self.fold(Arc::clone(&submission), draft, |store, batch, draft| {
                store.place(*draft, batch)
            })
            .await?;
        }
        self.engine.call(move |core| core.publish(&submission, draft)).await
    }

    pub(super) async fn count_known(
        &self,
        request: PreviewRequest,
    ) -> Result<PreviewResponse, Status> {
        let config = self.config.clone();
        let checking = spawn_blocking(move || Submission::previewed(request, &config));
        let submission = Arc::new(checking.await.map_err(crashed)??);
        self.fold(submission, PreviewResponse::default(), Store::count_known).await
    }

    /// One thread expands the next batch while the engine's visits the last.
    async fn fold<T: Send + 'static>(
        &self,
        submission: Arc<Submission>,
        mut state: T,
        visit: fn(&Store, &[Placement], &mut T) -> Result<(), StoreError>,
    ) -> Result<T, Status> {
        let (sender, mut batches) = mpsc::channel(1);
        let expanding = spawn_blocking(move || {
            for batch in &submission.placements().chunks(submission.batch_size()) {
                if sender.blocking_send(batch.collect_vec()).is_err() {
                    break;
                }
            }
        });
        while let Some(batch) = batches.recv().await {
            state = self
                .engine
                .call(move |core| visit(core.store(), &batch, &mut state).map(|()| state))
                .await?;
        }
        expanding.await.map(|()| state).map_err(crashed)
    }
}

fn crashed(panic: JoinError) -> Status {
    Status::aborted(panic.to_string())
}
