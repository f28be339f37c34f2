//! A sweep's own networks.

use odesweep_sweeps::{Activation, Layer, Width};

use crate::{assert_refused, cloud, labels, only_settings, parse};

const DEEP: &str = "\
nets:
  deep:
    options: {width: 8, depth: 1, bend: tanh}
    layers: [time, {repeat: depth, of: [{dense: width}, bend]}, {dense: state}]
";

#[test]
fn options_decide_the_layers() {
    let settings = only_settings(&cloud(&format!(
        "{DEEP}train: {{field: {{name: deep, depth: 2}}, field.bend: ReLU}}"
    )));
    let hidden = [Layer::Dense(Width::Fixed(8)), Layer::Activation(Activation::Relu)];
    assert_eq!(
        settings.nets.field,
        [&[Layer::Time], &hidden.repeat(2)[..], &[Layer::Dense(Width::State)]].concat()
    );
}

#[test]
fn width_reaches_both_the_tasks_network_and_the_sweeps() {
    let sweep = parse(&cloud(&format!(
        "{DEEP}grid: {{field: [default, deep], field.width: [4, 5], field.depth: [1, 2]}}"
    )));
    assert_eq!(
        labels(&sweep, "field")[..3],
        ["default width=4", "default width=5", "deep width=4 depth=1"]
    );
    assert_eq!((sweep.plan().cells, sweep.plan().collapsed), (6, 2));
}

#[test]
fn identity_follows_the_layers_and_not_their_spelling() {
    let spelt = "nets: {flat: [time, {dense: 8}, tanh, {dense: state}]}\ntrain: {field: flat}";
    assert_eq!(
        only_settings(&cloud(spelt)),
        only_settings(&cloud(&format!("{DEEP}train: {{field: deep}}")))
    );
}

#[test]
fn mistakes_are_located_in_the_network() {
    let refuse = |from: &str, to: &str, culprit, message| {
        assert_refused(&cloud(&DEEP.replace(from, to)), culprit, message)
    };
    refuse("dense: width", "dense: widht", "widht", "did you mean `width`");
    refuse("bend]", "tahn]", "tahn", "unknown layer");
    refuse("depth: 1", "depth: 600", "{repeat", "the limit is 1000");
    assert_refused(
        &cloud(&format!("{DEEP}train: {{head: deep}}")),
        "time",
        "only a field sees the time",
    );
    let flow = format!("name: test\ntask: cnf_circles\n{DEEP}train: {{field: deep}}");
    assert_refused(&flow, "deep", "`cnf_circles` takes no `field`");
}
