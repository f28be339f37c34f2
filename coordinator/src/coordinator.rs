//! Starting and stopping a coordinator.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use odesweep_proto::Access;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use crate::engine::{Core, Engine};
use crate::store::Store;
use crate::{Config, CoordinatorError, Credentials, service};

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
    credentials: Credentials,
    server: Server,
    incoming: TcpIncoming,
    bound: SocketAddr,
    access: Access,
}

impl Coordinator {
    /// Takes the folder, unless another coordinator has it. Needs a tokio runtime.
    pub fn open(config: Config) -> Result<Self, CoordinatorError> {
        let folder = &config.folder;
        folder.create()?;
        // The store's lock comes first: without it, the files below may be someone else's.
        let core = Core::restore(Store::open(folder, STORE_PATIENCE)?, &config)?;

        let given = config.credentials.as_deref();
        let mut credentials = given.map_or_else(|| Credentials::of(folder), Credentials::read)?;
        let (incoming, bound) = listen(config.listen, credentials.port)?;
        if given.is_none() && credentials.port != bound.port() {
            credentials.port = bound.port();
            credentials.save(folder)?;
        }
        if let Some(own) = &config.certificate {
            credentials = credentials.with(own)?;
        }
        let server = Server::builder()
            .http2_keepalive_interval(Some(PING_INTERVAL))
            .tls_config(credentials.tls())?;
        let address = advertised(bound, config.advertise.as_deref());
        let access = credentials.write_access(folder, &address)?;
        Ok(Self { config, core, credentials, server, incoming, bound, access })
    }

    /// What the access file holds.
    pub fn access(&self) -> &Access {
        &self.access
    }

    /// The same for a client in this process, which need not go by way of the advertised host.
    pub fn local_access(&self) -> Access {
        let ip = match self.bound.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        Access {
            address: SocketAddr::new(ip, self.bound.port()).to_string(),
            ..self.access.clone()
        }
    }

    /// Serves until `stop` is cancelled or the store fails. The folder is free when this returns.
    pub async fn serve(mut self, stop: CancellationToken) -> Result<(), CoordinatorError> {
        let stop = stop.child_token();
        let blobs = self.core.store().blobs().clone();
        let (engine, thread) = Engine::start(self.core, stop.clone());
        let routes = service::routes(engine.clone(), blobs, &self.config, &self.credentials);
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
