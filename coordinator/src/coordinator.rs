//! Starting and stopping a coordinator.

use std::net::SocketAddr;
use std::time::Duration;

use odesweep_proto::Access;
use odesweep_proto::blob::BlobFolder;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use crate::credentials::Credentials;
use crate::engine::{Core, Engine};
use crate::store::Store;
use crate::{Config, CoordinatorError, service};

/// How long to wait for a command that is reading the store to let go of it.
const STORE_PATIENCE: Duration = Duration::from_secs(2);

/// Finds workers that vanished while waiting for work, which would otherwise be leased some.
const PING_INTERVAL: Duration = Duration::from_secs(15);

/// How long transfers may go on once the coordinator is stopping.
const PARTING_TIME: Duration = Duration::from_secs(2);

/// A coordinator that holds its folder and its port, and has written its access file.
pub struct Coordinator {
    config: Config,
    core: Core,
    blobs: BlobFolder,
    server: Server,
    incoming: TcpIncoming,
    access: Access,
}

impl Coordinator {
    /// Takes the folder, unless another coordinator has it. Needs a tokio runtime.
    pub fn open(config: Config) -> Result<Self, CoordinatorError> {
        let folder = &config.folder;
        folder.create()?;
        // The store's lock comes first: without it, the files below may be someone else's.
        let core = Core::restore(Store::open(&folder.store(), STORE_PATIENCE)?, &config)?;
        let blobs =
            BlobFolder::open(&folder.blobs()).map_err(CoordinatorError::at(&folder.blobs()))?;

        let mut credentials = Credentials::load_or_generate(folder)?;
        let (incoming, address) = listen(config.listen, credentials.port)?;
        if credentials.port != address.port() {
            credentials.port = address.port();
            credentials.save(folder)?;
        }
        let mut server = Server::builder().http2_keepalive_interval(Some(PING_INTERVAL));
        if config.needs_tls() {
            server = server.tls_config(credentials.tls())?;
        }
        let access = Access {
            address: advertised(address, config.advertise.as_deref()),
            token: credentials.token,
            certificate: config.needs_tls().then_some(credentials.certificate),
        };
        folder.write_secret(Access::FILE_NAME, &access)?;
        Ok(Self { config, core, blobs, server, incoming, access })
    }

    /// What the access file holds.
    pub fn access(&self) -> &Access {
        &self.access
    }

    /// Serves until `stop` is cancelled or the store fails. The folder is free when this returns.
    pub async fn serve(mut self, stop: CancellationToken) -> Result<(), CoordinatorError> {
        let stop = stop.child_token();
        let (engine, thread) = Engine::start(self.core, stop.clone());
        let routes = service::routes(engine.clone(), self.blobs, &self.config, &self.access);
        let serving =
            self.server.add_routes(routes).serve_with_incoming_shutdown(self.incoming, async {
                stop.cancelled().await;
                // This ends the calls that are waiting for work or for progress.
                engine.stop();
            });
        let deadline = async {
            stop.cancelled().await;
            sleep(PARTING_TIME).await;
        };
        let served = tokio::select! {
            served = serving => served,
            () = deadline => Ok(()),
        };
        engine.stop();
        thread.await??;
        Ok(served?)
    }
}

fn listen(
    address: SocketAddr,
    last_port: u16,
) -> Result<(TcpIncoming, SocketAddr), CoordinatorError> {
    let port = if address.port() == 0 { last_port } else { address.port() };
    TcpIncoming::bind(SocketAddr::new(address.ip(), port))
        .or_else(|_| TcpIncoming::bind(address))
        .and_then(|incoming| {
            let bound = incoming.local_addr()?;
            Ok((incoming.with_nodelay(Some(true)), bound))
        })
        .map_err(|cause| CoordinatorError::Listen { address, cause })
}

/// The `host:port` at which clients reach a coordinator that is bound to `bound`.
fn advertised(bound: SocketAddr, host: Option<&str>) -> String {
    let port = bound.port();
    match host {
        Some(host) => match host.parse() {
            Ok(ip) => SocketAddr::new(ip, port).to_string(),
            Err(_) => format!("{host}:{port}"),
        },
        None if bound.ip().is_unspecified() => format!("{}:{port}", odesweep_proto::host_name()),
        None => bound.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_are_given_an_address_that_they_can_dial() {
        let of = |bound: &str, host| advertised(bound.parse().unwrap(), host);
        assert_eq!(of("127.0.0.1:7000", None), "127.0.0.1:7000");
        assert_eq!(of("0.0.0.0:7000", None), format!("{}:7000", odesweep_proto::host_name()));
        assert_eq!(of("0.0.0.0:7000", Some("login1")), "login1:7000");
        assert_eq!(of("[::]:7000", Some("fd00::1")), "[fd00::1]:7000");
    }
}
