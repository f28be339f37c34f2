//! Fetching datasets and checkpoints from the coordinator, and sending checkpoints to it.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use odesweep_proto::blob::{self, BlobError, BlobFolder, Chunks, Digest};
use odesweep_proto::{Client, Link};
use prost::bytes::Bytes;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tonic::Status;

/// Datasets on this machine's disk, by digest.
pub(crate) struct DataCache {
    folder: BlobFolder,
    /// The blobs that this process has checked. Held while fetching, so that slots which need the
    /// same dataset share one download.
    verified: Mutex<HashSet<Digest>>,
}

impl DataCache {
    pub(crate) fn new(folder: BlobFolder) -> Self {
        Self { folder, verified: Mutex::default() }
    }

    /// The path of a dataset, which is downloaded if it is absent or damaged.
    pub(crate) async fn fetch(&self, link: &Link, digest: Digest) -> Result<PathBuf, BlobError> {
        let path = self.folder.path(digest);
        let mut verified = self.verified.lock().await;
        if verified.contains(&digest) && path.exists() {
            return Ok(path);
        }
        let folder = self.folder.clone();
        if !spawn_blocking(move || folder.is_intact(digest)).await.map_err(io::Error::from)? {
            tracing::info!(%digest, "downloading a dataset");
            download(link, digest, |chunks| self.folder.receive(digest, chunks)).await?;
        }
        verified.insert(digest);
        Ok(path)
    }
}

/// Downloads a checkpoint into memory. One is seldom needed twice, so it is not cached.
pub(crate) async fn fetch_checkpoint(link: &Link, digest: Digest) -> Result<Vec<u8>, BlobError> {
    download(link, digest, |chunks| blob::collect(digest, chunks)).await
}

/// Returns once the coordinator has the checkpoint on its disk.
pub(crate) async fn send_checkpoint(link: &Link, checkpoint: &Bytes) -> Result<(), Status> {
    link.call(|client| async move { client.upload(checkpoint).await }).await
}

/// Hands a blob's chunks to `receive`, from the start again whenever the connection breaks.
async fn download<T, F>(
    link: &Link,
    digest: Digest,
    receive: impl Fn(Chunks) -> F,
) -> Result<T, BlobError>
where
    F: Future<Output = Result<T, BlobError>>,
{
    let receive = &receive;
    let transfer = |client: Client| async move {
        match receive(client.download(digest).await?).await {
            Err(BlobError::Transfer(status)) => Err(status),
            received => Ok(received),
        }
    };
    link.call(transfer).await?
}
