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

fn series(options: &str, data: &str) -> Project {
    let task = format!("name: series, file: data.csv, time: t, {options}");
    let project = Project::with(&format!("name: own\ntask: {{{task}}}\ntrain: {{epochs: 1}}"));
    fs::write(project.path("data.csv"), data).unwrap();
    project
}

/// A regression on two inputs that the sweep gives as one pattern.
fn with_field(layers: &str, grid: &str) -> Project {
    let task = "name: table, file: data.csv, goal: regression, inputs: ['x*'], target: y";
    let project = Project::with(&format!(
        "name: own\ntask: {{{task}}}\nnets: {{f: [{layers}]}}\ntrain: {{epochs: 1, field: f}}\ngrid: {{{grid}}}"
    ));
    fs::write(project.path("data.csv"), "x1,x2,y\n1,2,3\n2,1,4\n3,5,6\n4,3,1").unwrap();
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

#[test]
fn series_is_judged_by_its_own_observations_alone() {
    let project = series(
        "goal: regression, id: id, inputs: dose, target: y, test: 0",
        "id,t,dose,y\na,0,none,0\na,1,none,0\nb,0,high,9\nb,1,none,9",
    );
    project.run("");
    let first = |rows: &str| predict(&project, &format!("id,t,dose\n{rows}")).swap_remove(1);
    let expected = first("a,0,none\na,1,none\nb,0,high")[1].parse().unwrap();
    assert_near(&first("a,0,none\na,1,none")[1], expected, 1e-3);
    assert_near(&first("a,0,none\na,1,none\na,50,")[1], expected, 1e-3);
}

#[test]
fn times_of_another_kind_than_the_models_are_refused() {
    let numbers = "t,x\n1,1\n2,3\n3,2";
    let dates = "t,x\n2024-01-01,1\n2024-01-02,3\n2024-01-03,2";
    for (own, other) in [(numbers, dates), (dates, numbers)] {
        let project = series("goal: forecast, target: x", own);
        project.run("");
        assert_eq!(predict(&project, own).len(), 4);
        fs::write(project.path("new.csv"), other).unwrap();
        let refused = project.odesweep("predict model.safetensors new.csv").exits(2);
        refused.says("row 2, column `t`").says("trained on dates");
    }
}

#[test]
fn lone_series_is_tested_on_the_last_fifth_of_its_rows() {
    let rows = (0..100).map(|t| format!("{t},{}", f64::from(t).sin())).collect_vec();
    let project = series("goal: forecast, target: x", &format!("t,x\n{}", rows.join("\n")));
    project.run("");
    let predicted = predict(&project, &format!("t,x\n{}", rows[79..].join("\n")));
    let error = |(t, row): (i32, &Vec<String>)| row[2].parse::<f64>().unwrap() - f64::from(t).sin();
    let squares: f64 = (80..).zip(&predicted[2..]).map(error).map(|error| error * error).sum();
    assert_near(&project.rows("own")[0]["mse"].to_string(), squares / 20.0, 1e-4);
}

#[test]
fn field_without_parameters_can_be_regularised() {
    let project = with_field("tanh", "regularizer: [{name: l1, weight: 1}, {name: l2, weight: 1}]");
    project.run("");
    assert_eq!(project.rows("own").iter().filter(|row| row["status"] == "succeeded").count(), 2);
}

#[test]
fn network_is_checked_at_the_files_width_for_every_model() {
    let project = with_field("{group_norm: 2}, {dense: state}", "model: [sonode, node]");
    project.odesweep("plan sweep.yaml").exits(0);
    fs::write(project.path("data.csv"), "x1,x2,x3,y\n1,2,3,4\n2,1,4,5\n3,5,6,7").unwrap();
    project.odesweep("run sweep.yaml").exits(2).says("groups must divide");
    assert!(!project.path(".odesweep").exists());
}

#[test]
fn network_that_fits_no_width_is_refused_by_plan() {
    let project = with_field("{group_norm: 2}, {dense: 3}, gate, {dense: state}", "model: [node]");
    project.odesweep("plan sweep.yaml").exits(2).says("even number of channels");
}

#[test]
fn convolution_of_a_row_is_exported_with_its_window() {
    let project = with_field("{conv: 5}, {dense: state}", "model: [node]");
    project.run("");
    project.odesweep("weights own --output model.safetensors").exits(0);
    let bytes = fs::read(project.path("model.safetensors")).unwrap();
    assert!(String::from_utf8_lossy(&bytes).contains("[5,2,3,3]"));
}

#[test]
fn date_among_the_inputs_is_a_number() {
    let project = table("goal: regression, inputs: day, target: y, dates: day_first");
    let rows = (1..=12).map(|day| format!("{day}/1/2024,{day}")).join("\n");
    fs::write(project.path("data.csv"), format!("day,y\n{rows}")).unwrap();
    project.run("--set epochs=100");
    assert_near(&predict(&project, "day\n2024-01-06 12:00")[1][1], 6.5, 1.0);
}

#[test]
fn header_in_another_case_is_the_same_data() {
    let project = table("goal: regression, inputs: ['*'], target: y");
    project.run("--set epochs=1");
    fs::write(project.path("data.csv"), format!("a,B,Kind,Y,class\n{}", rows()[1..].join("\n")))
        .unwrap();
    project.run("--set epochs=1").says("0 trainings ran, 1 reused");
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
    // Released from an angle of 1, the pendulum is at 0.6 after one unit of time.
    let last = printed.lines().find_map(|line| line.strip_prefix("4,new,1,")).unwrap();
    assert_near(last.split_once(',').unwrap().0, 0.6, 0.3);
    let rows = project.rows("series");
    assert_eq!(rows.len(), 3 * 2 * 7);
    assert!(
        rows.iter().all(|row| row["attempts"] == 1 && row["mse"].as_f64().unwrap() < 0.1),
        "{rows:?}"
    );
}
