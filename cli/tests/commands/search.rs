//! Searching: early stopping, smoke tests, the sweep's own networks, and templates.

use std::fs;

use itertools::Itertools;
use serde_json::Value;

use crate::project::Project;

const SEARCH: &str = "\
name: search
task: {name: point_cloud, split: {validation: 0.5}}
seeds: 2
train: {epochs: 12, tolerance: 1e-3}
grid:
  model: [node, anode]
  learning_rate: [1e-7, 1e-6, 1e-2, 1e-5]
stop_early: {min: validation.loss, after: 2, factor: 2, over: learning_rate}
";

#[test]
fn each_rows_best_candidate_finishes_and_another_sweep_resumes_the_pruned_to_the_same_bits() {
    let project = Project::with(SEARCH);
    project.run("").prints("0.01").says("pruned");
    let rows = project.rows("search");
    let rates = |status: &str| {
        rows.iter()
            .filter(|row| row["status"] == status)
            .map(|row| row["learning_rate"].to_string())
            .counts()
    };
    assert_eq!(rates("succeeded"), [("0.01".to_owned(), 4)].into());
    assert_eq!(rates("pruned").into_values().sum::<usize>(), 12);
    assert_eq!(rows[0]["reason"], "stopped early, after epoch 2");
    project.run("").says("0 trainings ran, 4 reused");

    project.run("--set stop_early=null").says("12 trainings ran, 4 reused");
    let whole = Project::with(SEARCH);
    whole.run("--set stop_early=null");
    let losses = |project: &Project| {
        project.rows("search").iter().map(|row| row["loss"].as_f64().unwrap()).collect_vec()
    };
    assert_eq!(losses(&project), losses(&whole));
}

#[test]
fn smoke_test_leaves_nothing_that_the_real_sweep_reuses() {
    let project = Project::with(SEARCH);
    project.odesweep("plan sweep.yaml --smoke").exits(0).prints("2 trainings");
    project.run("--smoke").prints("smoke test");
    assert!(
        project
            .rows("search.smoke")
            .iter()
            .all(|row| row["status"] == "succeeded" && row["epochs"] == 1)
    );
    let plan = project.odesweep("plan sweep.yaml --dir .odesweep --json").exits(0).stdout;
    assert_eq!(plan.parse::<Value>().unwrap()["done"]["trainings"], 0);
}

const NETS: &str = "\
name: nets
task: point_cloud
nets:
  gated: [time, {dense: 6}, gate, {dense: state}]
  lift: [{dense: 5}, relu]
  read: [{dense: 7}, tanh, {dense: output}]
train: {epochs: 1, field: gated, stem: lift, head: read}
grid: {model: [node, anode]}
";

#[test]
fn own_networks_take_their_widths_from_the_model() {
    let project = Project::with(NETS);
    project.run("");
    let size = |state: u64| 3 * 5 + (state + 2) * 6 + 4 * state + (state + 1) * 7 + 8;
    assert_eq!(
        project.rows("nets").iter().map(|row| row["parameters"].clone()).collect_vec(),
        [size(5), size(6)]
    );
}

#[test]
fn plan_finds_the_layer_that_does_not_fit_without_any_data() {
    let project = Project::with(&NETS.replace("dense: state", "dense: 5"));
    project
        .odesweep("plan sweep.yaml")
        .exits(2)
        .says("sweep.yaml:4:35: ")
        .says("`anode`")
        .says("write `state`");
    for task in ["mnist", "cifar10", "mnist_odenet", "walker2d", "human_activity", "physionet"] {
        let plan = |last: &str| {
            let sweep = format!(
                "{{name: s, task: {task}, nets: {{f: [{{conv: {last}, kernel: 1}}]}}, train: {{field: f}}}}"
            );
            fs::write(project.path("sweep.yaml"), sweep).unwrap();
            project.odesweep("plan sweep.yaml")
        };
        plan("state").exits(0);
        plan("999").exits(2).says("does not fit the field");
    }
}

#[test]
fn every_template_is_listed_and_plans_and_none_overwrites_a_file() {
    let project = Project::with("");
    let list = project.odesweep("new").exits(0).prints("quickstart").stdout;
    for name in list.lines().map(|line| line.split(' ').next().unwrap()) {
        project.odesweep(&format!("new {name}")).exits(0);
        project.odesweep(&format!("plan {name}.yaml")).exits(0);
    }
    project.odesweep("new series").exits(2).says("there already");
    project.odesweep("new serie").exits(2).says("series");
}
