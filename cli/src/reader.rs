//! Reaching a store: directly in its folder, or through the coordinator that holds it.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use odesweep_coordinator::{Archive, Folder, StoreError};
use odesweep_proto::v1::{
    Curve, ListSweepsRequest, ListSweepsResponse, ReadCurvesRequest, Revision,
};
use odesweep_proto::{Access, AccessError, Client, describe};
use tokio::runtime::{Builder, Runtime};
use tonic::Status;

use crate::exit::{Unreachable, refusal};
use crate::machine::DEFAULT_DIR;
use crate::results::SweepResults;

/// How long a folder may be locked by something that does not answer calls: another reader, or a
/// coordinator that is starting or stopping.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub(crate) struct Origin {
    /// Use this folder, directly or through the coordinator that holds it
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
    /// The one that was named, if any was.
    pub(crate) fn named(dir: Option<PathBuf>, access: Option<PathBuf>) -> Option<Self> {
        (dir.is_some() || access.is_some()).then(|| Self { dir: dir.unwrap_or_default(), access })
    }

    /// The folder, unless a coordinator elsewhere was named.
    pub(crate) fn folder(&self) -> Option<Folder> {
        self.access.is_none().then(|| Folder::new(&self.dir))
    }

    /// Asks one question, in whichever of its two forms can be answered now.
    pub(crate) fn ask<T, E: Into<anyhow::Error>>(
        &self,
        directly: impl Fn(Archive) -> Result<T, E>,
        by_call: impl AsyncFn(Client) -> Result<T, Status>,
    ) -> anyhow::Result<T> {
        self.read(|reader| match reader {
            Reader::Direct(archive) => directly(archive).map_err(Into::into),
            Reader::Remote(client, runtime) => runtime.block_on(by_call(client)).map_err(refusal),
        })
    }

    /// The newest revision of every sweep, and the workers.
    pub(crate) fn overview(&self) -> anyhow::Result<ListSweepsResponse> {
        self.ask(
            |archive| {
                archive.sweeps().map(|sweeps| ListSweepsResponse { sweeps, workers: Vec::new() })
            },
            async |client| {
                Ok(client.sweeps().list_sweeps(ListSweepsRequest {}).await?.into_inner())
            },
        )
    }

    pub(crate) fn results(&self, revision: &Revision) -> anyhow::Result<SweepResults> {
        self.read(|reader| match reader {
            Reader::Direct(archive) => {
                let (source, rows) = archive.results(revision)?;
                SweepResults::new(&source, rows)
            }
            Reader::Remote(client, runtime) => {
                runtime.block_on(SweepResults::fetch(&client, revision))
            }
        })
    }

    /// Curves can be far larger than results, so they are never all in memory.
    pub(crate) fn for_each_curve(
        &self,
        revision: &Revision,
        mut visit: impl FnMut(Curve) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.read(|reader| match reader {
            Reader::Direct(archive) => {
                archive.curves(revision)?.try_for_each(|curve| visit(curve?))
            }
            Reader::Remote(client, runtime) => runtime.block_on(async {
                let request = ReadCurvesRequest { revision: Some(revision.clone()) };
                let response = client.sweeps().read_curves(request).await.map_err(refusal)?;
                let mut curves = response.into_inner();
                // Not `Unreachable`: starting again would repeat the curves already visited.
                let cut_short =
                    |status| anyhow!("the curves are incomplete: {}", describe(&status));
                while let Some(message) = curves.message().await.map_err(cut_short)? {
                    visit(message.curve.unwrap_or_default())?;
                }
                Ok(())
            }),
        })
    }

    /// Gives `read` a way to the results, and another if the folder changes hands meanwhile.
    fn read<T>(&self, mut read: impl FnMut(Reader) -> anyhow::Result<T>) -> anyhow::Result<T> {
        if let Some(access_file) = &self.access {
            return read(Reader::remote(access_file)?);
        }
        let (folder, start) = (Folder::new(&self.dir), Instant::now());
        loop {
            let answer = match Archive::open(&folder) {
                Err(StoreError::InUse(_)) => {
                    Reader::remote(&folder.access_file()).and_then(&mut read)
                }
                opened => return read(Reader::Direct(opened?)),
            };
            let is_unanswered =
                |error: &anyhow::Error| error.is::<Unreachable>() || error.is::<AccessError>();
            if !answer.as_ref().is_err_and(is_unanswered) || start.elapsed() > PATIENCE {
                return answer;
            }
            thread::sleep(PAUSE);
        }
    }
}

enum Reader {
    Direct(Archive),
    Remote(Client, Runtime),
}

impl Reader {
    fn remote(access_file: &Path) -> anyhow::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let client = runtime.block_on(async { Client::new(&Access::read(access_file)?) })?;
        Ok(Self::Remote(client, runtime))
    }
}
