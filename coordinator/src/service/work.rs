//! What workers call.

use odesweep_proto::v1::worker_service_server::WorkerService;
use odesweep_proto::v1::{
    AcquireRequest, AcquireResponse, DescribeRequest, DescribeResponse, FinishRequest,
    FinishResponse, HeartbeatRequest, HeartbeatResponse,
};
use tonic::{Request, Response, Status};

use super::{Service, decode};
use crate::scheduler::{Demand, Stale};

const MAX_EXTRA_LEASES: u32 = 64;

#[tonic::async_trait]
impl WorkerService for Service {
    async fn describe(
        &self,
        _: Request<DescribeRequest>,
    ) -> Result<Response<DescribeResponse>, Status> {
        Ok(Response::new(DescribeResponse {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            numerics_version: self.config.numerics_version,
        }))
    }

    async fn acquire(
        &self,
        request: Request<AcquireRequest>,
    ) -> Result<Response<AcquireResponse>, Status> {
        let extra = request.get_ref().extra.min(MAX_EXTRA_LEASES);
        self.engine.acquire(decode::offer(request.into_inner()), extra).await.map(Response::new)
    }

    async fn heartbeat(
        &self,
        request: Request<HeartbeatRequest>,
    ) -> Result<Response<HeartbeatResponse>, Status> {
        let leases = request.into_inner().leases.into_iter();
        let heartbeats: Vec<_> = leases.map(decode::heartbeat).collect::<Result<_, _>>()?;
        let renewal = self.engine.call(move |core| {
            let mut response = HeartbeatResponse::default();
            for heartbeat in &heartbeats {
                match core.heartbeat(heartbeat)? {
                    Ok(Demand::Wanted) => {}
                    Ok(Demand::Unwanted) => response.unwanted.push(heartbeat.lease.into()),
                    Err(Stale) => response.lost.push(heartbeat.lease.into()),
                }
            }
            Ok(response)
        });
        renewal.await.map(Response::new)
    }

    async fn finish(
        &self,
        request: Request<FinishRequest>,
    ) -> Result<Response<FinishResponse>, Status> {
        let (last, findings) = decode::finish(request.into_inner())?;
        let accepted = self.engine.call(move |core| core.finish(&last, &findings)).await?;
        Ok(Response::new(FinishResponse { accepted }))
    }
}
