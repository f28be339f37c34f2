//! Sweeps when nothing goes wrong.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;
use std::time::Duration;

use odesweep_coordinator::{Backlog, Offline};
use odesweep_proto::blob::CHUNK_BYTES;
use odesweep_proto::v1::{Device, Revision};
use odesweep_sweeps::Status;
use tonic::Code;

use crate::fake::{DIVERGES, HAS_A_LARGE_CHECKPOINT};
use crate::harness::{Cluster, FakeData, MNIST_BYTES, sweep_of};

const MNIST: &str = "name: s\ntask: mnist_odenet\n";

#[tokio::test]
async fn every_training_runs_once_in_long_lived_slots() {
    let mut cluster = Cluster::new();
    cluster.worker.devices[0].slots = 2.try_into().unwrap();
    let _running = (cluster.start_worker(), cluster.start_worker(), cluster.start_coordinator());
    let rows = cluster.run("name: s\ntask: point_cloud\nseeds: 600").await;

    assert!(rows.iter().map(|row| row.seed).eq(0..600));
    for row in rows {
        assert_eq!((row.status, row.attempts), (Status::Succeeded, 1));
        assert_eq!(row.metrics().unwrap()["checkpoint_bytes"], row.seed as f64);
    }
    let trainings = cluster.script.trainings();
    assert_eq!(trainings.len(), 600);
    assert!(HashSet::<u32>::from_iter(trainings).len() <= 4);
}

#[tokio::test]
async fn another_sweep_reuses_a_training_and_evaluates_its_checkpoint() {
    let cluster = Cluster::new();
    let _running = (cluster.start_coordinator(), cluster.start_worker());
    cluster.run(&sweep_of(&[HAS_A_LARGE_CHECKPOINT])).await;

    let other = sweep_of(&[HAS_A_LARGE_CHECKPOINT]).replace("name: s", "name: other")
        + "evaluate: {integrator: [as_trained, euler]}";
    let start = cluster.submit(&other).await.unwrap();
    assert_eq!((start.trainings.unwrap().pending, start.evaluations.unwrap().pending), (0, 1));
    let euler = &cluster.results("other").await[1];
    assert_eq!((euler.status, euler.attempts), (Status::Succeeded, 1));
    assert_eq!(euler.metrics().unwrap()["checkpoint_bytes"], 2.5 * CHUNK_BYTES as f64);
    assert_eq!(cluster.script.trainings().len(), 1);
    assert_eq!(cluster.epochs().await, [1, 2]);
}

#[tokio::test]
async fn diverged_training_keeps_its_curve_and_is_never_retried() {
    let cluster = Cluster::new();
    let _running = (cluster.start_coordinator(), cluster.start_worker());
    cluster.run(&sweep_of(&[DIVERGES, 1])).await;
    let rows = cluster.run(&sweep_of(&[DIVERGES, 1])).await;

    assert_eq!([rows[0].status, rows[1].status], [Status::Diverged, Status::Succeeded]);
    assert_eq!(rows[0].reason.as_deref(), Some("the loss is not finite"));
    assert_eq!(cluster.epochs().await, [1, 1, 2]);
    assert_eq!(cluster.script.trainings().len(), 2);
}

#[tokio::test]
async fn dataset_reaches_the_worker_and_a_damaged_copy_is_replaced() {
    let cluster = Cluster::new();
    let (_coordinator, worker) = (cluster.start_coordinator(), cluster.start_worker());
    assert_eq!(cluster.run(MNIST).await[0].metrics().unwrap()["data_bytes"], MNIST_BYTES as f64);
    worker.stop().await;

    let cached = fs::read_dir(cluster.path("cache")).unwrap().next().unwrap().unwrap();
    fs::write(cached.path(), "damaged").unwrap();
    let _worker = cluster.start_worker();
    let rows = cluster.run(&format!("{MNIST}seeds: [1]")).await;
    assert_eq!(rows[0].metrics().unwrap()["data_bytes"], MNIST_BYTES as f64);
}

#[tokio::test]
async fn missing_data_or_a_bad_sweep_queues_nothing() {
    let mut cluster = Cluster::new();
    cluster.coordinator.datasets = Arc::new(FakeData { has_mnist: false });
    let _coordinator = cluster.start_coordinator();

    let refusal = cluster.submit(MNIST).await.unwrap_err();
    assert_eq!(
        (refusal.code(), refusal.message()),
        (Code::FailedPrecondition, "train-images is missing")
    );
    let refusal = cluster.submit("name: ../s\ntask: point_cloud").await.unwrap_err();
    assert_eq!(refusal.code(), Code::InvalidArgument);
    assert_eq!(cluster.sweeps().await, []);
}

#[tokio::test]
async fn training_that_asks_for_cuda_waits_for_a_cuda_worker() {
    let mut cluster = Cluster::new();
    let _running = (cluster.start_coordinator(), cluster.start_worker());
    cluster
        .submit("name: gpu\ntask: point_cloud\ntrain: {device: cuda, dtype: float32}")
        .await
        .unwrap();
    cluster.run(&sweep_of(&[1, 2, 3])).await;
    assert_eq!(cluster.script.trainings().len(), 3);

    let device = &mut cluster.worker.devices[0];
    (device.kind, device.gpu, device.hardware) = (Device::Cuda, Some("3".into()), "H100".into());
    let _gpu = cluster.start_worker();
    let row = &cluster.results("gpu").await[0];
    assert_eq!((row.status, row.hardware.as_deref()), (Status::Succeeded, Some("H100")));
    cluster.run(&(sweep_of(&[4]) + "train: {dtype: float32}\nresources: {gpu: true}")).await;
    assert!(cluster.attempts().await[0].worker.ends_with("/gpu3"));
}

#[tokio::test]
async fn deferred_backlog_stays_queued_and_can_be_read_from_the_folder() {
    let mut cluster = Cluster::new();
    let coordinator = cluster.start_coordinator();
    cluster.submit("name: abandoned\ntask: point_cloud\nseeds: [9]").await.unwrap();
    coordinator.stop().await;

    cluster.coordinator.backlog = Backlog::Defer;
    let (coordinator, worker) = (cluster.start_coordinator(), cluster.start_worker());
    let served = cluster.run(&sweep_of(&[1, 2, 3])).await;
    worker.stop().await;
    coordinator.stop().await;

    let offline = Offline::open(&cluster.coordinator.folder).unwrap();
    let rows = |sweep: &str| {
        let (_, pages) = offline.rows(&Revision { sweep: sweep.into(), number: None }).unwrap();
        pages.flat_map(Result::unwrap).collect::<Vec<_>>()
    };
    assert_eq!(rows("s"), served);
    assert_eq!(rows("abandoned")[0].status, Status::Pending);
}

#[tokio::test]
async fn worker_ends_by_itself_once_it_has_been_idle() {
    let mut cluster = Cluster::new();
    cluster.worker.timing.idle = Some(Duration::from_millis(100));
    let _coordinator = cluster.start_coordinator();
    cluster.start_worker().ended().await.unwrap();
}
