//! Who is let in, and what they may send.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use futures::stream;
use odesweep_coordinator::{Coordinator, CoordinatorError, OwnCertificate, StoreError};
use odesweep_proto::v1::{
    CancelRequest, DownloadRequest, ListSweepsRequest, SubmitRequest, UploadRequest,
};
use odesweep_proto::{Access, Client, MAX_MESSAGE_BYTES, blob};
use odesweep_sweeps::Status;
use odesweep_worker::WorkerError;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tonic::Code;

use crate::harness::{Cluster, idle_slot, sweep_of};

fn mode_in(cluster: &Cluster) -> impl Fn(&str) -> u32 {
    |name| fs::metadata(cluster.path(name)).unwrap().permissions().mode() & 0o777
}

async fn is_let_in(access: &Access) -> bool {
    Client::new(access).unwrap().sweeps().list_sweeps(ListSweepsRequest {}).await.is_ok()
}

#[tokio::test]
async fn default_is_loopback_and_a_private_folder_that_git_ignores() {
    let cluster = Cluster::new();
    let _coordinator = cluster.start_coordinator();
    assert!(cluster.access().address.starts_with("127.0.0.1:"));
    assert_eq!(["state", "state/blobs"].map(mode_in(&cluster)), [0o700; 2]);
    assert_eq!(
        ["state/access.json", "state/worker-access.json", "state/credentials.json"]
            .map(mode_in(&cluster)),
        [0o600; 3]
    );
    assert_eq!(fs::read_to_string(cluster.path("state/.gitignore")).unwrap(), "*\n");
}

#[tokio::test]
async fn folder_with_other_things_in_it_is_left_open_and_only_our_files_are_closed() {
    let cluster = Cluster::new();
    fs::create_dir_all(cluster.path("state/notes")).unwrap();
    fs::set_permissions(cluster.path("state"), Permissions::from_mode(0o755)).unwrap();
    let _coordinator = cluster.start_coordinator();
    let modes = ["state", "state/store.sqlite", "state/store.sqlite-wal"].map(mode_in(&cluster));
    assert_eq!(modes, [0o755, 0o600, 0o600]);
    assert!(!cluster.path("state/.gitignore").exists());
}

#[tokio::test]
async fn every_service_refuses_a_wrong_token() {
    let cluster = Cluster::new();
    let _coordinator = cluster.start_coordinator();
    let client = Client::new(&Access { token: "wrong".into(), ..cluster.access() }).unwrap();
    let refusals = [
        client.sweeps().list_sweeps(ListSweepsRequest {}).await.unwrap_err(),
        client.work().acquire(idle_slot()).await.unwrap_err(),
        client.blobs().download(DownloadRequest::default()).await.unwrap_err(),
    ];
    assert_eq!(refusals.map(|status| status.code()), [Code::Unauthenticated; 3]);
}

#[tokio::test]
async fn workers_token_can_neither_submit_nor_cancel() {
    let cluster = Cluster::new();
    let _coordinator = cluster.start_coordinator();
    let mut sweeps =
        Client::new(&Access::read(&cluster.worker.access_file).unwrap()).unwrap().sweeps();
    let refusals = [
        sweeps.submit(SubmitRequest::default()).await.unwrap_err(),
        sweeps.cancel(CancelRequest::default()).await.unwrap_err(),
    ];
    assert_eq!(refusals.map(|status| status.code()), [Code::PermissionDenied; 2]);
}

#[tokio::test]
async fn metrics_need_a_token() {
    let cluster = Cluster::new();
    let _running = (cluster.start_coordinator(), cluster.start_worker());
    cluster.run(&sweep_of(&[1, 2])).await;
    let access = cluster.access();
    let scrape = async |authorization: &str| {
        let mut socket = TcpStream::connect(&access.address).await.unwrap();
        let request = format!("GET /metrics HTTP/1.0\r\nAuthorization: {authorization}\r\n\r\n");
        socket.write_all(request.as_bytes()).await.unwrap();
        let mut response = String::new();
        socket.read_to_string(&mut response).await.unwrap();
        response
    };
    assert!(scrape("Bearer wrong").await.starts_with("HTTP/1.0 401"));
    let metrics = scrape(&access.authorization()).await;
    assert!(metrics.contains("odesweep_trainings{sweep=\"s\",status=\"succeeded\"} 2\n"));
    assert!(metrics.contains("odesweep_leases_total{event=\"granted\"} 2\n"));
}

#[tokio::test]
async fn users_own_certificate_is_served_and_its_key_stays_out_of_access_files() {
    let mut cluster = Cluster::new();
    let own = rcgen::generate_simple_self_signed(["login.example".to_owned()]).unwrap();
    let (chain, key) = (cluster.path("chain.pem"), cluster.path("key.pem"));
    fs::write(&key, own.signing_key.serialize_pem()).unwrap();
    fs::write(&chain, own.cert.pem() + &own.signing_key.serialize_pem()).unwrap();
    let name = "login.example".into();
    cluster.coordinator.certificate = Some(OwnCertificate { chain: chain.clone(), key, name });
    let refusal = Coordinator::open(cluster.coordinator.clone()).err().unwrap();
    assert!(refusal.to_string().contains("holds a private key"));

    fs::write(&chain, own.cert.pem()).unwrap();
    let _coordinator = cluster.start_coordinator();
    assert_eq!(cluster.access().certificate, Some(own.cert.pem()));
    assert!(is_let_in(&cluster.access()).await);
    assert!(!is_let_in(&Access { server_name: None, ..cluster.access() }).await);
}

#[tokio::test]
async fn advertised_coordinator_speaks_only_tls_with_the_pinned_certificate() {
    let [mut cluster, mut other] = [Cluster::new(), Cluster::new()];
    cluster.coordinator.advertise = Some("127.0.0.1".into());
    other.coordinator.advertise = Some("127.0.0.1".into());
    let _running = (cluster.start_coordinator(), other.start_coordinator(), cluster.start_worker());

    assert_eq!(cluster.run(&sweep_of(&[1])).await[0].status, Status::Succeeded);
    assert!(!is_let_in(&Access { certificate: None, ..cluster.access() }).await);
    assert!(
        !is_let_in(&Access { certificate: other.access().certificate, ..cluster.access() }).await
    );
}

#[test]
fn listening_off_loopback_needs_tls() {
    let mut config = Cluster::new().coordinator;
    assert!(!config.needs_tls());
    config.listen = "0.0.0.0:0".parse().unwrap();
    assert!(config.needs_tls());
}

#[tokio::test]
async fn access_file_stays_valid_across_a_restart() {
    let mut cluster = Cluster::new();
    cluster.coordinator.advertise = Some("127.0.0.1".into());
    cluster.start_coordinator().stop().await;
    let before = cluster.access();
    let _coordinator = cluster.start_coordinator();
    assert!(cluster.access() == before && is_let_in(&before).await);
}

#[tokio::test]
async fn second_coordinator_on_a_folder_is_refused_and_disturbs_nothing() {
    let cluster = Cluster::new();
    let _first = cluster.start_coordinator();
    let second = Coordinator::open(cluster.coordinator.clone());
    assert!(matches!(second, Err(CoordinatorError::Store(StoreError::InUse(_)))));
    assert!(is_let_in(&cluster.access()).await);
}

#[tokio::test]
async fn worker_with_another_numerics_version_is_told_so_and_trains_nothing() {
    let mut cluster = Cluster::new();
    cluster.worker.numerics_version += 1;
    let _coordinator = cluster.start_coordinator();
    cluster.submit(&sweep_of(&[1])).await.unwrap();
    let error = cluster.start_worker().ended().await.unwrap_err();
    assert!(matches!(error, WorkerError::Refused(_)) && error.to_string().contains("numerics"));
    assert_eq!(cluster.script.trainings(), [0; 0]);
}

#[tokio::test]
async fn blob_is_named_by_its_true_digest_or_not_at_all() {
    let cluster = Cluster::new();
    let _coordinator = cluster.start_coordinator();
    let mut blobs = cluster.client().blobs();

    let path = DownloadRequest { digest: "../access.json".into() };
    assert_eq!(blobs.download(path).await.unwrap_err().code(), Code::InvalidArgument);
    let damaged = UploadRequest { digest: blob::digest(b"this").to_string(), chunk: "that".into() };
    assert_eq!(blobs.upload(stream::iter([damaged])).await.unwrap_err().code(), Code::DataLoss);
    assert_eq!(fs::read_dir(cluster.path("state/blobs")).unwrap().count(), 0);
}

#[tokio::test]
async fn message_over_the_limit_is_refused() {
    let cluster = Cluster::new();
    let _coordinator = cluster.start_coordinator();
    let refusal = cluster.submit(&"#".repeat(MAX_MESSAGE_BYTES)).await.unwrap_err();
    assert_eq!(refusal.code(), Code::OutOfRange);
}
