//! What people's commands call.

use std::iter;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use odesweep_proto::CURVE_BYTES;
use odesweep_proto::v1::sweep_service_server::SweepService;
use odesweep_proto::v1::{
    CancelRequest, CancelResponse, CollectGarbageRequest, CollectGarbageResponse, Curve, Epoch,
    ListSweepsRequest, ListSweepsResponse, PreviewRequest, PreviewResponse, ReadAttemptsRequest,
    ReadAttemptsResponse, ReadCurvesRequest, ReadCurvesResponse, ReadRowsRequest, ReadRowsResponse,
    ReadWeightsRequest, ReadWeightsResponse, RetryRequest, RetryResponse, Revision, SubmitRequest,
    SubmitResponse, WatchRequest, WatchResponse,
};
use odesweep_sweeps::Row;
use tonic::{Request, Response, Status};

use super::{Service, decode, watch};
use crate::store::{Cursor, RevisionKey};

#[tonic::async_trait]
impl SweepService for Service {
    type WatchStream = BoxStream<'static, Result<WatchResponse, Status>>;
    type ReadRowsStream = BoxStream<'static, Result<ReadRowsResponse, Status>>;
    type ReadCurvesStream = BoxStream<'static, Result<ReadCurvesResponse, Status>>;

    async fn submit(
        &self,
        request: Request<SubmitRequest>,
    ) -> Result<Response<SubmitResponse>, Status> {
        let progress = self.take_in(request.into_inner()).await?;
        Ok(Response::new(SubmitResponse { progress: Some(progress) }))
    }

    async fn preview(
        &self,
        request: Request<PreviewRequest>,
    ) -> Result<Response<PreviewResponse>, Status> {
        self.count_known(request.into_inner()).await.map(Response::new)
    }

    async fn list_sweeps(
        &self,
        _: Request<ListSweepsRequest>,
    ) -> Result<Response<ListSweepsResponse>, Status> {
        self.engine.call(|core| core.overview()).await.map(Response::new)
    }

    async fn watch(
        &self,
        request: Request<WatchRequest>,
    ) -> Result<Response<Self::WatchStream>, Status> {
        let revision = self.find(request.into_inner().revision).await?;
        Ok(Response::new(watch::updates(self.engine.clone(), revision).boxed()))
    }

    async fn read_rows(
        &self,
        request: Request<ReadRowsRequest>,
    ) -> Result<Response<Self::ReadRowsStream>, Status> {
        let revision = self.find(request.into_inner().revision).await?;
        let engine = self.engine.clone();
        let provenance = engine.call(move |core| core.store().provenance(revision)).await?;
        let first = ReadRowsResponse { provenance: Some(provenance), rows_json: Vec::new() };
        let pages = stream::try_unfold(Some(Cursor::default()), move |cursor| {
            let engine = engine.clone();
            async move {
                let Some(cursor) = cursor else { return Ok(None) };
                let (rows, next) =
                    engine.call(move |core| core.store().rows(revision, cursor)).await?;
                Ok(Some((page_of_rows(&rows)?, next)))
            }
        });
        Ok(Response::new(stream::iter([Ok(first)]).chain(pages).boxed()))
    }

    async fn read_curves(
        &self,
        request: Request<ReadCurvesRequest>,
    ) -> Result<Response<Self::ReadCurvesStream>, Status> {
        let ReadCurvesRequest { revision, trainings } = request.into_inner();
        let wanted = trainings.iter().map(|id| decode::training(id)).collect::<Result<_, _>>()?;
        let (revision, engine) = (self.find(revision).await?, self.engine.clone());
        let trainings = engine.call(move |core| core.store().trainings(revision, wanted)).await?;
        let curves = stream::iter(trainings).then(move |training| {
            let engine = engine.clone();
            async move { engine.call(move |core| core.store().curve(training)).await }
        });
        let stretches = curves.map_ok(|Curve { training, mut epochs }| {
            stream::iter(iter::from_fn(move || {
                let count = Epoch::starting_within(&epochs, CURVE_BYTES);
                let curve =
                    Curve { training: training.clone(), epochs: epochs.drain(..count).collect() };
                (count > 0).then_some(Ok(ReadCurvesResponse { curve: Some(curve) }))
            }))
        });
        Ok(Response::new(stretches.try_flatten().boxed()))
    }

    async fn read_attempts(
        &self,
        request: Request<ReadAttemptsRequest>,
    ) -> Result<Response<ReadAttemptsResponse>, Status> {
        let ReadAttemptsRequest { revision, training } = request.into_inner();
        let revision = self.find(revision).await?;
        let reading =
            self.engine.call(move |core| core.store().attempts(revision, training.as_deref()));
        Ok(Response::new(ReadAttemptsResponse { attempts: reading.await? }))
    }

    async fn read_weights(
        &self,
        request: Request<ReadWeightsRequest>,
    ) -> Result<Response<ReadWeightsResponse>, Status> {
        let training = decode::training(&request.get_ref().training)?;
        self.engine.call(move |core| core.store().weights(training)).await.map(Response::new)
    }

    async fn cancel(
        &self,
        request: Request<CancelRequest>,
    ) -> Result<Response<CancelResponse>, Status> {
        let CancelRequest { sweep } = request.into_inner();
        let progress = self.engine.call(move |core| core.cancel(&sweep)).await?;
        Ok(Response::new(CancelResponse { progress: Some(progress) }))
    }

    async fn retry(
        &self,
        request: Request<RetryRequest>,
    ) -> Result<Response<RetryResponse>, Status> {
        let RetryRequest { sweep } = request.into_inner();
        let trainings = self.engine.call(move |core| core.retry(&sweep)).await?;
        Ok(Response::new(RetryResponse { trainings }))
    }

    async fn collect_garbage(
        &self,
        request: Request<CollectGarbageRequest>,
    ) -> Result<Response<CollectGarbageResponse>, Status> {
        let CollectGarbageRequest { all } = request.into_inner();
        self.engine.call(move |core| core.store().collect_garbage(all)).await.map(Response::new)
    }
}

impl Service {
    async fn find(&self, revision: Option<Revision>) -> Result<RevisionKey, Status> {
        self.engine.call(move |core| core.store().find(&revision.unwrap_or_default())).await
    }
}

fn page_of_rows(rows: &[Row]) -> Result<ReadRowsResponse, Status> {
    let rows_json = rows.iter().map(serde_json::to_string).collect::<Result<_, _>>();
    let rows_json = rows_json.map_err(|error| Status::data_loss(error.to_string()))?;
    Ok(ReadRowsResponse { provenance: None, rows_json })
}
