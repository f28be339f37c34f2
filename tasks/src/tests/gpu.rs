//! A GPU against the CPU, when `ODESWEEP_GPU` names one.

use odesweep_sweeps::{Metrics, PlannedTraining, Status};

use super::report_with;
use crate::fixtures::{Data, MODELS, narrow, planned, shrunk};
use crate::{Api, Device, DeviceChoice, Next, Progress, Trainer};

const CPU: Device = Device::Cpu(None);
const SHORT: &str =
    "dtype: float32, epochs: 1, batch_size: 2, train_limit: 2, test_limit: 2, field.width: 4";

fn gpu() -> Option<Device> {
    Api::under_test().map(|api| Device::select(DeviceChoice::Gpu(api)).unwrap())
}

/// Trains on both and evaluates after the update, which a wrong gradient would spoil.
fn assert_trains_as_the_cpu_does(gpu: &Device, data: &Data, task: &str, train: &str) {
    let plan = planned(&shrunk(task), &format!("{SHORT}, {train}"), "as_trained");
    let [on_cpu, on_gpu] =
        [CPU, gpu.clone()].map(|device| report_with(device, data, &plan, usize::MAX));
    assert_eq!(on_gpu.training.status, Status::Succeeded, "{task}, {train}");
    let pairs: [(&Metrics, &Metrics); 2] = [
        (&on_cpu.training.metrics, &on_gpu.training.metrics),
        (&on_cpu.evaluations[0].metrics, &on_gpu.evaluations[0].metrics),
    ];
    for (expected, actual) in pairs {
        for (name, value) in expected {
            let other = actual[name];
            // A solve may take one step more, and the adjoint's miss is rounding and little else.
            let is_close = match name.as_str() {
                name if name.contains("nfe") => (value - other).abs() <= 6.0 + 0.1 * value,
                "reconstruction_error" => (value - other).abs() < 1e-2,
                _ => (value - other).abs() <= 1e-3 * value.abs() + 1e-6,
            };
            assert!(is_close, "{task}, {train}: {name} is {other}, not {value}");
        }
    }
}

/// Plain descent, since Adam's first update is the gradient's sign and hides its size.
const DESCENT: &str = "optimizer: sgd, learning_rate: 0.01, clip: 1";

#[test]
fn every_task_takes_a_step_on_a_gpu() {
    let (Some(gpu), data) = (gpu(), Data::new()) else { return };
    for task in crate::fixtures::all_tasks() {
        for train in [
            "model: gnesterov, gradient: adjoint, tolerance: 1e-2",
            "solver: {name: midpoint, step: 0.5}",
        ] {
            assert_trains_as_the_cpu_does(&gpu, &data, task, &format!("{DESCENT}, {train}"));
        }
    }
}

#[test]
fn every_model_solver_gradient_regulariser_and_optimiser_runs_on_a_gpu() {
    let (Some(gpu), data) = (gpu(), Data::new()) else { return };
    let models = MODELS.map(|model| format!("model: {}", narrow(model)));
    let solvers =
        odesweep_ode::methods::ALL.iter().map(|method| format!("solver: {}", method.name));
    let weighted = ["kinetic", "jacobian", "l1", "l2", "step_size", "error_estimate", "stiffness"]
        .map(|name| format!("regularizer: {{name: {name}, weight: 0.01}}"));
    let others = [
        "regularizer: {name: steer, width: 0.2}",
        "solver: random",
        "gradient: seminorm",
        "error_norm: per_sample",
    ];
    for train in models.into_iter().chain(solvers).chain(weighted).chain(others.map(String::from)) {
        let train = format!("{DESCENT}, tolerance: 1e-3, {train}");
        assert_trains_as_the_cpu_does(&gpu, &data, "point_cloud", &train);
    }
    for train in ["optimizer: adam", "optimizer: adamax"] {
        assert_trains_as_the_cpu_does(
            &gpu,
            &data,
            "point_cloud",
            &format!("tolerance: 1e-3, {train}"),
        );
    }
}

/// The last loss of a training that moves to another device after its first batch.
fn loss_after_moving(plan: &PlannedTraining, from: Device, to: Device) -> f64 {
    let mut saved = None;
    let stopped = Trainer::new(from, crate::Toolkit::builtin()).train(
        &plan.training,
        None,
        None,
        None,
        &mut |progress| match progress {
            Progress::Checkpoint(bytes) => {
                saved = Some(bytes);
                Next::Stop
            }
            _ => Next::Save,
        },
    );
    assert!(stopped.is_err());
    let resumed = Trainer::new(to, crate::Toolkit::builtin()).train(
        &plan.training,
        None,
        saved.as_deref(),
        None,
        &mut |_| Next::Continue,
    );
    let metrics = resumed.unwrap().outcome.metrics;
    assert!(metrics["peak_memory_gib"] > 0.0);
    metrics["train_loss"]
}

#[test]
fn a_checkpoint_moves_between_the_cpu_and_a_gpu() {
    let Some(gpu) = gpu() else { return };
    let plan = planned("point_cloud", "model: ghbnode, epochs: 2, tolerance: 1e-3", "as_trained");
    let expected = loss_after_moving(&plan, CPU, CPU);
    for (from, to) in [(CPU, gpu.clone()), (gpu, CPU)] {
        let loss = loss_after_moving(&plan, from, to);
        assert!((loss - expected).abs() < 1e-4 * expected, "{loss}, not {expected}");
    }
}
