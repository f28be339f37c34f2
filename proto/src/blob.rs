//! Datasets and checkpoints, named by their contents and checked whenever they move.

use std::io;
use std::path::{Path, PathBuf};
use std::pin::pin;

use futures::stream::BoxStream;
use futures::{Stream, TryStreamExt};
use prost::bytes::Bytes;
use tempfile::NamedTempFile;
use tokio::fs::File;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::task::spawn_blocking;
use tokio_util::io::ReaderStream;
use tonic::Status;

use crate::private;

/// A blob's name. It is always 32 bytes, so it is safe to make a path of one that a client sent.
pub use blake3::Hash as Digest;
/// The digest of some bytes.
pub use blake3::hash as digest;

/// A blob as it arrives.
pub type Chunks = BoxStream<'static, Result<Bytes, Status>>;

/// The size of the pieces in which a blob travels.
pub const CHUNK_BYTES: usize = 1 << 20;

/// The largest blob that either end accepts.
pub const MAX_BLOB_BYTES: u64 = 4 << 30;

/// Why a blob was not stored or read.
#[derive(Debug, thiserror::Error)]
pub enum BlobError {
    /// A name was not 64 hexadecimal digits.
    #[error("a blob's name must be its BLAKE3 hash in hexadecimal")]
    NotADigest(#[from] blake3::HexError),
    /// The bytes that arrived have another digest.
    #[error("the contents of a blob do not match its digest")]
    Corrupt,
    /// More than [`MAX_BLOB_BYTES`] arrived.
    #[error("a blob may not be larger than {} GiB", MAX_BLOB_BYTES >> 30)]
    TooLarge,
    /// The other end stopped sending.
    #[error("{}", crate::describe(.0))]
    Transfer(#[from] Status),
    /// The disk failed or is full.
    #[error("cannot read or write a blob: {0}")]
    Disk(#[from] io::Error),
}

impl From<BlobError> for Status {
    fn from(error: BlobError) -> Self {
        let message = error.to_string();
        match error {
            BlobError::NotADigest(_) => Self::invalid_argument(message),
            BlobError::Corrupt => Self::data_loss(message),
            BlobError::TooLarge => Self::out_of_range(message),
            BlobError::Transfer(status) => status,
            BlobError::Disk(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Self::not_found(message)
            }
            // The sender should keep its copy and try again: someone may free the disk.
            BlobError::Disk(_) => Self::unavailable(message),
        }
    }
}

/// Reads a digest from a message.
pub fn parse_digest(hex: &str) -> Result<Digest, BlobError> {
    Ok(hex.parse()?)
}

/// Writes `chunks` to `sink`, and checks that they are the blob that `digest` names.
pub async fn receive(
    digest: Digest,
    chunks: impl Stream<Item = Result<Bytes, Status>>,
    sink: &mut (impl AsyncWrite + Unpin),
) -> Result<(), BlobError> {
    let mut chunks = pin!(chunks);
    let mut hasher = blake3::Hasher::new();
    while let Some(chunk) = chunks.try_next().await? {
        if hasher.update(&chunk).count() > MAX_BLOB_BYTES {
            return Err(BlobError::TooLarge);
        }
        sink.write_all(&chunk).await?;
    }
    sink.flush().await?;
    if hasher.finalize() == digest { Ok(()) } else { Err(BlobError::Corrupt) }
}

/// Gathers and checks a blob in memory.
pub async fn collect(digest: Digest, chunks: Chunks) -> Result<Vec<u8>, BlobError> {
    let mut bytes = Vec::new();
    receive(digest, chunks, &mut bytes).await?;
    Ok(bytes)
}

/// A private folder of blobs, which any number of processes may share.
#[derive(Clone, Debug)]
pub struct BlobFolder(PathBuf);

impl BlobFolder {
    /// Opens the folder, making it if need be.
    pub fn open(path: &Path) -> io::Result<Self> {
        private::claim_folder(path)?;
        Ok(Self(path.into()))
    }

    /// Every file here: blobs, and what interrupted transfers have left.
    pub fn files(&self) -> io::Result<std::fs::ReadDir> {
        std::fs::read_dir(&self.0)
    }

    /// Where a blob is, or would be.
    pub fn path(&self, digest: Digest) -> PathBuf {
        self.0.join(digest.to_hex().as_str())
    }

    /// Whether the blob is here and still has its digest. Blocks while it reads all of it.
    pub fn is_intact(&self, digest: Digest) -> bool {
        std::fs::File::open(self.path(digest))
            .and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()))
            .is_ok_and(|found| found == digest)
    }

    /// Stores a blob that is in memory. Blocks until it is durable.
    pub fn insert(&self, bytes: &[u8]) -> io::Result<Digest> {
        let digest = digest(bytes);
        if !self.is_intact(digest) {
            private::write(&self.0, &digest.to_hex(), bytes)?;
        }
        Ok(digest)
    }

    /// Stores a blob as it arrives. It appears under its name only once it is whole and durable.
    pub async fn receive(
        &self,
        digest: Digest,
        chunks: impl Stream<Item = Result<Bytes, Status>>,
    ) -> Result<(), BlobError> {
        let partial = NamedTempFile::new_in(&self.0)?;
        receive(digest, chunks, &mut File::from_std(partial.reopen()?)).await?;
        let folder = self.0.clone();
        let published =
            spawn_blocking(move || private::publish(partial, &folder, &digest.to_hex()));
        Ok(published.await.map_err(io::Error::from)??)
    }

    /// Reads a blob in pieces that fit in a message.
    pub async fn chunks(
        &self,
        digest: Digest,
    ) -> Result<impl Stream<Item = Result<Bytes, BlobError>> + use<>, BlobError> {
        let file = File::open(self.path(digest)).await?;
        Ok(ReaderStream::with_capacity(file, CHUNK_BYTES).err_into())
    }
}
