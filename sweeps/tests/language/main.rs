//! The sweep language, as a user meets it: text in, trainings or a located error out.

mod expansion;
mod files;
mod identity;
mod integrators;
mod joint_axes;
mod nets;
mod overrides;
mod own_work;
mod refusals;
mod reports;
mod selectors;
mod stop_early;

use odesweep_sweeps::{Location, PlannedTraining, Registry, Settings, Sweep, SweepError};

const FIVE_AXES: &str = include_str!("fixtures/five-axes.yaml");
const TABLE_14: &str = include_str!("fixtures/table14.yaml");

fn parse_with(text: &str, overrides: &[&str]) -> Result<Sweep, SweepError> {
    let overrides: Vec<_> = overrides.iter().map(ToString::to_string).collect();
    Sweep::parse(text, &overrides, &Registry::builtin())
}

#[track_caller]
fn parse(text: &str) -> Sweep {
    parse_with(text, &[]).unwrap()
}

/// A sweep on the point cloud, whose `body` starts on line 3.
fn cloud(body: &str) -> String {
    format!("name: test\ntask: point_cloud\n{body}")
}

#[track_caller]
fn trainings(text: &str) -> Vec<PlannedTraining> {
    parse(text).trainings().collect()
}

#[track_caller]
fn only_settings(text: &str) -> Settings {
    let [only] = trainings(text).try_into().unwrap();
    only.training.settings
}

/// Each training's label on one axis, with a dash where it has none.
fn labels(sweep: &Sweep, axis: &str) -> Vec<String> {
    sweep
        .trainings()
        .map(|planned| planned.labels.get(axis).cloned().unwrap_or("-".to_owned()))
        .collect()
}

/// Asserts that `text` is refused at the last occurrence of `culprit`, with a message that has `message` in it.
#[track_caller]
fn assert_refused(text: &str, culprit: &str, message: &str) {
    let error = parse_with(text, &[]).unwrap_err();
    assert!(error.to_string().contains(message), "`{message}` is not in: {error}");
    let before = &text[..text.rfind(culprit).unwrap()];
    let line = before.split('\n').count();
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    assert_eq!(error.location, Location::File { line, column }, "{error}");
}
