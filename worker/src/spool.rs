//! Results on the worker's disk, until the coordinator has them on its own.

use std::path::{Path, PathBuf};
use std::{fs, io};

use odesweep_proto::v1::Parcel;
use odesweep_proto::{blob, private};
use prost::Message;
use prost::bytes::Bytes;
use tokio::task::spawn_blocking;

/// A folder of parcels for one coordinator, each named by its digest. Workers may share it: of two
/// deliveries of a parcel, the second is refused.
///
/// A spool that fails is only logged. The results are still in memory, and can be computed again.
#[derive(Clone)]
pub(crate) struct Spool(PathBuf);

impl Spool {
    /// The folder is made when it is first needed.
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Returns the parcel's file once it is durable.
    pub(crate) async fn keep(&self, parcel: Parcel) -> Option<PathBuf> {
        let folder = self.0.clone();
        let writing = spawn_blocking(move || -> io::Result<_> {
            let bytes = parcel.encode_to_vec();
            let name = blob::digest(&bytes).to_hex();
            private::claim_folder(&folder)?;
            private::write(&folder, &name, &bytes)?;
            Ok(folder.join(name.as_str()))
        });
        let written = writing.await.map_err(io::Error::from).flatten();
        written.inspect_err(|error| tracing::warn!("cannot spool a result: {error}")).ok()
    }

    /// The whole and undamaged parcels.
    pub(crate) fn contents(&self) -> impl Iterator<Item = (PathBuf, Parcel)> {
        fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(|file| {
            let bytes = Bytes::from(fs::read(file.path()).ok()?);
            let is_intact = file.file_name() == blob::digest(&bytes).to_hex().as_str();
            Some((file.path(), Parcel::decode(bytes).ok().filter(|_| is_intact)?))
        })
    }

    pub(crate) fn discard(&self, file: &Path) {
        match fs::remove_file(file) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                tracing::warn!(?file, "cannot empty the spool: {error}");
            }
            _ => {}
        }
    }
}
