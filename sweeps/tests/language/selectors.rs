use crate::{assert_refused, cloud, labels, parse};

#[test]
fn bare_name_matches_whatever_its_options() {
    let grid = "grid: {regularizer: [none, {name: l1, weight: [1, 2]}]}";
    let left =
        |selector| labels(&parse(&cloud(&format!("{grid}\nexclude: [{selector}]"))), "regularizer");
    assert_eq!(left("{regularizer: l1}"), ["none"]);
    assert_eq!(left("{regularizer: {name: l1, weight: 2}}"), ["none", "l1 weight=1"]);
    assert_eq!(left("{regularizer.weight: [1.0, 7]}"), ["none", "l1 weight=2"]);
}

#[test]
fn selector_needs_all_its_terms_and_sees_defaults() {
    let text = "grid: {model: [node, sonode, anode], epochs: [1, 2]}\nexclude: [{field.width: 20, epochs: 1, solver: dopri5}]";
    let sweep = parse(&cloud(text));
    assert_eq!(labels(&sweep, "model"), ["node", "sonode", "sonode", "anode"]);
    assert_eq!(sweep.plan().excluded, 2);
}

#[test]
fn selector_matches_a_list_by_any_item() {
    let text = "grid: {regularizer: [none, {name: sum, of: [{name: l1, weight: 1}, {name: l2, weight: 2}]}]}";
    for selector in ["{regularizer.of: l2}", "{regularizer.of.weight: 2}"] {
        assert_eq!(
            labels(&parse(&cloud(&format!("{text}\nexclude: [{selector}]"))), "regularizer"),
            ["none"]
        );
    }
}

#[test]
fn setting_with_no_effect_does_not_match() {
    let grid = "grid: {solver: [rk4, dopri5], tolerance: [0.1, 0.2]}";
    assert_eq!(
        labels(&parse(&cloud(&format!("{grid}\nexclude: [{{tolerance: [0.1, 0.2]}}]"))), "solver"),
        ["rk4"]
    );
    assert_refused(
        &cloud(&format!("{grid}\nexclude: [{{solver: rk4, tolerance: 0.1}}]")),
        "{solver",
        "matches nothing",
    );
}

#[test]
fn selector_that_names_an_evaluation_drops_only_evaluations() {
    let text = "grid: {model: [node, anode]}\nevaluate: {integrator: [euler, rk4]}\nexclude: [{model: node, integrator: rk4}]";
    let counts: Vec<_> =
        parse(&cloud(text)).trainings().map(|planned| planned.evaluations.len()).collect();
    assert_eq!(counts, [1, 2]);
}

#[test]
fn include_is_added_after_exclude_and_repeats_nothing() {
    let sweep = parse(&cloud(
        "train: {epochs: 5}
grid: {model: [node, anode]}
exclude: [{model: anode}]
include: [{model: [node, anode]}, {epochs: 6}]",
    ));
    assert_eq!(labels(&sweep, "model"), ["node", "anode", "node"]);
    assert_eq!(labels(&sweep, "epochs"), ["5", "5", "6"]);
}

#[test]
fn exclusion_of_nothing_or_of_everything_is_refused() {
    assert_refused(&cloud("exclude: [{model: anode}]"), "{model", "matches nothing");
    assert_refused(&cloud("exclude: [{model: node}]"), "{model", "leaves nothing to train");
    assert_refused(&cloud("exclude: [{integrator: as_trained}]"), "{integrator", "no evaluation");
    assert_refused(&cloud("exclude: [{}]"), "{}", "a selector");
}
