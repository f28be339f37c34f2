//! `odesweep coordinator`.

use std::net::{AddrParseError, SocketAddr};
use std::time::Duration;

use odesweep_coordinator::{Config, Coordinator};

use crate::machine::Storage;
use crate::signals::stop_requests;

#[derive(clap::Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    storage: Storage,

    /// The IP address to listen on, with or without a port. Off loopback, TLS is on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1", value_parser = parse_address)]
    listen: SocketAddr,

    /// The host that workers should dial; turns TLS on [default: ADDR, or this machine's name]
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,

    /// How long a silent worker keeps its trainings
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = Config::LEASE_DURATION.as_secs(),
        value_parser = clap::value_parser!(u64).range(2..=86_400),
    )]
    lease: u64,
}

impl Serve {
    #[tokio::main(worker_threads = 4)]
    pub(crate) async fn execute(self) -> anyhow::Result<()> {
        let stop = stop_requests()?;
        let config = Config {
            listen: self.listen,
            advertise: self.advertise,
            lease_duration: Duration::from_secs(self.lease),
            ..self.storage.coordinator()
        };
        let access_file = config.folder.access_file();
        let coordinator = Coordinator::open(config)?;
        tracing::info!(
            tls = coordinator.access().certificate.is_some(),
            "serving at {}; clients need {}",
            coordinator.access().address,
            access_file.display(),
        );
        Ok(coordinator.serve(stop).await?)
    }
}

fn parse_address(text: &str) -> Result<SocketAddr, AddrParseError> {
    text.parse().map(|ip| SocketAddr::new(ip, 0)).or_else(|_| text.parse())
}
