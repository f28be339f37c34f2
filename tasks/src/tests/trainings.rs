use odesweep_sweeps::Status;

use super::{report, report_with};
use crate::fixtures::{Data, MODELS, narrow, planned, shrunk};
use crate::{Device, Next, Trainer};

const CLOUD: &str = "epochs: 4, tolerance: 1e-4";

#[test]
fn an_augmented_model_separates_the_point_cloud() {
    let report = report("point_cloud", "model: anode, epochs: 100, tolerance: 1e-3", "as_trained");
    assert_eq!(report.evaluations[0].metrics["accuracy"], 1.0);
    assert!(report.curve[99]["train_loss"] < 0.1 * report.curve[0]["train_loss"]);
}

#[test]
fn an_interrupted_training_gives_the_same_bits() {
    let data = Data::new();
    for (task, train) in [
        (
            "point_cloud",
            "model: ghbnode, epochs: 3, evaluate_every: 2, regularizer: {name: steer, width: 0.5}, solver: random",
        ),
        ("mnist_odenet", "epochs: 2, batch_size: 3, field.width: 8"),
        ("physionet", "epochs: 2, batch_size: 9"),
    ] {
        let plan = planned(task, train, "as_trained");
        let [whole, in_ones, in_twos] = [usize::MAX, 1, 2]
            .map(|interval| report_with(Device::Cpu(None), &data, &plan, interval));
        assert_eq!((&whole, &whole), (&in_ones, &in_twos));
        assert_eq!(whole.training.status, Status::Succeeded);
    }
}

#[test]
fn more_epochs_continue_from_a_finished_checkpoint() {
    let mut trainer = Trainer::new(Device::Cpu(None), crate::Toolkit::builtin());
    let mut train = |epochs: u32, resume: Option<&[u8]>| {
        let training =
            planned("point_cloud", &format!("epochs: {epochs}, tolerance: 1e-4"), "as_trained")
                .training;
        trainer.train(&training, None, resume, None, &mut |_| Next::Continue).unwrap()
    };
    let (short, long) = (train(2, None), train(5, None));
    let continued = train(5, short.checkpoint.as_deref());
    assert_eq!(continued.outcome.metrics["train_loss"], long.outcome.metrics["train_loss"]);
    assert_eq!(
        continued.outcome.metrics["train_nfe_forward"],
        long.outcome.metrics["train_nfe_forward"]
    );
}

#[test]
fn a_regulariser_changes_training_unless_its_weight_is_zero() {
    let baseline = report("point_cloud", CLOUD, "as_trained");
    for name in
        ["kinetic", "l1", "l2", "step_size", "error_estimate", "stiffness", "jacobian", "steer"]
    {
        let option = if name == "steer" { "width" } else { "weight" };
        let with = |value| {
            report(
                "point_cloud",
                &format!("{CLOUD}, regularizer: {{name: {name}, {option}: {value}}}"),
                "as_trained",
            )
        };
        assert_eq!(with(0.0), baseline, "{name}");
        assert_ne!(
            with(0.1).training.metrics["train_loss"],
            baseline.training.metrics["train_loss"],
            "{name}"
        );
    }
}

#[test]
fn regularisers_are_off_at_evaluation() {
    let data = Data::new();
    let terms = "{name: steer, width: 0.5}, {name: kinetic, weight: 1}, {name: jacobian, weight: 1}, {name: step_size, weight: 1}";
    let [with, without] =
        [format!("{CLOUD}, regularizer: {{name: sum, of: [{terms}]}}"), CLOUD.to_owned()]
            .map(|train| planned("point_cloud", &train, "as_trained"));
    let mut trainer = Trainer::new(Device::Cpu(None), crate::Toolkit::builtin());
    let checkpoint = trainer
        .train(&with.training, None, None, None, &mut |_| Next::Continue)
        .unwrap()
        .checkpoint
        .unwrap();
    let [with, without] = [with, without].map(|plan| {
        let outcomes = trainer.evaluate(
            &plan.training,
            data.prepared(&plan.training).as_deref(),
            &checkpoint,
            &[plan.evaluations[0].evaluation.clone()],
        );
        super::untimed(outcomes.unwrap().remove(0).metrics)
    });
    assert_eq!(with, without);
}

#[test]
fn the_step_size_penalty_lowers_nfe() {
    let nfe = |regularizer| {
        let train =
            format!("model: anode, epochs: 60, tolerance: 1e-5, regularizer: {regularizer}");
        report("point_cloud", &train, "as_trained").evaluations[0].metrics["nfe"]
    };
    assert!(nfe("{name: step_size, weight: 0.01}") < nfe("none"));
}

#[test]
fn a_blow_up_is_a_result_that_keeps_its_curve() {
    let train = "epochs: 50, batch_size: 120, solver: rk4, optimizer: sgd, learning_rate: 1, regularizer: {name: l2, weight: 1e4}";
    let report = report("point_cloud", train, "as_trained");
    assert_eq!(report.training.status, Status::Diverged);
    assert!(report.training.reason.unwrap().contains("is not finite"));
    assert!(!report.curve.is_empty() && report.evaluations.is_empty());
    assert_eq!(report.training.metrics["epochs"], report.curve.len() as f64);
}

#[test]
fn a_last_update_that_overflows_is_a_divergence() {
    let train = "epochs: 1, batch_size: 120, solver: rk4, dtype: float32, learning_rate: 1e300";
    assert_eq!(report("point_cloud", train, "as_trained").training.status, Status::Diverged);
}

#[test]
fn a_passed_budget_is_a_result_of_the_solve_that_passed_it() {
    let report_of = |budget| {
        report(
            "point_cloud",
            &format!("epochs: 1, solver: euler, {budget}"),
            "as_trained, {name: rk4, step: 0.01}",
        )
    };
    assert_eq!(report_of("max_nfe: 9").training.status, Status::OverBudget);
    let adaptive = report("point_cloud", "epochs: 1, max_steps: 1", "as_trained");
    assert_eq!(adaptive.training.status, Status::OverBudget);
    let statuses: Vec<_> =
        report_of("max_nfe: 10").evaluations.iter().map(|outcome| outcome.status).collect();
    assert_eq!(statuses, [Status::Succeeded, Status::OverBudget]);
}

#[test]
fn only_an_adjoint_calls_the_field_on_the_way_back() {
    let metrics = |gradient| {
        report(
            "point_cloud",
            &format!("epochs: 1, solver: rk4, gradient: {gradient}"),
            "as_trained",
        )
        .training
        .metrics
    };
    let (tape, adjoint) = (metrics("backprop"), metrics("adjoint"));
    assert_eq!(
        [tape["train_nfe_forward"], tape["train_nfe_backward"], adjoint["train_nfe_backward"]],
        [40.0, 0.0, 40.0]
    );
    assert!(adjoint["reconstruction_error"] < 1e-4 && !tape.contains_key("reconstruction_error"));
}

#[test]
fn every_model_takes_a_step_on_every_task() {
    let (data, mut trainer) =
        (Data::new(), Trainer::new(Device::Cpu(None), crate::Toolkit::builtin()));
    for task in crate::fixtures::all_tasks() {
        let mut path = None;
        for model in MODELS.map(narrow) {
            let train = format!(
                "model: {model}, epochs: 1, train_limit: 2, test_limit: 2, field.width: 4, tolerance: 1e-2, gradient: adjoint"
            );
            let plan = planned(&shrunk(task), &train, "as_trained");
            let path = path.get_or_insert_with(|| data.prepared(&plan.training)).as_deref();
            let trained =
                trainer.train(&plan.training, path, None, None, &mut |_| Next::Continue).unwrap();
            let metrics = &trained.outcome.metrics;
            assert!(
                metrics["train_nfe_backward"] > 0.0 && metrics["peak_memory_gib"] > 0.0,
                "{task}, {model}"
            );
            let evaluations = [plan.evaluations[0].evaluation.clone()];
            let outcomes =
                trainer.evaluate(&plan.training, path, &trained.checkpoint.unwrap(), &evaluations);
            assert_eq!(outcomes.unwrap()[0].status, Status::Succeeded, "{task}, {model}");
        }
    }
}

#[test]
fn peak_memory_is_that_of_the_largest_update() {
    let peak = |train| {
        let train = format!("epochs: 2, solver: rk4, batch_size: 48, {train}");
        let training = planned("point_cloud", &train, "as_trained").training;
        let trained = Trainer::new(Device::Cpu(None), crate::Toolkit::builtin()).train(
            &training,
            None,
            None,
            None,
            &mut |_| Next::Continue,
        );
        trained.unwrap().outcome.metrics["peak_memory_gib"]
    };
    assert_eq!(peak("train_limit: 96"), peak("train_limit: 120, evaluate_every: 1"));
    assert!(peak("train_limit: 96") > 2.0 * peak("train_limit: 8"));
}
