//! Reading results, from a folder or from a coordinator.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use odesweep_coordinator::{Archive, Folder, StoreError};
use odesweep_proto::v1::{Curve, ListSweepsRequest, Progress, ReadCurvesRequest, Revision};
use odesweep_proto::{Access, Client};
use tokio::runtime::{Builder, Runtime};

use crate::exit::refusal;
use crate::machine::DEFAULT_DIR;
use crate::results::SweepResults;

/// How long a folder may be locked by something that does not answer calls: another reader, or a
/// coordinator that is starting or stopping.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub(crate) struct Origin {
    /// Read this folder, directly or through the coordinator that holds it
    #[arg(long, default_value = DEFAULT_DIR)]
    dir: PathBuf,

    /// Ask the coordinator that wrote this access file
    #[arg(long, value_name = "FILE", conflicts_with = "dir")]
    access: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct RevisionName {
    /// The sweep's name
    name: String,

    /// An earlier revision of the sweep, counted from 1 [default: the newest]
    #[arg(long, value_name = "N")]
    revision: Option<u32>,
}

impl From<RevisionName> for Revision {
    fn from(RevisionName { name, revision }: RevisionName) -> Self {
        Self { sweep: name, number: revision }
    }
}

impl Origin {
    /// The folder, unless a coordinator elsewhere was named.
    pub(crate) fn folder(&self) -> Option<Folder> {
        self.access.is_none().then(|| Folder::new(&self.dir))
    }

    pub(crate) fn open(&self) -> anyhow::Result<Reader> {
        if let Some(access_file) = &self.access {
            return Reader::remote(access_file);
        }
        let (folder, start) = (Folder::new(&self.dir), Instant::now());
        loop {
            match Archive::open(&folder) {
                Err(StoreError::InUse(_)) => {}
                opened => return Ok(Reader::Direct(opened?)),
            }
            let holder = Reader::remote(&folder.access_file())
                .and_then(|reader| reader.sweeps().map(|_| reader));
            if holder.is_ok() || start.elapsed() > PATIENCE {
                return holder;
            }
            thread::sleep(PAUSE);
        }
    }
}

pub(crate) enum Reader {
    Direct(Archive),
    Remote(Client, Runtime),
}

impl Reader {
    fn remote(access_file: &Path) -> anyhow::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let client = runtime.block_on(async { Client::new(&Access::read(access_file)?) })?;
        Ok(Self::Remote(client, runtime))
    }

    /// The newest revision of every sweep.
    pub(crate) fn sweeps(&self) -> anyhow::Result<Vec<Progress>> {
        match self {
            Self::Direct(archive) => Ok(archive.sweeps()?),
            Self::Remote(client, runtime) => {
                let listed = runtime.block_on(client.sweeps().list_sweeps(ListSweepsRequest {}));
                Ok(listed.map_err(refusal)?.into_inner().sweeps)
            }
        }
    }

    /// Lets go of the folder, so that a slow consumer of the results keeps nobody out of it.
    pub(crate) fn into_results(self, revision: &Revision) -> anyhow::Result<SweepResults> {
        match self {
            Self::Direct(archive) => {
                let (source, rows) = archive.results(revision)?;
                SweepResults::new(&source, rows)
            }
            Self::Remote(client, runtime) => {
                runtime.block_on(SweepResults::fetch(&client, revision))
            }
        }
    }

    /// Curves can be far larger than results, so they are never all in memory.
    pub(crate) fn for_each_curve(
        &self,
        revision: &Revision,
        mut visit: impl FnMut(Curve) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        match self {
            Self::Direct(archive) => archive.curves(revision)?.try_for_each(|curve| visit(curve?)),
            Self::Remote(client, runtime) => runtime.block_on(async {
                let request = ReadCurvesRequest { revision: Some(revision.clone()) };
                let response = client.sweeps().read_curves(request).await.map_err(refusal)?;
                let mut curves = response.into_inner();
                while let Some(message) = curves.message().await.map_err(refusal)? {
                    visit(message.curve.unwrap_or_default())?;
                }
                Ok(())
            }),
        }
    }
}
