//! Mistakes, which end with exit code 2 before any work.

use std::fs;

use crate::project::{Project, SMALL};

#[test]
fn misspelt_name_is_located_and_corrected_before_any_work() {
    let project = Project::with(&SMALL.replace("gnesterov", "gnesterow"));
    for command in ["plan sweep.yaml", "run sweep.yaml", "submit sweep.yaml --access none.json"] {
        let ended = project.odesweep(command).exits(2).says("gnesterov");
        assert!(ended.stderr.starts_with("sweep.yaml:7:17: "), "{ended:#?}");
    }
    assert!(!project.path(".odesweep").exists());
}

#[test]
fn bad_override_is_named_instead_of_a_line() {
    let project = Project::with(SMALL);
    let ended = project.odesweep("plan sweep.yaml --set train.epocs=2").exits(2);
    ended.says("--set train.epocs=2: ").says("epochs");
}

#[test]
fn absent_or_unreadable_file_is_named() {
    let project = Project::with(SMALL);
    project.odesweep("plan other.yaml").exits(2).says("other.yaml");
    project.odesweep("submit sweep.yaml --access none.json").exits(2).says("none.json");
    project.odesweep("status --access sweep.yaml").exits(2).says("not an access file");
    fs::write(project.path("huge.yaml"), "#".repeat(2 << 20)).unwrap();
    project.odesweep("plan huge.yaml").exits(2).says("1 MiB");
}

#[test]
fn unknown_sweep_is_refused_with_the_known_ones() {
    let project = Project::with(SMALL);
    project.odesweep("report small").exits(2).says("holds no sweeps");
    project.run("");
    project.odesweep("export large").exits(2).says("small");
}

#[test]
fn sweep_that_needs_cuda_is_refused_by_a_run_that_would_wait_for_ever() {
    let project = Project::with("name: gpu\ntask: mnist_odenet\ntrain: {device: cuda}");
    project.odesweep("run sweep.yaml --device cpu").exits(2).says("device: cuda");
}

#[test]
fn missing_or_truncated_data_file_is_named_with_where_to_get_it() {
    let project = Project::with("name: digits\ntask: mnist_odenet");
    let run = || project.odesweep("run sweep.yaml --data data").exits(2);
    run().says("data/mnist/").says("-ubyte.gz").says("https://");

    fs::create_dir_all(project.path("data/mnist")).unwrap();
    for name in ["train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1"] {
        let start_of_gzip = [0x1f, 0x8b, 8, 0];
        fs::write(project.path(&format!("data/mnist/{name}-ubyte.gz")), start_of_gzip).unwrap();
    }
    run().says("data/mnist/").says("-ubyte.gz").says("https://");
    assert_eq!(project.odesweep("status").exits(0).stdout, "");
}
