use odesweep_sweeps::*;

use crate::{FIVE_AXES, TABLE_14, cloud, labels, only_settings, parse, trainings};

#[test]
fn plans_count_what_the_iterator_yields() {
    let bundled = |name| BUNDLED.iter().find(|bundled| bundled.name == name).unwrap().yaml;
    for (text, expected) in [
        (FIVE_AXES, (24, 96)),
        (TABLE_14, (195, 510)),
        (bundled("quickstart"), (42, 42)),
        (bundled("dise-mnist"), (25, 70)),
        (bundled("dise-physionet"), (25, 70)),
        (bundled("dise-cnf"), (25, 70)),
    ] {
        let sweep = parse(text);
        assert_eq!(
            (sweep.plan().trainings, sweep.plan().evaluations),
            expected,
            "{}",
            sweep.name()
        );
        let evaluations: usize = sweep.trainings().map(|planned| planned.evaluations.len()).sum();
        assert_eq!(
            (sweep.trainings().count() as u64, evaluations as u64),
            expected,
            "{}",
            sweep.name()
        );
    }
}

#[test]
fn bundled_sweeps_are_listed_under_their_own_names() {
    for Bundled { name, yaml: text, .. } in BUNDLED {
        assert_eq!(parse(text).name(), *name);
    }
}

#[test]
fn first_seed_of_every_cell_comes_before_any_second() {
    let order: Vec<_> =
        trainings(&cloud("seeds: [7, 3]\ngrid: {epochs: [1, 2], batch_size: [10, 20]}"))
            .iter()
            .map(|PlannedTraining { training, .. }| {
                (training.seed, training.settings.epochs, training.settings.batch_size)
            })
            .collect();
    assert_eq!(order[..5], [(7, 1, 10), (7, 1, 20), (7, 2, 10), (7, 2, 20), (3, 1, 10)]);
}

#[test]
fn fixed_step_solver_with_three_tolerances_is_one_training() {
    let sweep = parse(&cloud("grid: {solver: [rk4, dopri5], tolerance: [1e-2, 1e-3, 1e-5]}"));
    assert_eq!(labels(&sweep, "tolerance"), ["-", "0.01", "0.001", "1e-5"]);
    assert_eq!(sweep.plan().collapsed, 2);
}

#[test]
fn list_in_an_option_is_an_axis_for_that_choice_alone() {
    let sweep = parse(&cloud(
        "grid: {regularizer: [none, {name: kinetic, weight: [0, 0.1]}, {name: l1, weight: 1}]}",
    ));
    assert_eq!(
        labels(&sweep, "regularizer"),
        ["none", "kinetic weight=0", "kinetic weight=0.1", "l1 weight=1"]
    );
}

#[test]
fn dotted_path_reaches_only_the_choices_that_have_the_option() {
    let sweep = parse(&cloud("grid: {model.xi: [1, learned], model: [hbnode, ghbnode]}"));
    assert_eq!(labels(&sweep, "model"), ["hbnode", "ghbnode xi=1", "ghbnode xi=learned"]);
    assert_eq!(labels(&sweep, "model.xi"), ["-", "1", "learned"]);
}

#[test]
fn option_that_is_a_list_takes_a_list_of_lists_as_an_axis() {
    let schedules = |epochs| -> Vec<_> {
        let text = cloud(&format!("train: {{schedule: {{name: steps, epochs: {epochs}}}}}"));
        trainings(&text).into_iter().map(|planned| planned.training.settings.schedule).collect()
    };
    let steps = |epochs: &[u32]| Schedule::Steps { epochs: epochs.to_vec(), factor: 0.1 };
    assert_eq!(schedules("[20, 10]"), [steps(&[10, 20])]);
    assert_eq!(schedules("[[10], [10, 20]]"), [steps(&[10]), steps(&[10, 20])]);
}

#[test]
fn sum_is_the_same_in_any_order_and_crosses_its_terms() {
    let sweep = parse(&cloud(
        "grid:
           regularizer:
             - {name: sum, of: [{name: l1, weight: [1, 2]}, {name: kinetic, weight: 3}]}
             - {name: sum, of: [{name: kinetic, weight: 3}, {name: l1, weight: 1}]}",
    ));
    assert_eq!((sweep.plan().cells, sweep.plan().collapsed), (2, 1));
    let terms = sweep.trainings().next().unwrap().training.settings.regularizer;
    assert_eq!(terms.iter().map(|term| &term.name).collect::<Vec<_>>(), ["kinetic", "l1"]);
}

#[test]
fn defaults_depend_on_the_task_and_the_model() {
    let planned = trainings(
        "{name: t, grid: {task: [point_cloud, mnist_odenet], model: [node, sonode, gnesterov]}}",
    );
    let settings: Vec<_> = planned.iter().map(|planned| &planned.training.settings).collect();
    assert_eq!(
        settings.iter().map(|settings| settings.field.width).collect::<Vec<_>>(),
        [20, 13, 14, 64, 64, 64]
    );
    let nesterov = |sigma, xi| Model::Nesterov { form: Form::Paper, sigma, xi, r: 3.0 };
    assert_eq!(settings[2].model, nesterov(Sigma::Hardtanh(5.0), Coefficient::Fixed(2.0)));
    assert_eq!(settings[5].model, nesterov(Sigma::Tanh, Coefficient::Learned { start: 0.0 }));
    assert_eq!(settings[3].optimizer, Optimizer::Sgd { momentum: 0.9 });
}

#[test]
fn choice_keeps_the_tasks_options_only_if_it_is_the_tasks_choice() {
    let schedule = |written| {
        only_settings(&format!("{{name: t, task: physionet, train: {{schedule: {written}}}}}"))
            .schedule
    };
    assert_eq!(
        schedule("{name: exponential, every: 5}"),
        Schedule::Exponential { factor: 0.999, every: 5, floor: 0.001 }
    );
    assert_eq!(
        schedule("{name: steps, epochs: 5}"),
        Schedule::Steps { epochs: vec![5], factor: 0.1 }
    );
}

#[test]
fn optional_setting_can_be_absent_on_part_of_an_axis() {
    let planned = trainings(&cloud("grid: {clip: [none, 1]}"));
    assert_eq!(
        planned.iter().map(|planned| planned.training.settings.clip).collect::<Vec<_>>(),
        [None, Some(1.0)]
    );
}

#[test]
fn task_brings_its_own_options_and_defaults() {
    let settings = only_settings(
        "{name: t, task: ffjord_vae, train: {task.rank: 5, task.split.validation: 0.25}}",
    );
    assert_eq!([&settings.task.options["rank"], &settings.task.options["latent"]], [5, 64]);
    assert_eq!((settings.split(), settings.batch_size), (Split { validation: 0.25, seed: 0 }, 100));
}

#[test]
fn tolerance_below_the_resolution_of_its_dtype_is_noted_and_kept() {
    let notes = |text| parse(&cloud(text)).plan().notes.clone();
    assert!(notes("train: {tolerance: 1e-9}").is_empty());
    assert!(notes("train: {dtype: float32, solver: rk4}").is_empty());
    for text in [
        "train: {dtype: float32, tolerance: 1e-9}",
        "train: {dtype: float32, tolerance: 1e-3, gradient: {name: adjoint, tolerance: 1e-9}}",
        "grid: {dtype: [float64, float32], solver: rk4}\nevaluate: {integrator: {name: dopri5, tolerance: 1e-9}}",
    ] {
        assert!(
            matches!(&notes(text)[..], [note] if note.contains("1e-9") && note.contains("float32")),
            "{text}"
        );
    }
}

#[test]
fn sweep_needs_as_many_samples_as_its_most_demanding_cell() {
    let needed = |limits| {
        parse(&cloud(&format!("grid: {{train_limit: {limits}}}"))).samples_needed("point_cloud")
    };
    assert_eq!(["[5, 70, 9]", "[5, none, 9]"].map(needed), [Some(70), None]);
}
