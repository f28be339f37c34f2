//! A connection to a coordinator.

use std::error::Error;
use std::iter;
use std::path::Path;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use prost::bytes::Bytes;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic::{Code, Request, Status};

use crate::blob::{self, CHUNK_BYTES, Chunks, Digest};
use crate::v1::blob_service_client::BlobServiceClient;
use crate::v1::sweep_service_client::SweepServiceClient;
use crate::v1::worker_service_client::WorkerServiceClient;
use crate::v1::{DownloadRequest, UploadRequest};
use crate::{Access, AccessError, CERTIFICATE_NAME, MAX_MESSAGE_BYTES};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A call may wait hours for work, so only pings can tell a quiet coordinator from a dead one.
/// Together these are well within a lease, which leaves time to reconnect.
const PING_INTERVAL: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(10);

type Transport = InterceptedService<Channel, Bearer>;

/// One connection, shared by its clones and by the three services.
#[derive(Clone)]
pub struct Client(Transport);

impl Client {
    /// Prepares a connection, which the first call opens. Needs a tokio runtime.
    pub fn new(access: &Access) -> Result<Self, AccessError> {
        Ok(Self(InterceptedService::new(endpoint(access)?.connect_lazy(), Bearer::new(access)?)))
    }

    /// Opens a connection to the coordinator that an access file names now.
    pub(crate) async fn connect(access_file: &Path) -> Result<Self, Status> {
        let (endpoint, bearer) = Access::read(access_file)
            .and_then(|access| Ok((endpoint(&access)?, Bearer::new(&access)?)))
            .map_err(|error| Status::unavailable(error.to_string()))?;
        let channel = endpoint.connect().await.map_err(|error| Status::from_error(error.into()))?;
        Ok(Self(InterceptedService::new(channel, bearer)))
    }

    /// Submitting sweeps and reading their results.
    pub fn sweeps(&self) -> SweepServiceClient<Transport> {
        SweepServiceClient::new(self.0.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// Taking work and handing it in.
    pub fn work(&self) -> WorkerServiceClient<Transport> {
        WorkerServiceClient::new(self.0.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// Moving datasets and checkpoints.
    pub fn blobs(&self) -> BlobServiceClient<Transport> {
        BlobServiceClient::new(self.0.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// Returns once the coordinator has the blob on its disk.
    pub async fn upload(&self, bytes: &Bytes) -> Result<(), Status> {
        let header = UploadRequest { digest: blob::digest(bytes).to_string(), chunk: Bytes::new() };
        let chunks = bytes
            .chunks(CHUNK_BYTES)
            .map(|chunk| UploadRequest { digest: String::new(), chunk: bytes.slice_ref(chunk) });
        let messages: Vec<_> = iter::once(header).chain(chunks).collect();
        self.blobs().upload(stream::iter(messages)).await.map(drop)
    }

    /// A blob's pieces, for [`blob::receive`] to check.
    pub async fn download(&self, digest: Digest) -> Result<Chunks, Status> {
        let messages =
            self.blobs().download(DownloadRequest { digest: digest.to_string() }).await?;
        Ok(messages.into_inner().map_ok(|message| message.chunk).boxed())
    }
}

fn endpoint(access: &Access) -> Result<Endpoint, AccessError> {
    let tls = ClientTlsConfig::new()
        .ca_certificate(Certificate::from_pem(&access.certificate))
        .domain_name(access.server_name.as_deref().unwrap_or(CERTIFICATE_NAME));
    Endpoint::from_shared(format!("https://{}", access.address))
        .map_err(|_| AccessError::Invalid("address"))?
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .tls_config(tls)
        .map_err(|_| AccessError::Invalid("certificate"))
}

/// Puts the token on every call.
#[derive(Clone)]
pub struct Bearer(AsciiMetadataValue);

impl Bearer {
    fn new(access: &Access) -> Result<Self, AccessError> {
        let mut header: AsciiMetadataValue =
            access.authorization().parse().map_err(|_| AccessError::Invalid("token"))?;
        header.set_sensitive(true);
        Ok(Self(header))
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", self.0.clone());
        Ok(request)
    }
}

/// Whether a call failed for want of a coordinator, rather than by its decision.
pub fn is_transient(status: &Status) -> bool {
    // tonic reports a connection that broke during a call under any of these.
    matches!(status.code(), Code::Unavailable | Code::Unknown | Code::Cancelled | Code::Internal)
}

/// A failed call's message, with its root cause when it failed on this side of the connection.
pub fn describe(status: &Status) -> String {
    match iter::successors(status.source(), |&error| error.source()).last() {
        Some(cause) => format!("cannot reach the coordinator: {cause}"),
        None => status.message().to_owned(),
    }
}
