//! Any program as a trial.

use std::fs;

use itertools::Itertools;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::cluster::{SUBMIT, WORKER, start_coordinator};
use crate::project::{Project, until};

/// A sweep over a shell script, in which `$PROJECT` is the project's folder.
fn script(text: &str, rest: &str) -> Project {
    let project = Project::with(&format!(
        "name: own\ntask: {{name: command, run: [./trial], files: trial}}\n{rest}"
    ));
    let text = format!("#!/bin/sh\nPROJECT={}\n{text}\n", project.path("").display());
    fs::write(project.path("trial"), text).unwrap();
    fs::set_permissions(project.path("trial"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    project
}

fn only_row(project: &Project) -> Value {
    project.rows("own").into_iter().exactly_one().unwrap()
}

fn statuses(project: &Project) -> Vec<Value> {
    project.rows("own").iter().map(|row| row["status"].clone()).collect()
}

#[test]
fn program_reads_its_settings_and_its_last_metrics_make_the_table() {
    let text = r#"test -z "$(ls "$ODESWEEP_CHECKPOINT_DIR")" && mkdir litter || exit 1
        echo '{"epoch": 1, "loss": 9, "early": 4, "auc": NaN, "note": "text"}' >> "$ODESWEEP_METRICS"
        touch "$ODESWEEP_CHECKPOINT_DIR/weights"
        printf '{"epoch": 2, "loss": 0.5, "saw": %s}' "$(cat "$ODESWEEP_CONFIG")" >> "$ODESWEEP_METRICS""#;
    let project = script(text, "seeds: [7]\ngrid: {status: [3, 4]}");
    project.run("--slots 1").prints("saw.status");
    let row = &project.rows("own")[1];
    let shown = ["status", "setting.status", "loss", "early", "auc", "saw.status", "saw.seed"]
        .map(|name| &row[name]);
    assert_eq!(json!(shown), json!(["succeeded", 4, 0.5, 4.0, null, 4.0, 7.0]));
    project.odesweep("export own --curves").exits(0).prints(",1,loss,9");
    project.odesweep("weights own --where status=3").exits(0).prints(".tar");
}

#[test]
fn arguments_pass_through_no_shell_and_a_program_with_no_metrics_succeeds() {
    let project =
        Project::with("name: own\ntask: {name: command, run: [echo, '$(touch x); *', ' a  b ']}");
    project.run("");
    assert_eq!(only_row(&project)["status"], "succeeded");
    project.odesweep("logs own").exits(0).prints("$(touch x); *  a  b ");
}

#[test]
fn listed_files_count_toward_the_identity() {
    let project = script("true", "");
    project.run("");
    project.run("").says("0 trainings ran");
    fs::write(project.path("trial"), "#!/bin/sh\n").unwrap();
    project.run("").says("1 training ran");
    fs::remove_file(project.path("trial")).unwrap();
    project.odesweep("run sweep.yaml").exits(2).says("trial: No such file");
}

#[test]
fn failure_has_its_reason_and_its_log_is_capped() {
    let fails = |text: &str, reason: &str| {
        let project = script(text, "");
        project.odesweep("run sweep.yaml --device cpu").exits(1).says(reason);
        assert_eq!(only_row(&project)["status"], "failed");
        project.odesweep("logs own").exits(0).stdout
    };
    let logs = fails(
        "seq 1000000; echo 'ValueError: no' >&2; exit 3",
        "exited with status 3: ValueError: no",
    );
    assert!(logs.contains("1000000") && logs.len() < 100_000);
    fails(
        r#"echo '{"loss": 1}' >> "$ODESWEEP_METRICS"; echo "{'loss': 1}" >> "$ODESWEEP_METRICS""#,
        "line 2 of the program's metrics is not a JSON object",
    );
    Project::with("name: own\ntask: {name: command, run: [absent-program]}")
        .odesweep("run sweep.yaml")
        .exits(1)
        .says("cannot start `absent-program`");
}

#[test]
fn time_limit_ends_a_program_and_all_that_it_started() {
    let project = script(r#"cd "$PROJECT"; (trap '' TERM; sleep 1000) & sleep 1000"#, "");
    project.run("--set task.time_limit=0.2");
    assert_eq!(only_row(&project)["status"], "over_budget");
    until(|| project.processes() == 0);
}

/// Counts to `$END`, saving on SIGTERM and then exiting with 0.
const COUNTER: &str = r#"state="$ODESWEEP_CHECKPOINT_DIR/epoch"
    epoch=$(cat "$state" 2>/dev/null || echo 0); from=$epoch
    x=$(sed 's/.*"x":\([0-9]*\).*/\1/' "$ODESWEEP_CONFIG")
    trap 'echo $epoch > "$state"; exit 0' TERM
    cd "$PROJECT"
    until [ -e released ] || [ $epoch -ge ${END:-100000} ]; do
        epoch=$((epoch + 1))
        echo "{\"epoch\": $epoch, \"from\": $from, \"validation_loss\": $x}" >> "$ODESWEEP_METRICS"
        sleep 0.05
    done
    echo "{\"epoch\": $epoch, \"resumed_at\": $from}" >> "$ODESWEEP_METRICS""#;

#[test]
fn stopped_program_is_not_taken_for_finished_and_resumes_on_another_worker_that_allows_commands() {
    let project = script(COUNTER, "train: {x: 1}");
    let _coordinator = start_coordinator(&project, "coordinator");
    let _forbidding = project.start(WORKER);
    project.odesweep(SUBMIT).exits(0);
    project.wait_for_status("waiting for a worker with `--allow-commands`");

    let worker = project.start(&format!("{WORKER} --allow-commands"));
    until(|| project.odesweep("export own --curves").stdout.contains(",3,from"));
    worker.signal(Signal::TERM).exits(0);
    assert_eq!(only_row(&project)["status"], "pending");

    fs::write(project.path("released"), "").unwrap();
    let _second = project.start(&format!("{WORKER} --allow-commands"));
    project.odesweep(&format!("{SUBMIT} --wait")).exits(0);
    let row = only_row(&project);
    assert!(row["resumed_at"].as_f64() >= Some(3.0) && row["validation_loss"] == 1.0, "{row}");
}

#[test]
fn killed_worker_takes_its_program_along() {
    let project = script(COUNTER, "train: {x: 1}");
    let run = project.start("run sweep.yaml --device cpu");
    until(|| project.odesweep("export own --curves").stdout.contains(",1,from"));
    run.signal(Signal::KILL);
    until(|| project.processes() == 0);
}

#[test]
fn weaker_programs_are_stopped_early() {
    let rest = "train: {epochs: 40}\ngrid: {x: [3, 1, 2]}\nstop_early: {min: validation_loss, after: 2, over: x}";
    let project = script(&format!("END=40\n{COUNTER}"), rest);
    project.run("");
    assert_eq!(statuses(&project), ["pruned", "succeeded", "pruned"]);
    assert!(project.rows("own")[1]["resumed_at"].as_f64() >= Some(2.0));
}

#[test]
fn wrapped_program_has_time_to_save_and_gets_its_folder_back() {
    let text = r#"kept="$ODESWEEP_CHECKPOINT_DIR"
        x=$(sed 's/.*"x":\([0-9]*\).*/\1/' "$ODESWEEP_CONFIG")
        if [ -d "$kept/empty" ] && [ "$kept/new" -nt "$kept/old" ]; then exit; fi
        [ ! -e "$PROJECT/started$x" ] && touch "$PROJECT/started$x" || exit 1
        (trap 'sleep 0.5; cd "$kept"; mkdir empty; touch -d yesterday old; touch new; ln -s no link; exit' TERM
         echo "{\"epoch\": 0.5, \"score\": $((3 - x))}" >> "$ODESWEEP_METRICS"; sleep 0.2
         echo "{\"epoch\": 1, \"score\": $x}" >> "$ODESWEEP_METRICS"
         sleep 1000 & wait) &
        wait"#;
    let project = script(text, "grid: {x: [1, 2]}\nstop_early: {min: score, after: 1, over: x}");
    project.run("--slots 2");
    assert_eq!(statuses(&project), ["succeeded", "pruned"]);
}

#[test]
fn runner_up_finishes_when_the_leader_diverges_later() {
    let text = r#"x=$(sed 's/.*"x":\([0-9]*\).*/\1/' "$ODESWEEP_CONFIG")
        if [ -e "$ODESWEEP_CHECKPOINT_DIR/state" ]; then
            [ $x = 1 ] && loss=NaN || loss=$x
            echo "{\"epoch\": 2, \"loss\": $loss}" >> "$ODESWEEP_METRICS"; exit
        fi
        touch "$ODESWEEP_CHECKPOINT_DIR/state"
        [ $x = 4 ] && x=NaN
        echo "{\"epoch\": 1, \"loss\": $x}" >> "$ODESWEEP_METRICS"; sleep 1000"#;
    let rest = "grid: {x: [1, 2, 3, 4]}\nstop_early: {min: loss, after: 1, factor: 4, over: x}";
    let project = script(text, rest);
    project.run("--slots 1");
    assert_eq!(statuses(&project), ["diverged", "succeeded", "pruned", "diverged"]);
}

#[test]
fn overwritten_metrics_count_and_a_process_left_behind_reports_nothing() {
    let text = r#"(sleep 0.3; echo '{"stolen": 1}' >> "$ODESWEEP_METRICS") > /dev/null 2>&1 &
        echo '{"loss": 9}' > "$ODESWEEP_METRICS"; sleep 0.1; echo '{"loss": 7}' > "$ODESWEEP_METRICS"
        if [ -e "$PROJECT/first" ]; then kill $!; sleep 0.5; fi; touch "$PROJECT/first""#;
    let project = script(text, "seeds: 2");
    project.run("--slots 1");
    let rows = project.rows("own");
    assert!(rows.iter().all(|row| row["loss"] == 7.0) && rows[1]["stolen"].is_null(), "{rows:?}");
}

#[test]
fn store_is_not_among_the_files_and_a_list_set_under_train_is_one_value() {
    let project = Project::with("name: own\ntask: {name: command, run: ['true'], files: [.]}");
    project.run("--dir out --set train.layers=[32,16]").says("1 training ran");
    project.run("--dir out --set train.layers=[32,16]").says("0 trainings ran");
}

#[test]
fn brief_programs_each_run_once_although_their_leases_come_in_batches() {
    let project = script(r#"cat "$ODESWEEP_CONFIG" >> "$PROJECT/ran""#, "seeds: 300");
    project.run("--slots 2");
    let ran = fs::read_to_string(project.path("ran")).unwrap();
    assert!(ran.split('}').all_unique() && ran.matches("seed").count() == 300);
    assert!(
        project.rows("own").iter().all(|row| row["status"] == "succeeded" && row["attempts"] == 1)
    );
}
