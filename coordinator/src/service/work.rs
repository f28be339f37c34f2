//! What workers call.

use odesweep_proto::v1::worker_service_server::WorkerService;
use odesweep_proto::v1::{
    AcquireRequest, AcquireResponse, FinishRequest, FinishResponse, HeartbeatRequest,
    HeartbeatResponse,
};
use tonic::{Request, Response, Status};

use super::{Service, decode};

#[tonic::async_trait]
impl WorkerService for Service {
    async fn acquire(
        &self,
        request: Request<AcquireRequest>,
    ) -> Result<Response<AcquireResponse>, Status> {
        let (worker, offer) = decode::offer(request.into_inner());
        self.engine.acquire(worker, offer).await.map(Response::new)
    }

    async fn heartbeat(
        &self,
        request: Request<HeartbeatRequest>,
    ) -> Result<Response<HeartbeatResponse>, Status> {
        let leases = request.into_inner().leases.into_iter();
        let heartbeats: Vec<_> = leases.map(decode::heartbeat).collect::<Result<_, _>>()?;
        let renewal = self.engine.call(move |core| {
            let mut lost = Vec::new();
            for heartbeat in &heartbeats {
                if !core.heartbeat(heartbeat)? {
                    lost.push(heartbeat.lease.into());
                }
            }
            Ok(HeartbeatResponse { lost })
        });
        renewal.await.map(Response::new)
    }

    async fn finish(
        &self,
        request: Request<FinishRequest>,
    ) -> Result<Response<FinishResponse>, Status> {
        let (last, findings) = decode::finish(request.into_inner())?;
        if let Some(checkpoint) = findings.checkpoint
            && !tokio::fs::try_exists(self.blobs.path(checkpoint)).await?
        {
            return Err(Status::failed_precondition("the checkpoint was not uploaded"));
        }
        let accepted = self.engine.call(move |core| core.finish(&last, &findings)).await?;
        Ok(Response::new(FinishResponse { accepted }))
    }
}
