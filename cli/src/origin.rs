//! Reaching a store: directly in its folder, or through the coordinator that holds it.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use odesweep_coordinator::{Folder, Offline, StoreError};
use odesweep_proto::v1::{
    Attempt, CancelRequest, ListSweepsRequest, ListSweepsResponse, Progress, ReadAttemptsRequest,
    RetryRequest, Revision,
};
use odesweep_proto::{Access, AccessError, Client};
use tonic::Status;

use crate::exit::{Unreachable, refusal};
use crate::machine::DEFAULT_DIR;
use crate::reader::{RUNTIME, Reader};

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

    /// Of a coordinator in this process.
    #[arg(skip)]
    client: Option<Client>,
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
        (dir.is_some() || access.is_some()).then(|| Self {
            dir: dir.unwrap_or_default(),
            access,
            client: None,
        })
    }

    pub(crate) fn connected(client: Client) -> Self {
        Self { dir: PathBuf::new(), access: None, client: Some(client) }
    }

    /// What lets a client in, if a coordinator has ever written that.
    pub(crate) fn token(&self) -> Option<String> {
        let file = self.access.clone().unwrap_or_else(|| Folder::new(&self.dir).access_file());
        Access::read(&file).ok().map(|access| access.token)
    }

    /// The folder, unless a coordinator elsewhere was named.
    pub(crate) fn folder(&self) -> Option<Folder> {
        self.access.is_none().then(|| Folder::new(&self.dir))
    }

    /// Asks one question, in whichever of its two forms can be answered now.
    pub(crate) fn ask<T, E: Into<anyhow::Error>>(
        &self,
        directly: impl Fn(Offline) -> Result<T, E>,
        by_call: impl AsyncFn(Client) -> Result<T, Status>,
    ) -> anyhow::Result<T> {
        self.read(|reader| match reader {
            Reader::Direct(offline) => directly(offline).map_err(Into::into),
            Reader::Remote(client) => RUNTIME.block_on(by_call(client)).map_err(refusal),
        })
    }

    /// The newest revision of every sweep, and the workers.
    pub(crate) fn overview(&self) -> anyhow::Result<ListSweepsResponse> {
        self.ask(
            |offline| {
                offline.sweeps().map(|sweeps| ListSweepsResponse { sweeps, workers: Vec::new() })
            },
            async |client| {
                Ok(client.sweeps().list_sweeps(ListSweepsRequest {}).await?.into_inner())
            },
        )
    }

    /// The newest attempts at the trainings whose identities start so, or else those with a fault or a log.
    pub(crate) fn attempts(
        &self,
        revision: &Revision,
        training: Option<&str>,
    ) -> anyhow::Result<Vec<Attempt>> {
        self.ask(
            |offline| offline.attempts(revision, training),
            async |client| {
                let (revision, training) = (Some(revision.clone()), training.map(str::to_owned));
                let read = client
                    .sweeps()
                    .read_attempts(ReadAttemptsRequest { revision, training })
                    .await?;
                Ok(read.into_inner().attempts)
            },
        )
    }

    pub(crate) fn cancel(&self, sweep: &str) -> anyhow::Result<Progress> {
        self.ask(
            |offline| offline.cancel(sweep),
            async |client| {
                let cancelled =
                    client.sweeps().cancel(CancelRequest { sweep: sweep.into() }).await?;
                Ok(cancelled.into_inner().progress.unwrap_or_default())
            },
        )
    }

    /// Returns how many trainings are queued again.
    pub(crate) fn retry(&self, sweep: &str) -> anyhow::Result<u64> {
        self.ask(
            |offline| offline.retry(sweep),
            async |client| {
                Ok(client
                    .sweeps()
                    .retry(RetryRequest { sweep: sweep.into() })
                    .await?
                    .into_inner()
                    .trainings)
            },
        )
    }

    /// Gives `read` a way to the results, and another if the folder changes hands meanwhile.
    pub(crate) fn read<T>(
        &self,
        mut read: impl FnMut(Reader) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        if let Some(client) = &self.client {
            return read(Reader::Remote(client.clone()));
        } else if let Some(access_file) = &self.access {
            return read(remote(access_file)?);
        }
        let (folder, start) = (Folder::new(&self.dir), Instant::now());
        loop {
            let answer = match Offline::open(&folder) {
                Err(StoreError::InUse(_)) => remote(&folder.access_file()).and_then(&mut read),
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

fn remote(access_file: &Path) -> anyhow::Result<Reader> {
    let _within = RUNTIME.enter();
    Ok(Reader::Remote(Client::new(&Access::read(access_file)?)?))
}
