use odesweep_sweeps::{BUNDLED, Bundled, Location};

use crate::{FIVE_AXES, TABLE_14, cloud, labels, parse_with};

#[test]
fn override_replaces_a_fixed_setting_or_a_whole_axis() {
    let sweep =
        parse_with(FIVE_AXES, &["epochs=7", "model=anode", "seeds=[4]", "train_limit=none"])
            .unwrap();
    assert_eq!(sweep.plan().trainings, 6);
    for planned in sweep.trainings() {
        let settings = planned.training.settings;
        assert_eq!((planned.training.seed, settings.epochs, settings.train_limit), (4, 7, None));
        assert_eq!(planned.labels["model"], "anode");
    }
}

#[test]
fn override_with_a_list_makes_an_axis() {
    let sweep = parse_with(
        &cloud("train: {epochs: 1}"),
        &["grid.epochs=[2, 3]", "integrator=[euler, rk4]"],
    )
    .unwrap();
    assert_eq!(labels(&sweep, "epochs"), ["2", "3"]);
    assert_eq!(sweep.plan().evaluations, 4);
}

#[test]
fn override_reaches_included_grids() {
    let text =
        cloud("grid: {epochs: [1, 2]}\ninclude: [{model: anode, epochs: 3}, {model: sonode}]");
    assert_eq!(labels(&parse_with(&text, &["epochs=9"]).unwrap(), "epochs"), ["9"; 3]);
}

#[test]
fn override_changes_the_task_or_one_of_its_options() {
    assert_eq!(parse_with(FIVE_AXES, &["task=point_cloud"]).unwrap().plan().tasks, ["point_cloud"]);
    let sweep = parse_with(TABLE_14, &["task.split.seed=3"]).unwrap();
    let split = sweep.trainings().next().unwrap().training.settings.split();
    assert_eq!((split.validation, split.seed), (0.2, 3));
}

#[test]
fn papers_sweeps_shrink_and_keep_their_fourteen_rows() {
    for Bundled { yaml: text, .. } in BUNDLED.iter().filter(|it| it.name.starts_with("dise")) {
        let sweep = parse_with(text, &["epochs=1", "seeds=1", "train_limit=200", "test_limit=100"])
            .unwrap();
        assert_eq!((sweep.plan().trainings, sweep.plan().evaluations), (5, 14));
        let rows = sweep.layouts().remove(0).rows;
        assert_eq!(rows.iter().filter(|row| row.published.len() == 2).count(), 14);
    }
}

#[test]
fn mistake_in_an_override_is_located_there() {
    for (mistake, message) in [
        ("epoch=1", "did you mean `epochs`?"),
        ("epochs=0", "must be a whole number from 1"),
        ("epochs", "`key=value`"),
        ("epochs=", "`key=value`"),
        ("model=[node", "invalid YAML"),
    ] {
        let error = parse_with(FIVE_AXES, &["seeds=1", mistake]).unwrap_err();
        assert_eq!(error.location, Location::Override(mistake.to_owned()));
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn override_of_the_tolerance_replaces_rtol_and_atol() {
    let text = cloud("train: {rtol: 1e-3}\ngrid: {atol: [1e-4, 1e-5]}");
    assert_eq!(labels(&parse_with(&text, &["tolerance=1e-8"]).unwrap(), "tolerance"), ["1e-8"]);
}
