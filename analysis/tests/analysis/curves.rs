//! Epochs before the last, and plots.

use itertools::Itertools;
use odesweep_analysis::Report;
use odesweep_sweeps::{Labels, Status};

use crate::{Outcome, measurement, parse, results, rows};

/// Each training's curve has three epochs, whose metrics are given by its seed and the epoch.
fn report(
    table: &str,
    outcome: impl Fn(&Labels, usize) -> Outcome,
    epoch: impl Fn(usize, usize) -> Vec<(&'static str, f64)>,
) -> Report {
    let sweep = parse(&format!(
        "{{name: t, task: {{name: point_cloud, split: {{validation: 0.2}}}}, seeds: 2,
          train: {{evaluate_every: 1}}, grid: {{model: [node, anode, sonode]}}, report: {{{table}}}}}"
    ));
    let rows = rows(&sweep, outcome);
    let mut results = results(&sweep, &rows);
    for training in results.wanted_curves().unwrap() {
        let seed = rows.iter().find(|row| row.training == training).unwrap().seed as usize;
        for (number, (name, value)) in
            (0..3).flat_map(|it| epoch(seed, it).into_iter().map(move |own| (it, own)))
        {
            results.curve_mut(training).add(number as u32 + 1, name.to_owned(), value);
        }
    }
    results.report().unwrap()
}

fn finished(labels: &Labels, _: usize) -> Outcome {
    let [nfe, accuracy] = match &*labels["model"] {
        "node" => [20.0, 0.8],
        "anode" => [30.0, 0.7],
        _ => [40.0, 0.9],
    };
    Ok(vec![
        ("nfe", nfe),
        ("accuracy", accuracy),
        ("parameters", 5.0),
        ("share.euler", 0.25),
        ("share.rk4", 0.75),
    ])
}

/// Each seed's own best epoch is the first or the last, and so is the test set's. The means' is the second.
fn epoch(seed: usize, epoch: usize) -> Vec<(&'static str, f64)> {
    vec![
        ("validation.loss", [[1.0, 2.0, 9.0], [9.0, 2.0, 1.0]][seed][epoch]),
        ("test.accuracy", [0.1, 0.5, 0.9][epoch]),
        ("nfe_forward", [10.0, 20.0, 90.0][epoch]),
        ("forward_seconds", 1.0),
        ("backward_seconds", 2.0),
    ]
}

#[test]
fn all_numbers_of_a_row_come_from_the_epoch_that_is_best_over_its_seeds() {
    let columns = "columns: [accuracy, train_nfe_forward, train_seconds, parameters]";
    let means = |choice: &str| {
        let table = report(&format!("{columns}, {choice}"), finished, epoch).parts.remove(0).0;
        let means = (0..4)
            .map(|column| measurement(&table, 0, column).estimate.unwrap().mean)
            .collect_vec();
        (means, table.terminal())
    };
    let (chosen, text) = means("epoch: {min: validation.loss}");
    assert_eq!(chosen, [0.5, 15.0, 6.0, 5.0]);
    assert!(text.contains("lowest validation.loss") && !text.contains("test data"), "{text}");
    assert_eq!(means("epoch: 1").0, [0.1, 10.0, 3.0, 5.0]);
    let (chosen, text) = means("epoch: {max: accuracy}, choose_on_test: true");
    assert!(chosen[0] == 0.9 && text.contains("looked at the test data"), "{text}");
}

#[test]
fn epoch_with_no_evaluation_is_not_chosen_and_says_so_when_it_is_named() {
    let sparse = |_, epoch: usize| {
        [("train_loss", epoch as f64), ("test.accuracy", 0.5)][..1 + epoch % 2].to_vec()
    };
    let cell = |epoch: &str| {
        let report = report(&format!("columns: [accuracy], epoch: {epoch}"), finished, sparse);
        measurement(&report.parts[0].0, 0, 0).clone()
    };
    assert_eq!(cell("{min: train_loss}").estimate.unwrap().mean, 0.5);
    assert_eq!(cell("1").shortfall.unwrap(), "0 of 2; 2 not measured in that epoch");
}

#[test]
fn every_plot_names_its_axes_and_rows_and_keeps_text_as_text() {
    let plots = "plots: [{title: '<script>&', y: [accuracy, nfe_forward]}, {x: time, y: accuracy, scale: log},
                         {x: nfe, y: accuracy}, {show: shares}]";
    let report = report(plots, finished, epoch);
    let expected = [
        ["&lt;script&gt;&amp;", "nfe_forward"],
        ["seconds of training", "0.5"],
        ["nfe", "accuracy"],
        ["75%", "rk4"],
    ];
    for (plot, texts) in report.plots().zip_eq(expected) {
        assert!(
            texts.iter().chain(&["sonode"]).all(|text| plot.svg.contains(&format!("\n{text}\n"))),
            "{}",
            plot.svg
        );
    }
    assert!(!report.html().contains("<script") && report.html().matches("<svg").count() == 4);
}

#[test]
fn pareto_front_leaves_out_the_row_that_is_beaten_on_both_axes() {
    let report = report("plots: {x: nfe, y: accuracy}", finished, epoch);
    let svg = &report.plots().exactly_one().ok().unwrap().svg;
    let front = svg.lines().filter(|line| line.contains("opacity=\"0.3\"")).exactly_one().unwrap();
    assert_eq!(front.matches(',').count(), 2);
}

#[test]
fn degenerate_curves_are_drawn_or_left_out() {
    let plots = "plots: [{y: nfe_forward}, {y: nfe_forward, scale: log}, {x: nfe, y: accuracy, scale: log}]";
    assert_eq!(report(plots, |_, _| Err(Status::Diverged), epoch).plots().count(), 0);
    for values in
        [[0.0; 3], [-1.0, f64::MAX, f64::MIN], [1e-320, 1.0, 1e299], [1.0, 1.0 + 1e-15, 1.0]]
    {
        let report = report(plots, finished, |_, epoch| vec![("nfe_forward", values[epoch])]);
        assert!(report.plots().count() == 3 && !report.html().contains("NaN"), "{values:?}");
    }
}
