//! Looking after a cluster.

use std::fs;

use rustix::process::Signal;
use serde_json::Value;

use crate::cluster::{SUBMIT, WORKER, start_coordinator};
use crate::project::{ENDLESS, Process, Project, SMALL, until};

#[test]
fn status_says_why_a_sweep_waits() {
    let project = Project::with(&format!("{SMALL}  dtype: [float32]\nresources: {{gpu: true}}"));
    let _coordinator = start_coordinator(&project, "coordinator");
    project.odesweep(&format!("{SUBMIT} --priority -1 --share 2")).exits(0);
    project.odesweep("status").exits(0).prints("waiting for a worker\n");
    let _worker = project.start(WORKER);
    project.wait_for_status("waiting for a worker with a GPU");
    let status = project.status();
    assert_eq!([&status["sweeps"][0]["waiting"], &status["workers"][0]["idle"]], [4, 1]);
}

#[test]
fn cancel_frees_the_slot_and_ends_whoever_waits() {
    let project = Project::with(ENDLESS);
    let _running = (start_coordinator(&project, "coordinator"), project.start(WORKER));
    let waiting = project.start(&format!("{SUBMIT} --wait"));
    project.wait_for_status("1/2 evaluations; 1 running, about");
    let watching = project.start("status --watch");

    project
        .odesweep("cancel endless --access .odesweep/worker-access.json")
        .exits(1)
        .says("only take work");
    project.odesweep("cancel endless").exits(0).says("1 cancelled");
    waiting.wait().exits(1).says("was cancelled");
    watching.wait().exits(0).prints("; cancelled");
    project.wait_for_status("0 busy, 1 idle");
    let rows = project.rows("endless");
    assert_eq!([&rows[0]["status"], &rows[1]["status"]], ["succeeded", "cancelled"]);
    let training = &rows[1]["training"].as_str().unwrap()[..8];
    project.odesweep(&format!("logs endless {training}")).exits(0).prints(": handed back\n");
}

#[test]
fn failures_are_grouped_by_cause_and_stay_until_they_are_retried() {
    let project = Project::with(SMALL);
    project.run("");
    for blob in fs::read_dir(project.path(".odesweep/blobs")).unwrap() {
        fs::write(blob.unwrap().path(), "damaged").unwrap();
    }
    let run = "run sweep.yaml --device cpu --set evaluate.integrator=[euler]";
    project.odesweep(run).exits(1).says("odesweep retry small");
    project.odesweep("status").exits(0).prints("4 failed: the contents of a blob");
    project.odesweep("logs small").exits(0).prints("attempt 4 on");
    project.odesweep(run).exits(1).says("0 evaluations ran");

    project.odesweep("retry small").exits(0).says("4 failed trials");
    project.odesweep(run).exits(0).says("4 evaluations ran");
}

#[test]
fn gc_frees_replaced_weights_and_keeps_every_result() {
    let project = Project::with(SMALL);
    let table = project.run("").stdout;
    project.run("--set seeds=1");
    project.odesweep("gc").exits(0).says("in 2 files");
    project.odesweep("gc --all").exits(0).says("in 2 files");
    assert_eq!(fs::read_dir(project.path(".odesweep/blobs")).unwrap().count(), 0);
    assert_eq!(project.run("").says("0 trainings ran").stdout, table);
}

#[test]
fn json_log_has_fields_and_no_secret() {
    let project = Project::with(SMALL);
    let mut command = project.command("coordinator --log-format json");
    let coordinator = Process::start(command.env("ODESWEEP_LOG", "debug"));
    let worker = Process::start(project.command(WORKER).env("ODESWEEP_LOG", "trace"));
    until(|| project.odesweep(&format!("{SUBMIT} --wait")).succeeded());
    let logs = [worker, coordinator].map(|process| process.signal(Signal::TERM).exits(0).stderr);

    let events = logs[1].lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert!(
        events.filter(|event| event["message"] == "leased" && event["attempt"] == 1).count() == 4
    );
    let credentials = fs::read(project.path(".odesweep/credentials.json")).unwrap();
    let credentials: Value = serde_json::from_slice(&credentials).unwrap();
    for secret in ["token", "worker_token"].map(|key| credentials[key].as_str().unwrap()) {
        assert!(!logs.iter().any(|log| log.contains(secret) || log.contains("PRIVATE KEY")));
    }
}

#[test]
fn doctor_checks_the_machine_and_the_way_to_the_coordinator() {
    let project = Project::with(SMALL);
    let doctor = || project.odesweep("doctor --device cpu --access .odesweep/worker-access.json");
    doctor().exits(1).prints("ok      training").prints("FAILED  coordinator");
    let _coordinator = start_coordinator(&project, "coordinator");
    doctor().exits(0).prints("ok      coordinator");
}

#[test]
fn cuda_that_cannot_be_used_is_a_failure_and_not_bad_input() {
    let project = Project::with(SMALL);
    let mut run = project.command("run sweep.yaml --device cuda");
    let run = Process::start(run.env("CUDA_VISIBLE_DEVICES", ""));
    run.wait().exits(1).says("CUDA cannot be used");
}

#[test]
fn completions_know_the_commands() {
    Project::with(SMALL).odesweep("completions bash").exits(0).prints("--checkpoint-every");
}

#[test]
fn dry_runs_print_what_would_be_launched_and_write_nothing() {
    let project = Project::with(SMALL);
    let slurm =
        project.odesweep("launch slurm --dry-run --setup sweep.yaml --with=--slots=3 -- --gpus=1");
    slurm.exits(0).prints("#SBATCH --requeue").prints("/worker-access.json").prints("--slots=3");
    project.odesweep("launch slurm --dry-run --setup absent.sh").exits(2).says("absent.sh");
    let manifests = project.odesweep("launch kubernetes --image ours:1 --dry-run").exits(0);
    assert!(!manifests.prints("ours:1").stdout.contains("\"Secret\""));
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 1);
}
