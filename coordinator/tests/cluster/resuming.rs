//! Trainings that are interrupted, and go on from where they were.

use std::fs;
use std::time::Duration;

use odesweep_proto::v1::CancelRequest;
use odesweep_sweeps::Status;
use odesweep_worker::WorkerError;

use crate::fake::WAITS_UNTIL_RELEASED;
use crate::faults::is_alive;
use crate::harness::{Cluster, Running, sweep_of, until};

/// Starts a worker, and returns once it is between the two epochs of a training.
async fn halfway(cluster: &Cluster) -> Running<WorkerError> {
    let worker = cluster.start_worker();
    cluster.submit(&sweep_of(&[WAITS_UNTIL_RELEASED])).await.unwrap();
    until(async || cluster.epochs().await == [1]).await;
    worker
}

async fn assert_resumes(cluster: &Cluster) {
    cluster.script.release();
    let _worker = cluster.start_worker();
    let row = &cluster.run(&sweep_of(&[WAITS_UNTIL_RELEASED])).await[0];
    assert_eq!(
        (row.status, row.attempts, row.metrics().unwrap()["resumed"]),
        (Status::Succeeded, 2, 1.0)
    );
    assert_eq!(cluster.epochs().await, [1, 2]);
    until(async || files_in(cluster, "state/blobs") == 1).await;
}

fn files_in(cluster: &Cluster, folder: &str) -> usize {
    fs::read_dir(cluster.path(folder)).map_or(0, Iterator::count)
}

fn parcels(cluster: &Cluster) -> usize {
    let folders = fs::read_dir(cluster.path("spool")).into_iter().flatten();
    folders.map(|folder| fs::read_dir(folder.unwrap().path()).unwrap().count()).sum()
}

#[tokio::test]
async fn stopped_worker_saves_hands_its_lease_back_and_leaves_no_process() {
    let cluster = Cluster::new();
    let _coordinator = cluster.start_coordinator();
    halfway(&cluster).await.stop().await;
    assert!(!is_alive(cluster.script.trainings()[0]));
    assert_eq!(cluster.attempts().await[0].ending(), "handed back");
    assert_resumes(&cluster).await;
}

#[tokio::test]
async fn killed_worker_loses_only_what_came_after_its_last_timed_checkpoint() {
    let mut cluster = Cluster::new();
    cluster.worker.timing.checkpoint = Duration::from_millis(20);
    cluster.coordinator.lease_duration = Duration::from_secs(3);
    let _coordinator = cluster.start_coordinator();
    let worker = halfway(&cluster).await;
    until(async || files_in(&cluster, "state/blobs") > 0).await;
    cluster.await_heartbeats(20).await;
    worker.kill().await;
    assert_resumes(&cluster).await;
    assert_eq!(cluster.attempts().await[0].ending(), "expired");
}

#[tokio::test]
async fn cancelled_sweep_saves_its_training_and_resumes_when_submitted_again() {
    let cluster = Cluster::new();
    let _coordinator = cluster.start_coordinator();
    let _worker = halfway(&cluster).await;
    cluster.client().sweeps().cancel(CancelRequest { sweep: "s".into() }).await.unwrap();
    assert_eq!(cluster.results("s").await[0].status, Status::Cancelled);
    until(async || cluster.attempts().await[0].ending() == "handed back").await;
    assert_resumes(&cluster).await;
}

#[tokio::test]
async fn result_outlasts_both_its_coordinator_and_its_worker_in_the_spool() {
    let cluster = Cluster::new();
    let coordinator = cluster.start_coordinator();
    let worker = halfway(&cluster).await;
    coordinator.stop().await;
    cluster.script.release();
    until(async || parcels(&cluster) == 1).await;
    worker.kill().await;

    let _running = (cluster.start_coordinator(), cluster.start_worker());
    let row = &cluster.results("s").await[0];
    assert_eq!((row.status, row.attempts), (Status::Succeeded, 1));
    assert_eq!((cluster.epochs().await, cluster.script.trainings().len()), (vec![1, 2], 1));
    until(async || parcels(&cluster) == 0).await;
}
