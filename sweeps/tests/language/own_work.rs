//! Sweeps over a user's programs and data, and smoke tests.

use serde_json::json;

use crate::{assert_refused, cloud, labels, only_settings, parse, parse_with, trainings};

fn program(body: &str) -> String {
    format!("name: test\ntask: {{name: command, run: [train]}}\n{body}")
}

#[test]
fn program_gets_its_settings_as_they_were_written() {
    let train = "model: none, layers: [1, 2.0], bias: true, optimizer.rate: 1e-3, id: '007', integrator: null";
    let config = only_settings(&program(&format!("train: {{{train}}}"))).config;
    let expected = json!({"model": "none", "layers": [1, 2.0], "bias": true, "optimizer.rate": 1e-3, "id": "007", "integrator": null});
    assert_eq!(json!(config), expected);
}

#[test]
fn values_that_a_program_can_tell_apart_have_their_own_labels_and_identities() {
    let sweep = parse(&program("grid: {x: [1, '1', null, [], a]}\nexclude: {x: a}"));
    assert_eq!(labels(&sweep, "x"), ["1", "\"1\"", "null", "[]"]);
    let ids: std::collections::HashSet<_> =
        sweep.trainings().map(|it| it.training.id(None, 1)).collect();
    assert_eq!(ids.len(), 4);
}

#[test]
fn what_a_program_would_misread_is_refused() {
    assert_refused("name: test\ntask: {name: command, run: [use, 3.10]}", "3.10", "takes quotes");
    assert_refused(
        "name: test\ntask: {name: command, run: python a.py}",
        "{name",
        "no shell splits",
    );
    assert_refused(&program("grid: {seed: [1, 2]}"), "seed", "comes from `seeds`");
    assert_refused("name: test\ntask: [mnist, {name: command, run: a}]", "mnist", "no other task");
}

#[test]
fn data_files_name_is_no_part_of_an_identity_but_its_columns_are() {
    let id = |options: &str| {
        let text = format!("name: test\ntask: {{name: table, goal: density, {options}}}");
        trainings(&text)[0].training.id(Some("digest"), 1)
    };
    assert_eq!(id("file: a.csv, inputs: x"), id("file: b.parquet, inputs: [x], decimal: comma"));
    assert_ne!(id("file: a.csv, inputs: x"), id("file: a.csv, inputs: y"));
}

#[test]
fn goal_must_have_the_columns_that_it_needs() {
    let task = |options: &str| format!("name: test\ntask: {{name: {options}, file: a.csv}}");
    assert_refused(
        &task("table, goal: regression, inputs: [x, y], target: y"),
        "{name",
        "give the answer away",
    );
    assert_refused(&task("table, goal: classification, inputs: x"), "{name", "needs one `target`");
    assert_refused(
        &task("series, goal: classification, time: t, inputs: x, target: y"),
        "{name",
        "needs `id`",
    );
    assert_refused(&task("series, goal: forecast, target: y"), "{name", "needs `time`");
}

#[test]
fn smoke_test_keeps_one_short_training_of_each_path_apart_from_the_real_ones() {
    let grid = "solver: [dopri5, rk4], learning_rate: [1, 2, 3], regularizer: {name: l1, weight: [0, 1, 2]}";
    let text = cloud(&format!(
        "seeds: 5\ntrain: {{epochs: 1, train_limit: 9, test_limit: 9}}\ngrid: {{{grid}}}"
    ));
    let smoke = parse_with(&text, &["smoke=true"]).unwrap();
    assert_eq!((smoke.name(), smoke.plan().trainings), ("test.smoke", 4));
    let real: Vec<_> = trainings(&text).iter().map(|it| it.training.id(None, 1)).collect();
    assert!(smoke.trainings().all(|it| !real.contains(&it.training.id(None, 1))));

    let long = parse_with(&cloud(""), &["smoke=true"])
        .unwrap()
        .trainings()
        .next()
        .unwrap()
        .training
        .settings;
    assert_eq!((long.epochs, long.train_limit), (1, Some(2 * long.batch_size)));
}

#[test]
fn plan_names_the_axes_that_had_no_effect() {
    let sweep = parse(&cloud("grid: {solver: [dopri5, rk4], tolerance: [1e-3, 1e-4, 1e-5]}"));
    assert_eq!(
        json!(sweep.plan().collapses),
        json!([{"axes": ["tolerance"], "points": 2, "example": {"solver": "rk4"}}])
    );
}
