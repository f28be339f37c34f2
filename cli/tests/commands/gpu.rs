//! Workers with a GPU, when `ODESWEEP_GPU` names one, and machines without.

use odesweep_tasks::Api;

use crate::project::{Project, SMALL};

const MIXED: &str = "\
name: mixed
task: point_cloud
train: {epochs: 2, tolerance: 1e-3, dtype: float32}
grid:
  device: [cuda, cpu]
include:
  - {precision: tf32}
  - {dtype: float64}
";

fn device_option() -> Option<String> {
    Api::under_test().map(|api| format!("--device {}", api.to_string().to_lowercase()))
}

#[test]
fn each_training_goes_to_a_slot_that_can_run_it_and_records_its_hardware() {
    let Some(device) = device_option() else { return };
    let project = Project::with(MIXED);
    project.odesweep(&format!("run sweep.yaml {device}")).exits(0).says("on the CPU");
    let rows = project.rows("mixed");
    let [gpu, cpu, tf32, float64] = [0, 1, 2, 3].map(|index| &rows[index]["hardware"]);
    assert!(gpu.is_string() && gpu != cpu && gpu == tf32 && cpu == float64, "{rows:?}");
    assert_eq!(rows[2]["precision"], "tf32");
    for row in &rows {
        assert!(row["peak_memory_gib"].as_f64().unwrap() > 0.0, "{row}");
        assert!((row["loss"].as_f64().unwrap() - rows[3]["loss"].as_f64().unwrap()).abs() < 1e-2);
    }
}

#[test]
fn doctor_launches_a_kernel_and_measures_a_product() {
    let device = device_option().unwrap_or("--device cpu".into());
    let findings = Project::with(SMALL).odesweep(&format!("doctor {device}")).exits(0).stdout;
    assert!(
        findings.contains("ok      kernel") && findings.contains("ok      product"),
        "{findings}"
    );
}

#[test]
fn cuda_that_is_not_there_is_named_without_a_panic() {
    let project = Project::with(SMALL);
    let run = |arguments| {
        let mut command = project.command(arguments);
        crate::project::Process::start(command.env("CUDA_VISIBLE_DEVICES", "")).wait()
    };
    for arguments in ["run sweep.yaml --device cuda", "worker --access none --device cuda"] {
        let ended = run(arguments).exits(1).says("CUDA cannot be used").says("--device cpu");
        assert!(!ended.stderr.contains("panic"), "{}", ended.stderr);
    }
    run("run sweep.yaml").exits(0).says("on the CPU, since");
}

#[test]
fn settings_that_no_device_can_run_are_refused() {
    for (train, named) in [
        ("{device: cuda, dtype: float64}", "`dtype: float64` needs a CPU"),
        ("{device: cpu, precision: tf32}", "`precision: tf32` needs a GPU"),
    ] {
        let project = Project::with(&format!("name: x\ntask: point_cloud\ntrain: {train}"));
        project.odesweep("plan sweep.yaml").exits(2).says(named);
    }
}
