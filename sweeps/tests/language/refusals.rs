use crate::{assert_refused, cloud, parse};

#[test]
fn unknown_key_or_name_gets_the_nearest_valid_one() {
    for (body, culprit, nearest) in [
        ("grids: {}", "grids", "grid"),
        ("train:\n  learning_rat: 1", "learning_rat", "learning_rate"),
        ("grid:\n  regulariser: [none]", "regulariser", "regularizer"),
        ("grid:\n  solver: [rk4, dopri55]", "dopri55", "dopri5"),
        ("grid:\n  model:\n    - name: nestrov", "nestrov", "nesterov"),
        ("grid:\n  field.widht: [1]", "field.widht", "width"),
        ("train: {regularizer: {name: l1, wieght: 1}}", "wieght", "weight"),
        ("train: {end: overshot}", "overshot", "overshoot"),
        ("exclude: [{modle: node}]", "modle", "model"),
    ] {
        assert_refused(&cloud(body), culprit, &format!("did you mean `{nearest}`?"));
    }
}

#[test]
fn name_that_resembles_nothing_gets_the_whole_list() {
    assert_refused(&cloud("train: {optimizer: lbfgs}"), "lbfgs", "of: adam, adamax, sgd");
}

#[test]
fn option_of_another_choice_is_refused() {
    assert_refused(
        &cloud("train: {solver: {name: rk4, tolerance: 1}}"),
        "tolerance",
        "unknown `rk4` option",
    );
    assert_refused(&cloud("train: {model: {name: node, xi: 1}}"), "xi", "there are none");
}

#[test]
fn impossible_value_is_refused() {
    for (key, value, expected) in [
        ("epochs", "0", "a whole number from 1"),
        ("epochs", "2.5", "a whole number"),
        ("epochs", "many", "not `many`"),
        ("batch_size", "1e30", "up to 1000000,"),
        ("tolerance", "-1e-3", "a number above 0, not -0.001"),
        ("learning_rate", ".nan", "above 0"),
        ("learning_rate", ".inf", "above 0"),
        ("step", "0", "above 0"),
        ("regularizer.weight", "-1", "from 0 up"),
        ("task.split.validation", "1", "to below 1"),
        ("model", "3", "one of node, anode"),
        ("field", "20", "a mapping"),
    ] {
        assert_refused(&cloud(&format!("train:\n  {key}: {value}")), value, expected);
    }
    assert_refused(&cloud("grid: {model: []}"), "[]", "one or more values");
}

#[test]
fn seeds_must_be_distinct_and_exact() {
    assert_refused(&cloud("seeds: 0"), "0", "from 1");
    assert_refused(&cloud("seeds: [4, 5, 4]"), "4", "the seed `4` is given twice");
    assert_refused(
        &cloud("seeds: [9007199254740993]"),
        "9007199254740993",
        "up to 9007199254740991",
    );
}

#[test]
fn name_that_is_not_a_plain_file_name_is_refused() {
    for name in ["../up", "a/b", ".hidden", "--flag", "two words"] {
        assert_refused(&format!("task: point_cloud\nname: {name}"), name, "letters, digits");
    }
}

#[test]
fn key_in_the_wrong_section_is_told_where_it_belongs() {
    assert_refused(&cloud("epochs: 3"), "epochs", "belongs under `train` or `grid`");
    assert_refused(&cloud("train: {epochs: [1, 2]}"), "epochs", "belongs under `grid`");
    assert_refused(&cloud("grid: {integrator: [euler]}"), "integrator", "belongs under `evaluate`");
    assert_refused(&cloud("evaluate: {tolerance: [1]}"), "tolerance", "`integrator.tolerance`");
}

#[test]
fn fixed_setting_that_no_grid_would_use_is_refused() {
    let both = "grid: {epochs: [1, 2]}\ntrain: {epochs: 3}";
    assert_refused(&cloud(both), "epochs", "also an axis");
    assert_eq!(parse(&cloud(&format!("{both}\ninclude: [{{model: anode}}]"))).plan().cells, 3);
}

#[test]
fn required_option_may_come_from_a_dotted_path() {
    assert_refused(
        &cloud("grid: {regularizer: [none, kinetic]}"),
        "kinetic",
        "`kinetic` needs `weight`",
    );
    assert_eq!(
        parse(&cloud("grid: {regularizer: [none, kinetic], regularizer.weight: [1, 2]}"))
            .plan()
            .cells,
        3
    );
}

#[test]
fn sum_with_a_repeated_term_is_refused() {
    let text = cloud(
        "train: {regularizer: {name: sum, of: [{name: l1, weight: 1}, {name: l1, weight: 2}]}}",
    );
    assert_refused(&text, "{name: l1", "the term `l1` is given twice");
}

#[test]
fn regularizer_that_cannot_work_is_refused_with_the_exclusion_that_mends_it() {
    for (name, option, setting, good, bad) in [
        ("step_size", "weight: 1", "solver", "dopri5", "rk4"),
        ("step_size", "weight: 1", "solver", "dopri5", "random"),
        ("step_size", "weight: 1", "gradient", "backprop", "adjoint"),
        ("error_estimate", "weight: 1", "error_norm", "batch", "per_sample"),
        ("stiffness", "weight: 1", "solver", "tsit5", "bosh3"),
        ("jacobian", "weight: 1", "task", "point_cloud", "cnf_circles"),
        ("steer", "width: 1", "task", "cnf_circles", "point_cloud"),
    ] {
        let task = if setting == "task" { "" } else { "task: point_cloud" };
        let text = format!(
            "name: t\n{task}\ngrid:\n  {setting}: [{good}, {bad}]\n  regularizer: [{{name: {name}, {option}}}]"
        );
        let exclusion = format!("exclude: [{{regularizer: {name}, {setting}: {bad}}}]");
        assert_refused(&text, "{name:", &exclusion);
        assert_eq!(parse(&format!("{text}\n{exclusion}")).plan().cells, 1);
    }
}

#[test]
fn axis_that_would_change_only_evaluations_points_at_evaluate() {
    let sweep = |integrator| {
        cloud(&format!(
            "train: {{solver: rk4}}\ngrid: {{end: [land, overshoot]}}\nevaluate: {{integrator: {integrator}}}"
        ))
    };
    assert_refused(&sweep("dopri5"), "end:", "write `integrator.end` under `evaluate`");
    assert_eq!(crate::parse(&sweep("euler")).plan().evaluations, 1);
}

#[test]
fn work_that_could_never_finish_is_refused() {
    assert_refused(
        &cloud("train: {solver: euler, step: 1e-5}"),
        "euler",
        "within the 10000 of `max_steps`",
    );
    assert_refused(&cloud("train: {batch_size: 1e9}"), "1e9", "from 1 up to");
}

#[test]
fn task_refuses_settings_that_it_could_not_honour() {
    let text = "name: test\ntask: walker2d\ntrain: {model: anode, field.width: 16}";
    assert_refused(text, "walker2d", "must be more than `model.augment`");
}
