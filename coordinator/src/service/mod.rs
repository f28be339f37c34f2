//! The gRPC services: they check what arrives, and pass it to the engine or to the blob folder.

mod blobs;
mod decode;
mod sweeps;
mod work;

use std::sync::Arc;

use odesweep_proto::blob::BlobFolder;
use odesweep_proto::v1::blob_service_server::BlobServiceServer;
use odesweep_proto::v1::sweep_service_server::SweepServiceServer;
use odesweep_proto::v1::worker_service_server::WorkerServiceServer;
use odesweep_proto::{Access, MAX_MESSAGE_BYTES};
use subtle::ConstantTimeEq;
use tonic::service::interceptor::InterceptedService;
use tonic::service::{Interceptor, Routes};
use tonic::{Request, Status};

use crate::Config;
use crate::engine::Engine;

/// Implements all three services.
struct Service {
    engine: Engine,
    blobs: BlobFolder,
    config: Config,
}

pub(crate) fn routes(
    engine: Engine,
    blobs: BlobFolder,
    config: &Config,
    access: &Access,
) -> Routes {
    let service = Arc::new(Service { engine, blobs, config: config.clone() });
    let sweeps = SweepServiceServer::from_arc(Arc::clone(&service))
        .max_decoding_message_size(MAX_MESSAGE_BYTES);
    let work = WorkerServiceServer::from_arc(Arc::clone(&service))
        .max_decoding_message_size(MAX_MESSAGE_BYTES);
    let blobs = BlobServiceServer::from_arc(service).max_decoding_message_size(MAX_MESSAGE_BYTES);

    let guard = RequireToken(access.authorization().into());
    Routes::new(InterceptedService::new(sweeps, guard.clone()))
        .add_service(InterceptedService::new(work, guard.clone()))
        .add_service(InterceptedService::new(blobs, guard))
}

/// Refuses a call without the token, before any of its body is read. Loopback is no exception:
/// other people use the same login node.
#[derive(Clone)]
struct RequireToken(Arc<str>);

impl Interceptor for RequireToken {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        match request.metadata().get("authorization") {
            Some(given) if given.as_bytes().ct_eq(self.0.as_bytes()).into() => Ok(request),
            _ => Err(Status::unauthenticated("the access file's token is not this coordinator's")),
        }
    }
}
