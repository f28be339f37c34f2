//! A coordinator and its workers as separate processes.

use rustix::process::Signal;
use serde_json::Value;

use crate::project::{ENDLESS, Process, Project, SMALL, until};

pub(crate) const WORKER: &str =
    "worker --access .odesweep/worker-access.json --slots 1 --device cpu";
pub(crate) const SUBMIT: &str = "submit sweep.yaml --access .odesweep/access.json";

pub(crate) fn start_coordinator(project: &Project, arguments: &str) -> Process {
    let coordinator = project.start(arguments);
    until(|| project.odesweep("status --access .odesweep/access.json").succeeded());
    coordinator
}

fn wait_until_training(project: &Project, worker: &Process) {
    project.wait_for_status(&format!("/{}\n", worker.pid()));
}

fn losses(project: &Project) -> Vec<Value> {
    project.rows("small").iter().map(|row| row["loss"].clone()).collect()
}

#[test]
fn two_workers_give_the_same_bits_as_a_local_run() {
    let project = Project::with(SMALL);
    let workers = [project.start(WORKER), project.start(WORKER)];
    let coordinator = start_coordinator(&project, "coordinator");
    project.odesweep(&format!("{SUBMIT} --wait")).exits(0).prints("gnesterov");
    project.odesweep(SUBMIT).exits(0).says("(revision 1): 0 trainings queued, 4 reused");
    project.odesweep("report small --access .odesweep/access.json").exits(0).prints("gnesterov");

    let local = Project::with(SMALL);
    local.run("");
    assert!(losses(&local).iter().all(Value::is_f64));
    assert_eq!(losses(&project), losses(&local));

    for process in workers.into_iter().chain([coordinator]) {
        process.signal(Signal::TERM).exits(0);
    }
}

#[test]
fn killed_worker_takes_its_slots_along_and_another_takes_its_training() {
    let project = Project::with(ENDLESS);
    let _coordinator = start_coordinator(&project, "coordinator --lease 2");
    project.odesweep(&format!("{SUBMIT} --set grid.epochs=[1000000]")).exits(0);
    let first = project.start(WORKER);
    wait_until_training(&project, &first);
    first.signal(Signal::KILL);
    until(|| project.processes() <= 1);

    let second = project.start(WORKER);
    wait_until_training(&project, &second);
    assert_eq!(project.rows("endless")[0]["attempts"], 2);
}

#[test]
fn killed_coordinator_loses_nothing_that_it_acknowledged() {
    let project = Project::with(SMALL);
    let coordinator = start_coordinator(&project, "coordinator");
    project.odesweep(SUBMIT).exits(0).says("4 trainings queued");
    coordinator.signal(Signal::KILL);

    let _worker = project.start(WORKER);
    let coordinator = start_coordinator(&project, "coordinator");
    project.wait_for_status("4/4 evaluations; finished");
    let served = project.rows("small");
    coordinator.signal(Signal::KILL);
    assert_eq!(project.rows("small"), served);
}

#[test]
fn folder_has_one_coordinator_at_a_time() {
    let project = Project::with(SMALL);
    let _coordinator = start_coordinator(&project, "coordinator");
    project.odesweep("run sweep.yaml").exits(1).says("another coordinator");
}

#[test]
fn submit_without_data_is_refused_and_queues_nothing() {
    let project = Project::with("name: digits\ntask: mnist_odenet");
    let _coordinator = start_coordinator(&project, "coordinator --data nowhere");
    project.odesweep(SUBMIT).exits(2).says("nowhere/mnist/");
    project.odesweep("status").exits(0).says("No sweep");
}
