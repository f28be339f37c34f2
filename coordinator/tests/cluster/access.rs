//! Who is let in, and what they may send.

use std::fs::{self, Permissions};
use std::future::poll_fn;
use std::os::unix::fs::PermissionsExt;

use axum::body::{Body, to_bytes};
use axum::http::Request;
use futures::stream;
use odesweep_coordinator::{Coordinator, CoordinatorError, OwnCertificate, StoreError};
use odesweep_proto::v1::{
    CancelRequest, DownloadRequest, ListSweepsRequest, SubmitRequest, UploadRequest,
};
use odesweep_proto::{Access, CERTIFICATE_NAME, Client, MAX_MESSAGE_BYTES, blob, describe};
use odesweep_worker::WorkerError;
use tonic::Code;
use tonic::codegen::Service;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};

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
    let tls = ClientTlsConfig::new()
        .ca_certificate(Certificate::from_pem(&access.certificate))
        .domain_name(CERTIFICATE_NAME);
    let endpoint = Endpoint::from_shared(format!("https://{}", access.address)).unwrap();
    let mut channel = endpoint.tls_config(tls).unwrap().connect().await.unwrap();
    let mut scrape = async |authorization: &str| {
        let request = Request::get("/metrics").header("authorization", authorization);
        poll_fn(|context| channel.poll_ready(context)).await.unwrap();
        channel.call(request.body(Default::default()).unwrap()).await.unwrap()
    };
    assert_eq!(scrape("Bearer wrong").await.status(), 401);
    let body = Body::new(scrape(&access.authorization()).await.into_body());
    let metrics = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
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
    assert_eq!(cluster.access().certificate, own.cert.pem());
    assert!(is_let_in(&cluster.access()).await);
    assert!(!is_let_in(&Access { server_name: None, ..cluster.access() }).await);
}

#[tokio::test]
async fn token_is_sent_only_to_the_holder_of_the_pinned_certificate() {
    let [cluster, other] = [Cluster::new(), Cluster::new()];
    let _running = (cluster.start_coordinator(), other.start_coordinator());
    assert!(is_let_in(&cluster.access()).await);
    let impostor = Access { address: other.access().address, ..cluster.access() };
    let refusal = Client::new(&impostor).unwrap().sweeps().list_sweeps(ListSweepsRequest {}).await;
    assert!(describe(&refusal.unwrap_err()).contains("certificate"));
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
