//! The user's own tables and series, and the models that leave.

use std::process::Command;
use std::{env, fs};

use itertools::Itertools;

use crate::cluster::{SUBMIT, WORKER, start_coordinator};
use crate::project::{Process, Project};

/// `y` and `class` follow from `a`, `b` and `kind`. The scales are far from 1.
fn rows() -> Vec<String> {
    let row = |i: i32| {
        let (a, b, kind) =
            (f64::from(i).sin(), f64::from(3 * i).cos(), ["wet", "dry"][i as usize % 2]);
        let y = 1000.0 + 50.0 * (a - b + f64::from(i % 2));
        format!(
            "{:.3},{:.5},{kind},{y:.2},{}",
            300.0 + 100.0 * a,
            b / 100.0,
            if a > b { "high" } else { "low" }
        )
    };
    ["a,b,kind,y,class".to_owned()].into_iter().chain((0..300).map(row)).collect()
}

fn table(options: &str) -> Project {
    let sweep = format!(
        "name: own\ntask: {{name: table, file: data.csv, {options}}}\ntrain: {{epochs: 30, field.width: 16, learning_rate: 0.02}}"
    );
    let project = Project::with(&sweep);
    fs::write(project.path("data.csv"), rows().join("\n")).unwrap();
    project
}

/// Each row of what the sweep's one model predicts for a file.
fn predict(project: &Project, data: &str) -> Vec<Vec<String>> {
    fs::write(project.path("new.csv"), data).unwrap();
    project.odesweep("weights own --output model.safetensors").exits(0);
    let csv = project.odesweep("predict model.safetensors new.csv").exits(0).stdout;
    csv.lines().map(|line| line.split(',').map(str::to_owned).collect()).collect()
}

#[track_caller]
fn assert_near(text: &str, expected: f64, margin: f64) {
    assert!((text.parse::<f64>().unwrap() - expected).abs() < margin, "{text}, not {expected}");
}

#[test]
fn regression_is_learned_and_predicted_in_the_datas_units() {
    let project = table("goal: regression, inputs: [a, b, kind], target: y");
    project.run("").prints("mse");
    assert!(project.rows("own")[0]["mse"].as_f64().unwrap() < 10.0);
    let predicted = predict(&project, "kind,b,a\nwet,0,350\n\ndry,0.005,300\n");
    assert_eq!([&predicted[0][..], &predicted[2][..1]], [&["row", "y"][..], &["4"]]);
    assert_near(&predicted[1][1], 1025.0, 5.0);
    assert_near(&predicted[2][1], 1025.0, 5.0);
    fs::write(project.path("new.csv"), "kind,b,a\ndamp,0,350").unwrap();
    project
        .odesweep("predict model.safetensors new.csv")
        .exits(2)
        .says("row 2, column `kind`")
        .says("damp");
}

#[test]
fn file_travels_to_a_cluster_and_its_classifier_comes_back() {
    let project = table("goal: classification, inputs: [a, b], target: class");
    let _processes = (start_coordinator(&project, "coordinator"), project.start(WORKER));
    project.odesweep(&format!("{SUBMIT} --wait")).exits(0).prints("accuracy");
    assert!(project.rows("own")[0]["auc"].as_f64().unwrap() > 0.98);
    project
        .odesweep("plan sweep.yaml --set seeds=3 --dir .odesweep")
        .exits(0)
        .prints("done: 1 training and 1 evaluation, which leaves 2");
    let predicted = predict(&project, "a,b\n380,-0.005\n220,0.005");
    assert_eq!(predicted[0], ["row", "class", "probability.high", "probability.low"]);
    assert_eq!([&predicted[1][1], &predicted[2][1]], ["high", "low"]);
}

#[test]
fn density_integrates_to_one_in_the_datas_units() {
    let project = table("goal: density, inputs: a");
    project.run("--set epochs=5").prints("nll");
    let grid = ["a".to_owned()].into_iter().chain((-200..800).map(|a| a.to_string())).join("\n");
    let mass: f64 =
        predict(&project, &grid)[1..].iter().map(|row| row[1].parse::<f64>().unwrap().exp()).sum();
    assert!((mass - 1.0).abs() < 0.01, "{mass}");
}

#[test]
fn same_rows_saved_another_way_are_the_same_data() {
    let project = table("goal: regression, inputs: ['*'], target: y");
    project.run("--set epochs=1");
    let mut lines = rows().iter().map(|row| row.replace(',', ";").replace('.', ",")).collect_vec();
    lines[1..].reverse();
    fs::write(
        project.path("saved.csv"),
        format!("\u{feff}Measurements\r\n\r\n{}\r\n;;;;\r\n", lines.join("\r\n")),
    )
    .unwrap();
    project.run("--set epochs=1 --set task.file=saved.csv").says("0 trainings ran, 1 reused");
    project.run("--set epochs=1 --set task.file=[saved.csv,data.csv] --set seeds=2");
    assert!(
        project.rows("own").iter().all(|row| row["status"] == "succeeded" && row["attempts"] == 1)
    );
}

#[test]
fn test_rows_play_no_part_in_the_scaling() {
    let project = table("goal: regression, inputs: a, target: y");
    let weights = |outlier: usize| {
        // Rows are sorted, so the last input keeps its place however large it is.
        let data = (0..10)
            .map(|a| format!("{a},{}", if a == outlier { 1e6 } else { a as f64 }))
            .join("\n");
        fs::write(project.path("data.csv"), format!("a,y\n{data}")).unwrap();
        project.run("--set epochs=1");
        predict(&project, "a\n3")
    };
    let clean = weights(10);
    assert_eq!(
        (0..10).filter(|&outlier| weights(outlier) == clean).count(),
        2,
        "a fifth of the rows are tested on"
    );
}

#[test]
fn unusable_data_is_refused_with_its_place_before_any_work() {
    let project = table("goal: regression, inputs: [a, b], target: y");
    let refused = |data: &str, options: &str| {
        fs::write(project.path("data.csv"), data).unwrap();
        project.odesweep(format!("run sweep.yaml {options}").trim()).exits(2)
    };
    refused("a,b,y\n1,2,3\n4,,6", "").says("row 3, column `b`");
    refused("a,b,y\n1,2,3\n4,5 kg,6", "").says("row 3, column `b`");
    refused("a,b,y\n1,2,3", "").says("too few");
    let series =
        "--set task={name:\tseries,file:\tdata.csv,goal:\tforecast,id:\ta,time:\tb,target:\ty}";
    refused("a,b,y\n1,2,3\n2,2,3\n1,2,4", series)
        .says("row 4, column `y`")
        .says("row 2 has the same id and time");
    assert!(!project.path(".odesweep").exists());
}

#[test]
fn series_are_classified_whole_whatever_their_lengths() {
    let task = "name: series, file: data.csv, goal: classification, id: id, time: day, inputs: x, target: trend";
    let project = Project::with(&format!(
        "name: own\ntask: {{{task}}}\ntrain: {{epochs: 20, batch_size: 8, learning_rate: 0.02, tolerance: 1e-2}}"
    ));
    let series = |id: i32| {
        let (slope, trend) = [(1, "up"), (-1, "down")][id as usize % 2];
        (0..3 + id % 3).map(move |day| {
            format!("{id},2024-02-{:02},{},{trend}", 1 + 3 * day, id % 5 + slope * day)
        })
    };
    fs::write(
        project.path("data.csv"),
        format!("id,day,x,trend\n{}", (0..60).flat_map(series).join("\n")),
    )
    .unwrap();
    project.run("");
    let predicted = predict(
        &project,
        "id,day,x\nb,2024-03-07,0\na,2024-03-01,2\nb,2024-03-01,2\na,2024-03-04,3\nb,2024-03-04,1\na,2024-03-07,4\na,2024-03-10,5",
    );
    assert_eq!(
        predicted.iter().map(|row| row[..2].join(" ")).collect_vec(),
        ["id trend", "b down", "a up"]
    );
}

/// Runs each block of commands in the page. The text after one must be in what it printed.
#[test]
fn walk_through_runs_as_it_is_written() {
    let project = Project::with("");
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_odesweep"));
    let path = format!("{}:{}", program.parent().unwrap().display(), env::var("PATH").unwrap());
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/walk-through.md"))
        .unwrap();
    let (mut printed, mut checked) = (String::new(), 0);
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => {
                let mut shell = Command::new("sh");
                let ended = Process::start(
                    project.prepare(shell.args(["-ec", commands])).env("PATH", &path),
                )
                .wait()
                .exits(0);
                printed = ended.stdout + &ended.stderr;
            }
            ("text", lines) => {
                // Digits after a point differ between processors, and stand for any.
                for part in lines.lines().flat_map(|line| line.split('…')) {
                    assert!(printed.contains(part.trim()), "no {part:?} in {printed}");
                    checked += 1;
                }
            }
            ("yaml", lines) => {
                assert!(fs::read_to_string(project.path("series.yaml")).unwrap().contains(lines))
            }
            (other, _) => panic!("a block of {other}"),
        }
    }
    assert!(checked > 5);
    let rows = project.rows("series");
    assert_eq!(rows.len(), 3 * 2 * 7);
    assert!(
        rows.iter().all(|row| row["attempts"] == 1 && row["mse"].as_f64().unwrap() < 0.1),
        "{rows:?}"
    );
}
