//! The example's own command, on its own sweep.

use std::process::Command;

use serde_json::Value;

#[test]
fn added_task_is_learned_and_added_regulariser_holds_it_back() {
    let folder = tempfile::TempDir::new().unwrap();
    let odesweep = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_odesweep-extension"));
        let output = command.args(arguments).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    };
    odesweep(&["run", concat!(env!("CARGO_MANIFEST_DIR"), "/spirals.yaml"), "--device=cpu"]);
    let rows: Value =
        serde_json::from_slice(&odesweep(&["export", "spirals", "--format=json"])).unwrap();
    let [plain, held] = [0, 1].map(|row| rows[row]["loss"].as_f64().unwrap());
    assert!(rows[0]["accuracy"].as_f64() > Some(0.9) && held > 2.0 * plain, "{rows}");
}
