use odesweep_analysis::Table;
use odesweep_sweeps::{Labels, Status};

use crate::{Outcome, measurement, table};

const TUNED: &str = "
name: tuned
task: {name: point_cloud, split: {validation: 0.2}}
seeds: 2
grid: {learning_rate: [1, 2, 3, 4]}
evaluate: {integrator: [as_trained, euler]}
report:
  tune:
    over: [learning_rate]
    at: {integrator: as_trained}
    by:
      - {min: validation.loss, within: 10%}
      - {max: validation.accuracy, within: 0.02}
      - {min: validation.nfe}
  columns: [loss, learning_rate]
";

/// Rate 1 has the best loss, but 3 is close on loss and accuracy and cheaper. 2 and 4 are cheaper
/// still, and each misses one margin. Under Euler and on the test set, 4 would win.
fn outcome(labels: &Labels, _seed: usize) -> Outcome {
    let rate: usize = labels["learning_rate"].parse().unwrap();
    let [loss, accuracy, nfe] = match &*labels["integrator"] {
        "as_trained" => {
            [[1.0, 0.90, 50.0], [1.05, 0.87, 20.0], [1.09, 0.89, 30.0], [1.2, 0.99, 10.0]][rate - 1]
        }
        _ => [1.0 / rate as f64, 0.9, 10.0],
    };
    Ok(vec![
        ("validation.loss", loss),
        ("validation.accuracy", accuracy),
        ("validation.nfe", nfe),
        ("loss", 10.0 - rate as f64),
    ])
}

fn chosen_rates(table: &Table) -> Vec<Option<&str>> {
    table.rows.iter().map(|row| row.cells[1].setting()).collect()
}

#[test]
fn criteria_narrow_in_turn_and_every_row_shares_the_choice() {
    let table = table(TUNED, outcome);
    assert_eq!(chosen_rates(&table), [Some("3"), Some("3")]);
    assert_eq!(measurement(&table, 1, 0).estimate.unwrap().mean, 7.0);
    assert!(!table.terminal().contains("test data") && !table.terminal().contains("may change"));
}

#[test]
fn candidate_short_of_seeds_cannot_win() {
    let with_one_seed = |status| {
        table(TUNED, |labels, seed| {
            if labels["learning_rate"] == "3" && seed == 1 {
                Err(status)
            } else {
                outcome(labels, seed)
            }
        })
    };
    assert_eq!(chosen_rates(&with_one_seed(Status::Diverged)), [Some("1"), Some("1")]);
    for status in [Status::Running, Status::Cancelled] {
        assert!(with_one_seed(status).terminal().contains("the choice may change"));
    }
}

#[test]
fn row_with_no_complete_candidate_says_what_they_lack() {
    let table = table(
        TUNED,
        |labels, seed| if seed == 0 { outcome(labels, seed) } else { Err(Status::Pending) },
    );
    assert_eq!(chosen_rates(&table), [None, None]);
    assert_eq!(measurement(&table, 0, 0).shortfall.as_deref(), Some("untuned; 4 pending"));
}

#[test]
fn choice_on_test_data_is_labelled() {
    let table = table(
        &TUNED
            .replace("min: validation.nfe", "min: loss")
            .replace("report:", "report:\n  choose_on_test: true"),
        outcome,
    );
    assert!(table.markdown().contains("looked at the test data"));
}
