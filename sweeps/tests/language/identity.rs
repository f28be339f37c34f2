use std::collections::HashSet;

use odesweep_sweeps::{Training, TrainingId};
use serde_json::json;

use crate::{FIVE_AXES, TABLE_14, cloud, trainings};

fn id(text: &str) -> TrainingId {
    trainings(text)[0].training.id(None, 1)
}

/// Stores hold results under these identities. If this fails, every user would retrain everything:
/// make the new setting vanish at its neutral value instead of changing the hashes here.
#[test]
fn identities_are_those_of_the_first_release() {
    let every_choice = "
        name: choices
        grid:
          task: [point_cloud, mnist_odenet, physionet, cnf_circles]
          model: [node, anode, sonode, hbnode, ghbnode, nesterov, gnesterov]
          solver: [dopri5, random]
          gradient: [backprop, adjoint, {name: seminorm, tolerance: 0.1}]
        evaluate: {integrator: [as_trained, oracle]}
    ";
    let digest = |text| {
        let mut hasher = blake3::Hasher::new();
        for planned in trainings(text) {
            let training = planned.training.id(Some("data"), 1);
            for evaluation in planned.evaluations {
                hasher.update(
                    format!("{training} {}\n", evaluation.evaluation.id(training)).as_bytes(),
                );
            }
        }
        hasher.finalize().to_hex()[..16].to_owned()
    };
    assert_eq!(
        [FIVE_AXES, TABLE_14, every_choice].map(digest),
        ["554b14f6890b7f72", "05b9ecf14f52dfcc", "9898302b436caa86"]
    );
}

#[test]
fn identity_hashes_sorted_json_without_the_neutral_settings() {
    let canonical = concat!(
        r#"{"numerics":1,"training":{"seed":0,"settings":{"batch_size":50,"dtype":"float64","epochs":200,"#,
        r#""field":{"width":20},"gradient":"backprop","learning_rate":0.01,"max_steps":10000,"model":"node","#,
        r#""optimizer":"adam","schedule":"constant","#,
        r#""solver":{"solver":{"method":"dopri5","stepping":{"adaptive":{"atol":1e-7,"rtol":1e-7}}}},"#,
        r#""task":{"name":"point_cloud","options":{"split":{"seed":0,"validation":0}}},"test_batch_size":120}}}"#,
    );
    assert_eq!(id(&cloud("")).to_string(), blake3::hash(canonical.as_bytes()).to_hex()[..32]);
}

#[test]
fn training_stored_before_a_setting_existed_keeps_its_identity() {
    let current = trainings(&cloud("")).remove(0).training;
    let mut stored = json!(current);
    for later in ["clip", "max_nfe", "device", "regularizer"] {
        stored["settings"].as_object_mut().unwrap().remove(later).unwrap();
    }
    assert_eq!(
        serde_json::from_value::<Training>(stored).unwrap().id(None, 1),
        current.id(None, 1)
    );
}

#[test]
fn identity_ignores_how_the_settings_were_written() {
    let spelt_out = "
        name: another
        task: {name: point_cloud, split: {validation: 0}}
        grid: {epochs: [200], solver: [{name: dopri5, rtol: 1e-7}], step: [0.3], model: [node], model.xi: [1]}
        evaluate: {integrator: euler}
    ";
    assert_eq!(id(spelt_out), id(&cloud("")));
}

#[test]
fn identity_covers_the_seed_the_data_the_numerics_and_every_setting() {
    let changes = [
        "model: anode",
        "field.width: 3",
        "solver: bosh3",
        "rtol: 0.1",
        "atol: 0.1",
        "end: overshoot",
        "error_norm: per_sample",
        "gradient: adjoint",
        "regularizer: {name: l1, weight: 0}",
        "epochs: 1",
        "batch_size: 1",
        "test_batch_size: 1",
        "learning_rate: 1",
        "optimizer: sgd",
        "schedule: {name: steps, epochs: 1}",
        "clip: 1",
        "train_limit: 1",
        "test_limit: 1",
        "evaluate_every: 1",
        "dtype: float32",
        "max_steps: 1",
        "max_nfe: 1",
        "device: cpu",
        "task.split.seed: 1",
    ];
    let base = trainings(&cloud("")).remove(0).training;
    let mut ids = vec![
        base.id(None, 1),
        base.id(None, 2),
        base.id(Some("data"), 1),
        id(&cloud("seeds: [1]")),
    ];
    ids.extend(changes.map(|change| id(&cloud(&format!("train: {{{change}}}")))));
    assert_eq!(ids.iter().collect::<HashSet<_>>().len(), ids.len());
}

#[test]
fn training_survives_json_with_its_identity() {
    for planned in trainings(FIVE_AXES) {
        let copy: Training =
            serde_json::from_str(&serde_json::to_string(&planned.training).unwrap()).unwrap();
        let id = planned.training.id(None, 1);
        assert_eq!(copy.id(None, 1), id);
        assert_eq!(id.to_string().parse(), Ok(id));
    }
}
