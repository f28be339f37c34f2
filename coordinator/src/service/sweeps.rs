//! What people's commands call.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use odesweep_proto::blob::{BlobError, BlobFolder};
use odesweep_proto::v1::sweep_service_server::SweepService;
use odesweep_proto::v1::{
    Curve, ListSweepsRequest, ListSweepsResponse, ReadCurvesRequest, ReadCurvesResponse,
    ReadRowsRequest, ReadRowsResponse, Revision, Source, SubmitRequest, SubmitResponse,
    WatchRequest, WatchResponse,
};
use odesweep_sweeps::{Row, Sweep};
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until};
use tonic::{Request, Response, Status};

use super::Service;
use crate::Config;
use crate::engine::{Engine, stopping};
use crate::store::{RevisionKey, Submission};

const ROWS_PER_MESSAGE: usize = 500;
const EPOCHS_PER_MESSAGE: usize = 5000;
const SHORTEST_WATCH_INTERVAL: Duration = Duration::from_millis(25);

#[tonic::async_trait]
impl SweepService for Service {
    type WatchStream = BoxStream<'static, Result<WatchResponse, Status>>;
    type ReadRowsStream = BoxStream<'static, Result<ReadRowsResponse, Status>>;
    type ReadCurvesStream = BoxStream<'static, Result<ReadCurvesResponse, Status>>;

    async fn submit(
        &self,
        request: Request<SubmitRequest>,
    ) -> Result<Response<SubmitResponse>, Status> {
        let source = request.into_inner().source.unwrap_or_default();
        let (config, blobs) = (self.config.clone(), self.blobs.clone());
        let submission = spawn_blocking(move || check(source, &config, &blobs))
            .await
            .map_err(|panic| Status::aborted(panic.to_string()))??;
        let progress = self.engine.call(move |core| core.submit(&submission)).await?;
        Ok(Response::new(SubmitResponse { progress: Some(progress) }))
    }

    async fn list_sweeps(
        &self,
        _: Request<ListSweepsRequest>,
    ) -> Result<Response<ListSweepsResponse>, Status> {
        let sweeps = self.engine.call(|core| core.store().sweeps()).await?;
        Ok(Response::new(ListSweepsResponse { sweeps }))
    }

    async fn watch(
        &self,
        request: Request<WatchRequest>,
    ) -> Result<Response<Self::WatchStream>, Status> {
        let revision = self.find(request.into_inner().revision).await?;
        let mut commits = self.engine.commits();
        commits.mark_changed();
        let watcher =
            Watcher { engine: self.engine.clone(), revision, commits, due: Instant::now() };
        let updates = stream::try_unfold(Some(watcher), |watcher| async {
            let Some(watcher) = watcher else { return Ok(None) };
            watcher.next().await.map(Some)
        });
        Ok(Response::new(updates.boxed()))
    }

    async fn read_rows(
        &self,
        request: Request<ReadRowsRequest>,
    ) -> Result<Response<Self::ReadRowsStream>, Status> {
        let revision = self.find(request.into_inner().revision).await?;
        let (source, rows) = self.engine.call(move |core| core.store().results(revision)).await?;
        let first = ReadRowsResponse { source: Some(source), rows_json: Vec::new() };
        let pages = stream::iter(rows).chunks(ROWS_PER_MESSAGE).map(|rows| page_of_rows(&rows));
        Ok(Response::new(stream::iter([Ok(first)]).chain(pages).boxed()))
    }

    async fn read_curves(
        &self,
        request: Request<ReadCurvesRequest>,
    ) -> Result<Response<Self::ReadCurvesStream>, Status> {
        let revision = self.find(request.into_inner().revision).await?;
        let engine = self.engine.clone();
        let trainings = engine.call(move |core| core.store().trainings(revision)).await?;
        let curves = stream::iter(trainings).then(move |training| {
            let engine = engine.clone();
            async move { engine.call(move |core| core.store().curve(training)).await }
        });
        let stretches = curves.map_ok(|Curve { training, epochs }| {
            stream::iter(epochs).chunks(EPOCHS_PER_MESSAGE).map(move |epochs| {
                Ok(ReadCurvesResponse { curve: Some(Curve { training: training.clone(), epochs }) })
            })
        });
        Ok(Response::new(stretches.try_flatten().boxed()))
    }
}

impl Service {
    async fn find(&self, revision: Option<Revision>) -> Result<RevisionKey, Status> {
        self.engine.call(move |core| core.store().find(&revision.unwrap_or_default())).await
    }
}

/// Checks a sweep and its data, and puts the data where workers can fetch it.
fn check(source: Source, config: &Config, blobs: &BlobFolder) -> Result<Submission, Status> {
    let sweep = Sweep::parse(&source.yaml, &source.overrides, &config.registry)
        .map_err(|error| Status::invalid_argument(error.to_string()))?;
    let mut data = BTreeMap::new();
    for task in &sweep.plan().tasks {
        let prepared = config.datasets.prepare(task);
        if let Some(blob) =
            prepared.map_err(|error| Status::failed_precondition(error.to_string()))?
        {
            let digest = blobs.insert(&blob).map_err(BlobError::from)?;
            data.insert(task.clone(), digest.to_string());
        }
    }
    Ok(Submission { source, sweep, data, numerics_version: config.numerics_version })
}

fn page_of_rows(rows: &[Row]) -> Result<ReadRowsResponse, Status> {
    let rows_json = rows.iter().map(serde_json::to_string).collect::<Result<_, _>>();
    let rows_json = rows_json.map_err(|error| Status::data_loss(error.to_string()))?;
    Ok(ReadRowsResponse { source: None, rows_json })
}

/// Follows one revision from commit to commit.
struct Watcher {
    engine: Engine,
    revision: RevisionKey,
    commits: watch::Receiver<()>,
    due: Instant,
}

impl Watcher {
    /// The next update, and the watcher again unless the revision is finished.
    async fn next(mut self) -> Result<(WatchResponse, Option<Self>), Status> {
        sleep_until(self.due).await;
        self.commits.changed().await.map_err(stopping)?;
        let revision = self.revision;
        let counting = self.engine.call(move |core| {
            let start = Instant::now();
            Ok((core.store().progress(revision)?, start.elapsed()))
        });
        let (progress, cost) = counting.await?;
        // Counting grows with the sweep. A watcher gets at most a twentieth of the engine's time.
        self.due = Instant::now() + SHORTEST_WATCH_INTERVAL.max(20 * cost);
        let watcher = (!progress.is_finished()).then_some(self);
        Ok((WatchResponse { progress: Some(progress) }, watcher))
    }
}
