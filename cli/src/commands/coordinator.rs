//! `odesweep coordinator`.

use std::net::{AddrParseError, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use odesweep_coordinator::{Config, Coordinator, OwnCertificate};
use odesweep_proto::Client;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::dashboard::Beside;
use crate::fleet;
use crate::machine::Storage;
use crate::signals::stop_requests;

#[derive(clap::Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    storage: Storage,

    /// The IP address to listen on, with or without a port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1", value_parser = parse_address)]
    listen: SocketAddr,

    /// The host that workers should dial [default: ADDR, or this machine's name]
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,

    /// Your own certificate for HOST, followed by its issuer's, in PEM
    #[arg(long, value_name = "FILE", requires_all = ["key", "advertise"])]
    certificate: Option<PathBuf>,

    /// That certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,

    /// Take the tokens and the certificate from this copy of a credentials.json
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,

    /// How long a silent worker keeps its trainings
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = Config::LEASE_DURATION.as_secs(),
        value_parser = clap::value_parser!(u64).range(2..=86_400),
    )]
    lease: u64,

    #[command(flatten)]
    dashboard: Beside,
}

impl Serve {
    #[tokio::main(worker_threads = 4)]
    pub(crate) async fn execute(self) -> anyhow::Result<()> {
        let stop = stop_requests()?;
        allow_many_connections();
        let own = self.certificate.zip(self.key).zip(self.advertise.clone());
        let config = Config {
            certificate: own.map(|((chain, key), name)| OwnCertificate { chain, key, name }),
            credentials: self.credentials,
            listen: self.listen,
            advertise: self.advertise,
            lease_duration: Duration::from_secs(self.lease),
            ..self.storage.coordinator()
        };
        let folder = config.folder.clone();
        let coordinator = Coordinator::open(config)?;
        tracing::info!(
            "serving at {}; clients need {}",
            coordinator.access().address,
            folder.access_file().display(),
        );
        let _dashboard = self.dashboard.start(&folder, &coordinator.local_access()).await?;
        let keeping = fleet::keep(&folder, Client::new(&coordinator.local_access())?);
        tokio::select! {
            served = coordinator.serve(stop) => Ok(served?),
            never = keeping => match never {},
        }
    }
}

/// Each worker is a connection, and the usual soft limit is 1,024 files.
fn allow_many_connections() {
    let limit = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }) {
        tracing::debug!("cannot raise the limit on open files: {error}");
    }
}

fn parse_address(text: &str) -> Result<SocketAddr, AddrParseError> {
    text.parse().map(|ip| SocketAddr::new(ip, 0)).or_else(|_| text.parse())
}
