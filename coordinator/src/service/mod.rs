//! The gRPC services: they check what arrives, and pass it to the engine or to the blob folder.

mod blobs;
mod decode;
mod guard;
mod scrape;
mod submit;
mod sweeps;
mod watch;
mod work;

use std::sync::Arc;

use odesweep_proto::MAX_MESSAGE_BYTES;
use odesweep_proto::blob::BlobFolder;
use odesweep_proto::v1::DESCRIPTORS;
use odesweep_proto::v1::blob_service_server::BlobServiceServer;
use odesweep_proto::v1::sweep_service_server::SweepServiceServer;
use odesweep_proto::v1::worker_service_server::WorkerServiceServer;
use tonic::service::Routes;
use tonic::service::interceptor::InterceptedService;

use self::guard::{Guard, Role};
use crate::engine::Engine;
use crate::{Config, Credentials};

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
    credentials: &Credentials,
) -> Routes {
    let service = Arc::new(Service { engine: engine.clone(), blobs, config: config.clone() });
    let sweeps = SweepServiceServer::from_arc(Arc::clone(&service))
        .max_decoding_message_size(MAX_MESSAGE_BYTES);
    let work = WorkerServiceServer::from_arc(Arc::clone(&service))
        .max_decoding_message_size(MAX_MESSAGE_BYTES);
    let blobs = BlobServiceServer::from_arc(service).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let reflection = tonic_reflection::server::Builder::configure()
        .register_encoded_file_descriptor_set(DESCRIPTORS)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        .build_v1()
        .expect("the descriptors were encoded by the build");
    // Probes carry no token, and learn only what an open port tells them.
    let (_, health) = tonic_health::server::health_reporter();

    let [owners, workers] = [Role::Owner, Role::Worker].map(|role| Guard::new(role, credentials));
    Routes::from(scrape::router(engine, workers.clone()))
        .add_service(InterceptedService::new(sweeps, owners))
        .add_service(InterceptedService::new(work, workers.clone()))
        .add_service(InterceptedService::new(blobs, workers.clone()))
        .add_service(InterceptedService::new(reflection, workers))
        .add_service(health)
}
