use std::collections::HashSet;

use odesweep_sweeps::report::{Column, Goal, Margin, Published};

use crate::{FIVE_AXES, TABLE_14, assert_refused, cloud, parse};

#[test]
fn default_table_has_a_row_for_each_condition_under_the_axes_that_vary() {
    let layout = parse(FIVE_AXES).layouts().remove(0);
    assert_eq!(layout.headings, ["model", "solver", "tolerance", "regularizer", "integrator"]);
    assert_eq!(layout.rows.iter().map(|row| &row.labels).collect::<HashSet<_>>().len(), 48);

    let layout = parse(&cloud("grid: {epochs: [5], model: [ghbnode], model.xi: [1, 2]}"))
        .layouts()
        .remove(0);
    assert_eq!(layout.headings, ["model"]);
    assert_eq!(layout.rows[1].labels, ["ghbnode xi=2"]);
}

#[test]
fn tuned_row_is_judged_on_the_same_training_at_the_named_evaluation() {
    let sweep = parse(TABLE_14);
    let conditions: Vec<_> = sweep.conditions().collect();
    let layout = sweep.layouts().remove(0);
    let counts: Vec<_> = layout.rows.iter().map(|row| row.candidates.len()).collect();
    assert_eq!(counts, [3, 9, 9, 9, 9, 3, 9, 9, 9, 9, 3, 3, 9, 9]);

    let euler = &layout.rows[7];
    for candidate in &euler.candidates {
        let (shown, judged) = (&conditions[candidate.condition], &conditions[candidate.judged_at]);
        assert_eq!(
            (&*shown["integrator"], &*judged["integrator"]),
            ("euler step=0.1", "as_trained")
        );
        assert_eq!(
            (&shown["regularizer"], &shown["learning_rate"]),
            (&judged["regularizer"], &judged["learning_rate"])
        );
        assert_eq!(candidate.settings["learning_rate"], shown["learning_rate"]);
    }
    assert_eq!(euler.published["nfe"], Published { mean: 10.0, sd: Some(0.0) });
    assert_eq!(layout.baseline, Some(0));
    assert_eq!(layout.columns[4], Column::of_setting("regularizer.weight"));
    let criteria: Vec<_> = layout
        .tuning
        .unwrap()
        .by
        .iter()
        .map(|criterion| (criterion.goal, criterion.within))
        .collect();
    assert_eq!(
        criteria[..2],
        [(Goal::Min, Margin::Relative(0.1)), (Goal::Max, Margin::Absolute(0.02))]
    );
}

#[test]
fn tuning_without_rows_folds_the_tuned_axis_into_a_column() {
    let text = "grid: {model: [node, anode], learning_rate: [1, 2, 3]}\nreport: {tune: {over: learning_rate, by: {min: loss}}, choose_on_test: true}";
    let layout = parse(&cloud(text)).layouts().remove(0);
    assert_eq!(layout.rows.iter().map(|row| row.candidates.len()).collect::<Vec<_>>(), [3, 3]);
    assert_eq!(layout.columns.last(), Some(&Column::of_setting("learning_rate")));
    assert!(layout.uses_test_data);
}

#[test]
fn report_that_could_not_be_filled_in_is_refused_before_any_training() {
    for (table, culprit, message) in [
        ("columns: [acuracy]", "acuracy", "did you mean `accuracy`?"),
        ("columns: [auc]", "auc", "unknown metric `auc`"),
        ("columns: [nfe, nfe]", "nfe", "given twice"),
        ("columns: [validation.loss]", "validation", "needs a validation split"),
        ("spread: range", "range", "unknown spread"),
        ("epoch: best", "best", "unknown epoch"),
        ("epoch: 1", "1", "set `evaluate_every`"),
        ("epoch: {max: accuracy}", "{max", "add `choose_on_test: true`"),
        ("plot: {}", "plot", "unknown key `plot`"),
        ("plots: {x: epoch}", "{x", "either `y`"),
        ("plots: {y: accuracy}", "accuracy", "set `evaluate_every`"),
        ("plots: {y: nfe_foward}", "nfe_foward", "did you mean `nfe_forward`?"),
        ("plots: {show: shares, where: {model: sonode}}", "{model", "matches nothing"),
        ("where: {model: sonode}", "{model", "matches nothing"),
        ("baseline: {model: node}", "{model", "matches 2 rows"),
        ("baseline: {model: sonode}", "{model", "matches nothing"),
        ("rows: [{label: A}]", "{label", "a row needs `where`"),
        ("rows: [{label: A, where: {model: sonode}}]", "{model", "matches nothing"),
        ("rows: [{label: A, where: {model: node}}]", "{model", "differ in `epochs`"),
        (
            "rows: [{label: A, where: {model: node, epochs: 1}, published: {seconds: 1}}]",
            "seconds",
            "unknown column",
        ),
        ("tune: {over: epochs, by: {min: validation.loss}}", "{over", "needs a validation split"),
        ("tune: {over: epochs, by: {min: loss, within: 5%}}", "5%", "would do nothing"),
        ("tune: {over: epochs, by: {min: loss, max: nfe}}", "{min", "either `min` or `max`"),
        (
            "tune: {over: epochs, at: {integrator: rk4}, by: {min: train_loss}}",
            "{integrator",
            "matches no evaluation",
        ),
    ] {
        assert_refused(
            &cloud(&format!(
                "grid: {{model: [node, anode], epochs: [1, 2]}}\nreport:\n  - {table}"
            )),
            culprit,
            message,
        );
    }
}
