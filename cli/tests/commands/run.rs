//! `odesweep run` and `odesweep plan`.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::{env, fs};

use rustix::process::{Signal, kill_process_group};
use serde_json::Value;

use crate::project::{ENDLESS, Process, Project, SMALL};

#[test]
fn plan_counts_without_data_and_writes_nothing() {
    let project = Project::with(&SMALL.replace("point_cloud", "mnist_odenet"));
    project.odesweep("plan sweep.yaml").exits(0).prints("4 trainings");
    let plan = project.odesweep("plan sweep.yaml --json --set seeds=5").exits(0);
    let plan: Value = serde_json::from_str(&plan.stdout).unwrap();
    assert_eq!([&plan["trainings"], &plan["evaluations"]], [10, 10]);
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 1);
}

#[test]
fn second_run_prints_the_same_table_and_trains_nothing() {
    let project = Project::with(SMALL);
    let first = project.run("").prints("gnesterov").says("4 trainings ran, 0 reused");
    assert!(!first.stderr.contains('\u{1b}'), "a log file gets no escape codes");
    let report = fs::read_to_string(project.path(".odesweep/reports/small/report.md")).unwrap();
    assert!(report.contains("gnesterov"));

    let second = project.run("").says("0 trainings ran, 4 reused");
    assert_eq!(second.stdout, first.stdout);
}

#[test]
fn new_evaluation_trains_nothing_and_a_new_seed_only_itself() {
    let project = Project::with(SMALL);
    project.run("");
    let euler = "--set evaluate.integrator=[as_trained,euler]";
    project.run(euler).says("0 trainings ran, 4 reused; 4 evaluations ran, 4 reused");
    project.run(&format!("{euler} --set seeds=3")).says("2 trainings ran, 4 reused");

    let rows = project.rows("small");
    assert_eq!(rows.len(), 12);
    assert!(rows.iter().all(|row| row["status"] == "succeeded" && row["attempts"] == 1));
}

#[test]
fn diverged_training_shows_in_the_table_and_keeps_its_curve() {
    let project = Project::with(
        "name: wild\ntask: point_cloud\n\
         train: {epochs: 5, batch_size: 120, solver: euler}\n\
         grid: {learning_rate: [0.01, 1e200]}",
    );
    project.run("").prints("diverged");
    let rows = project.rows("wild");
    assert_eq!([&rows[0]["status"], &rows[1]["status"]], ["succeeded", "diverged"]);
    let first_epoch = format!("{},1,train_loss,", rows[1]["training"].as_str().unwrap());
    project.odesweep("export wild --curves").exits(0).prints(&first_epoch);
}

#[test]
fn ctrl_c_leaves_no_process_and_keeps_what_had_finished() {
    let project = Project::with(ENDLESS);
    let run = Process::start(project.command("run sweep.yaml --device cpu").process_group(0));
    project.wait_for_status("1/2 trainings");
    kill_process_group(run.pid(), Signal::INT).unwrap();
    run.wait().exits(130).says("resumes");
    assert_eq!(project.processes(), 0);

    project.run("--set grid.epochs=[2,3]").says("1 training ran, 1 reused");
}

#[test]
fn killed_run_resumes_without_waiting_for_its_lease() {
    let project = Project::with(ENDLESS);
    let run = project.start("run sweep.yaml --device cpu --slots 1");
    project.wait_for_status("1/2 evaluations; 1 running");
    run.signal(Signal::KILL);
    project.odesweep("status").exits(0).prints("waiting for a coordinator");

    let again = project.start("run sweep.yaml --device cpu");
    project.wait_for_status(&format!("/{}\n", again.pid()));
    assert_eq!(project.rows("endless")[1]["attempts"], 2);
    assert!(!again.signal(Signal::TERM).stderr.contains("expired"));
}

#[test]
fn mnist_is_learned_when_its_files_are_at_hand() {
    let Some(data) = env::var_os("ODESWEEP_DATA") else {
        return eprintln!("skipped: ODESWEEP_DATA is not set");
    };
    let project = Project::with(
        "name: digits\ntask: mnist_odenet\n\
         train: {epochs: 1, train_limit: 2048, test_limit: 256, batch_size: 32,\n\
         \x20       learning_rate: 0.02, solver: {name: euler, step: 1}}",
    );
    // A relative path is meant from the workspace's root, where cargo is run.
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(data);
    let mut run = project.command("run sweep.yaml");
    Process::start(run.env("ODESWEEP_DATA", data)).wait().exits(0);
    let accuracy = project.rows("digits")[0]["accuracy"].as_f64().unwrap();
    assert!(accuracy > 0.3, "chance is 0.1, and this is {accuracy}");
}
