//! Moving datasets and checkpoints.

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use odesweep_proto::blob::parse_digest;
use odesweep_proto::v1::blob_service_server::BlobService;
use odesweep_proto::v1::{DownloadRequest, DownloadResponse, UploadRequest, UploadResponse};
use tonic::{Request, Response, Status, Streaming};

use super::Service;

#[tonic::async_trait]
impl BlobService for Service {
    type DownloadStream = BoxStream<'static, Result<DownloadResponse, Status>>;

    async fn upload(
        &self,
        request: Request<Streaming<UploadRequest>>,
    ) -> Result<Response<UploadResponse>, Status> {
        let mut rest = request.into_inner();
        let first = rest.message().await?.unwrap_or_default();
        let digest = parse_digest(&first.digest)?;
        let chunks = stream::iter([Ok(first)]).chain(rest).map_ok(|message| message.chunk);
        self.blobs.receive(digest, chunks).await?;
        Ok(Response::new(UploadResponse {}))
    }

    async fn download(
        &self,
        request: Request<DownloadRequest>,
    ) -> Result<Response<Self::DownloadStream>, Status> {
        let chunks = self.blobs.chunks(parse_digest(&request.get_ref().digest)?).await?;
        Ok(Response::new(chunks.map_ok(|chunk| DownloadResponse { chunk }).err_into().boxed()))
    }
}
