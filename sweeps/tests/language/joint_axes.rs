//! `zip` and `sample`.

use itertools::Itertools;

use crate::{assert_refused, cloud, labels, parse, parse_with};

fn rates(sample: &str) -> Vec<f64> {
    let sweep = parse(&cloud(&format!("sample: {{{sample}}}")));
    sweep.trainings().map(|planned| planned.training.settings.learning_rate).collect()
}

const RATE: &str = "learning_rate: {log_uniform: [1e-4, 1]}";

#[test]
fn zipped_axes_advance_together_and_cross_the_grid() {
    let text = "grid: {epochs: [1, 2]}\nzip: {model: [node, {name: anode, augment: [1, 2]}], clip: [none, 5]}";
    let sweep = parse(&cloud(text));
    assert_eq!(labels(&sweep, "clip"), ["-", "5", "5"].repeat(2));
    assert_eq!(labels(&sweep, "model")[..3], ["node", "anode augment=1", "anode augment=2"]);
    let two = parse(&cloud("zip:\n- {epochs: [1, 2], clip: [1, 2]}\n- {batch_size: [3, 4, 5]}"));
    assert_eq!(two.plan().cells, 6);
}

#[test]
fn zipped_lists_of_unequal_length_and_axes_given_twice_are_refused() {
    assert_refused(
        &cloud("zip: {epochs: [1, 2], clip: [1, 2, 3]}"),
        "clip",
        "`epochs` has 2 and `clip` has 3",
    );
    assert_refused(
        &cloud("zip: {epochs: [1, 2], clip: 7}"),
        "7",
        "a list with a value for each point",
    );
    assert_refused(&cloud("grid: {clip: [1]}\nzip: {clip: [1, 2]}"), "clip", "given twice");
}

#[test]
fn asking_for_more_points_only_appends_and_all_seeds_share_them() {
    for method in ["sobol", "random"] {
        let [few, many] = [5, 40]
            .map(|count| rates(&format!("method: {method}, count: {count}, axes: {{{RATE}}}")));
        assert_eq!(few, many[..5]);
        assert_ne!(few, rates(&format!("method: {method}, count: 5, seed: 1, axes: {{{RATE}}}")));
    }
    let sweep = parse(&cloud(&format!("seeds: 2\nsample: {{count: 3, axes: {{{RATE}}}}}")));
    let rates = labels(&sweep, "learning_rate");
    assert_eq!(rates[..3], rates[3..]);
}

#[test]
fn points_are_the_same_in_every_release_and_whatever_the_order_of_the_axes() {
    let clip = "clip: {uniform: [1, 2]}";
    let [one, other] = [[clip, RATE], [RATE, clip]]
        .map(|axes| rates(&format!("count: 2, axes: {{{}}}", axes.join(", "))));
    assert_eq!(one, other);
    assert_eq!(
        [one, rates(&format!("method: random, count: 2, axes: {{{RATE}}}"))],
        [[0.014047, 0.0069566], [0.00036339, 0.0032916]]
    );
}

#[test]
fn sobol_points_fill_each_decade_each_integer_and_each_choice_equally() {
    let axes = format!("{RATE}, epochs: {{integer: [3, 6]}}, model: {{choice: [node, hbnode]}}");
    let sweep = parse(&cloud(&format!("sample: {{count: 64, axes: {{{axes}}}}}")));
    let decade = |rate: String| rate.parse::<f64>().unwrap().log10().floor() as i32;
    assert_eq!(
        labels(&sweep, "learning_rate").into_iter().counts_by(decade),
        (-4..0).map(|it| (it, 16)).collect()
    );
    assert_eq!(
        labels(&sweep, "epochs").into_iter().counts(),
        (3..=6).map(|it| (it.to_string(), 16)).collect()
    );
    assert_eq!(labels(&sweep, "model").into_iter().counts()["hbnode"], 32);
}

#[test]
fn ranges_are_checked_against_their_setting() {
    let sampling = |axis: &str| cloud(&format!("sample: {{count: 4, axes: {{{axis}}}}}"));
    assert_refused(&sampling("learning_rate: {uniform: [0, 1]}"), "0", "above 0");
    assert_refused(&sampling("clip: {log_uniform: [2, 1]}"), "[2", "0 < low < high");
    assert_refused(&sampling("model: {uniform: [0, 1]}"), "{uniform", "a `choice`");
    assert_refused(
        &sampling("clip: {loguniform: [1, 2]}"),
        "loguniform",
        "did you mean `log_uniform`",
    );
    assert_refused(&cloud("sample: {count: 70000, axes: {}}"), "70000", "up to 65536");
}

#[test]
fn override_takes_an_axis_out_of_a_zip_or_a_sample() {
    let text = cloud(&format!(
        "zip: {{epochs: [1, 2], clip: [1, 2]}}\nsample: {{count: 4, axes: {{{RATE}}}}}"
    ));
    let cells = |overrides| parse_with(&text, overrides).unwrap().plan().cells;
    assert_eq!(
        [cells(&["epochs=9"]), cells(&["learning_rate=0.1"]), cells(&["sample.count=5"])],
        [8, 2, 10]
    );
}
