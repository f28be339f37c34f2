//! Which cells `stop_early` lets compete.

use crate::{assert_refused, cloud, parse};

fn search(body: &str) -> String {
    cloud(&format!(
        "train: {{task.split.validation: 0.2}}\ngrid: {{model: [node, anode], learning_rate: [1, 2]}}\n{body}"
    ))
}

fn rows(body: &str) -> Vec<Vec<u32>> {
    parse(&search(body)).stop_early().unwrap().rows.clone()
}

#[test]
fn cells_compete_only_for_the_same_row() {
    let by_model = [[0, 1], [2, 3]];
    assert_eq!(rows("stop_early: {min: validation.loss, after: 1, over: learning_rate}"), by_model);
    let report = "report: {tune: {over: learning_rate, by: {max: validation.accuracy}}}";
    assert_eq!(
        rows(&format!("stop_early: {{min: validation.loss, after: 1}}\n{report}")),
        by_model
    );
    let sampled = rows(
        "stop_early: {min: validation.loss, after: 1}\nsample: {count: 2, axes: {clip: {uniform: [1, 2]}}}",
    );
    assert_eq!(sampled, [[0, 1], [2, 3], [4, 5], [6, 7]]);
}

#[test]
fn stopping_that_would_do_nothing_or_look_at_the_test_set_is_refused() {
    assert_refused(
        &search("stop_early: {min: validation.loss, after: 1}"),
        "{min",
        "every cell has a row of its own",
    );
    assert_refused(
        &search("stop_early: {min: loss, after: 1, over: model}"),
        "{min",
        "needs a validation metric",
    );
    assert_refused(
        &cloud("stop_early: {min: validation.loss, after: 1}"),
        "{min",
        "needs a validation split",
    );
}
