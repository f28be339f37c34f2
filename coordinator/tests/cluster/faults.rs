//! Slots, workers and coordinators that break or go away.

use std::time::Duration;

use odesweep_coordinator::Backlog;
use odesweep_proto::v1::{
    FinishRequest, LeaseProgress, ListSweepsRequest, Outcome, RetryRequest, Verdict,
};
use odesweep_sweeps::Status;
use odesweep_worker::WorkerError;
use rustix::process::{Pid, test_kill_process};
use tokio::net::TcpListener;

use crate::fake::{
    ALWAYS_CRASHES, CRASHES_ONCE, EVALUATION_PANICS_ONCE, FAILS_UNTIL_RELEASED, HANGS_ONCE,
    RUNS_OUT_OF_MEMORY_ONCE, WAITS_UNTIL_RELEASED,
};
use crate::harness::{Cluster, idle_slot, sweep_of, until};

pub(crate) fn is_alive(pid: u32) -> bool {
    test_kill_process(Pid::from_raw(pid.cast_signed()).unwrap()).is_ok()
}

#[tokio::test]
async fn crash_of_a_slot_costs_one_attempt() {
    let cluster = Cluster::new();
    let _running = (cluster.start_coordinator(), cluster.start_worker());
    let rows = cluster.run(&sweep_of(&[CRASHES_ONCE, 1])).await;
    assert!(rows.iter().all(|row| row.status == Status::Succeeded));
    assert_eq!([rows[0].attempts, rows[1].attempts], [2, 1]);
    assert_eq!(cluster.epochs().await, [1, 2, 1, 2]);
}

#[tokio::test]
async fn repeated_faults_fail_one_training_until_it_is_retried() {
    let cluster = Cluster::new();
    let _running = (cluster.start_coordinator(), cluster.start_worker());
    let sweep = sweep_of(&[FAILS_UNTIL_RELEASED, 1]);
    let rows = cluster.run(&sweep).await;
    assert_eq!([rows[0].status, rows[1].status], [Status::Failed, Status::Succeeded]);
    assert_eq!((rows[0].attempts, rows[0].reason.as_deref()), (3, Some("the device is on fire")));

    let failure = &cluster.sweeps().await[0].failures[0];
    assert_eq!((failure.reason.as_str(), failure.trainings), ("the device is on fire", 1));

    cluster.script.release();
    assert_eq!(cluster.run(&sweep).await, rows);
    let retried = cluster.client().sweeps().retry(RetryRequest { sweep: "s".into() }).await;
    assert_eq!(retried.unwrap().into_inner().trainings, 1);
    let row = &cluster.results("s").await[0];
    assert_eq!((row.status, row.attempts, &row.reason), (Status::Succeeded, 4, &None));
}

#[tokio::test]
async fn trial_that_kills_its_slot_three_times_fails_with_its_log() {
    let cluster = Cluster::new();
    let _running = (cluster.start_coordinator(), cluster.start_worker());
    assert_eq!(cluster.run(&sweep_of(&[ALWAYS_CRASHES])).await[0].status, Status::Failed);
    let logs: Vec<_> = cluster.attempts().await.into_iter().map(|attempt| attempt.log).collect();
    assert_eq!(logs, ["last words\n"; 3]);
}

#[tokio::test]
async fn worker_on_which_everything_breaks_is_set_aside_with_the_reason() {
    let cluster = Cluster::new();
    let _coordinator = cluster.start_coordinator();
    let grid = "grid: {epochs: [1, 2, 3, 4, 5, 6, 7, 8]}";
    cluster.submit(&(sweep_of(&[FAILS_UNTIL_RELEASED]) + grid)).await.unwrap();
    let _stand_in = cluster.client().work().acquire(idle_slot()).await.unwrap();

    let _broken = cluster.start_worker();
    until(async || {
        let listed = cluster.client().sweeps().list_sweeps(ListSweepsRequest {}).await.unwrap();
        listed.get_ref().workers.iter().any(|worker| worker.set_aside() == "the device is on fire")
    })
    .await;
    assert_eq!(cluster.script.trainings().len(), 5);
    assert_eq!(cluster.sweeps().await[0].trainings.unwrap().failed, 0);
}

#[tokio::test]
async fn hung_slot_is_replaced() {
    let mut cluster = Cluster::new();
    cluster.worker.timing.stall = Duration::from_secs(2);
    let _running = (cluster.start_coordinator(), cluster.start_worker());
    assert_eq!(cluster.run(&sweep_of(&[HANGS_ONCE])).await[0].status, Status::Succeeded);
    assert!(cluster.attempts().await[0].fault().contains("reported nothing"));
    assert!(!is_alive(cluster.script.trainings()[0]));
}

#[tokio::test]
async fn trial_that_ran_out_of_memory_waits_until_it_is_alone() {
    let mut cluster = Cluster::new();
    cluster.worker.devices[0].slots = 2.try_into().unwrap();
    let _running = (cluster.start_coordinator(), cluster.start_worker());
    cluster.submit(&sweep_of(&[WAITS_UNTIL_RELEASED])).await.unwrap();
    until(async || cluster.epochs().await == [1]).await;
    cluster.submit(&sweep_of(&[WAITS_UNTIL_RELEASED, RUNS_OUT_OF_MEMORY_ONCE])).await.unwrap();
    until(async || cluster.attempts().await.len() == 3).await;
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert_eq!(cluster.script.trainings().len(), 2);

    cluster.script.release();
    assert!(cluster.results("s").await.iter().all(|row| row.status == Status::Succeeded));
    assert!(cluster.attempts().await[1].fault().starts_with("out of memory"));
}

#[tokio::test]
async fn panic_in_an_evaluation_does_not_repeat_the_training() {
    let cluster = Cluster::new();
    let _running = (cluster.start_coordinator(), cluster.start_worker());
    let row = &cluster.run(&sweep_of(&[EVALUATION_PANICS_ONCE])).await[0];
    assert_eq!((row.status, row.attempts), (Status::Succeeded, 2));
    assert_eq!(cluster.script.trainings().len(), 1);
}

#[tokio::test]
async fn silent_holder_loses_its_lease_and_its_late_result_is_refused() {
    let mut cluster = Cluster::new();
    cluster.coordinator.lease_duration = Duration::from_millis(300);
    let _coordinator = cluster.start_coordinator();
    cluster.submit(&sweep_of(&[1])).await.unwrap();
    let silent = cluster.client().work().acquire(idle_slot()).await.unwrap().into_inner();

    let _worker = cluster.start_worker();
    until(async || !cluster.script.trainings().is_empty()).await;
    let late = FinishRequest {
        progress: Some(LeaseProgress { lease: silent.lease, ..LeaseProgress::default() }),
        training: Some(Outcome { verdict: Verdict::Diverged.into(), ..Outcome::default() }),
        ..FinishRequest::default()
    };
    assert!(!cluster.client().work().finish(late).await.unwrap().into_inner().accepted);
    assert_eq!(cluster.results("s").await[0].status, Status::Succeeded);
}

#[tokio::test]
async fn worker_abandons_a_training_whose_lease_has_ended() {
    let mut cluster = Cluster::new();
    let (coordinator, _worker) = (cluster.start_coordinator(), cluster.start_worker());
    cluster.submit(&sweep_of(&[WAITS_UNTIL_RELEASED])).await.unwrap();
    until(async || cluster.epochs().await == [1]).await;
    coordinator.stop().await;

    cluster.coordinator.backlog = Backlog::Defer;
    let _coordinator = cluster.start_coordinator();
    assert_eq!(cluster.run(&sweep_of(&[1])).await[0].status, Status::Succeeded);
    assert!(!is_alive(cluster.script.trainings()[0]));
}

#[tokio::test]
async fn results_outlast_a_coordinator_that_comes_back_on_another_port() {
    let cluster = Cluster::new();
    let (coordinator, _worker) = (cluster.start_coordinator(), cluster.start_worker());
    cluster.submit(&sweep_of(&[WAITS_UNTIL_RELEASED, 1])).await.unwrap();
    until(async || cluster.epochs().await == [1]).await;
    coordinator.stop().await;
    cluster.script.release();

    let old_address = cluster.access().address;
    let mut squatter = None;
    until(async || {
        squatter = TcpListener::bind(&old_address).await.ok();
        squatter.is_some()
    })
    .await;
    let _coordinator = cluster.start_coordinator();
    drop(squatter);
    assert_ne!(cluster.access().address, old_address);

    let rows = cluster.results("s").await;
    assert!(rows.iter().all(|row| (row.status, row.attempts) == (Status::Succeeded, 1)));
    assert_eq!(cluster.script.trainings().len(), 2);
    assert_eq!(cluster.epochs().await, [1, 2, 1, 2]);
}

#[tokio::test]
async fn worker_whose_slots_cannot_start_stops_without_costing_any_attempt() {
    let mut cluster = Cluster::new();
    let _coordinator = cluster.start_coordinator();
    cluster.submit(&sweep_of(&[1])).await.unwrap();
    cluster.worker.slot_arguments = ["-c", "exit 1"].map(Into::into).into();
    assert!(matches!(cluster.start_worker().ended().await, Err(WorkerError::SlotStart(_))));

    let work = cluster.client().work().acquire(idle_slot()).await.unwrap().into_inner();
    assert_eq!(work.lease.unwrap().attempt, 1);
}
