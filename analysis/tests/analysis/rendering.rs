use itertools::Itertools;
use odesweep_analysis::Table;
use odesweep_sweeps::{BUNDLED, Labels, Status};

use crate::{FIVE_AXES, Outcome, TABLE_14, table};

fn small_table() -> Table {
    let text = "
        name: small
        task: point_cloud
        seeds: 3
        grid: {model: [node, anode]}
        report:
          title: Two models
          columns: [loss, field.width]
          baseline: {model: node}
          rows:
            - {label: NODE, where: {model: node}, published: {loss: [2.5, 0.25]}, no_verdict: From one run.}
            - {label: ANODE, where: {model: anode}}
    ";
    table(text, |labels, seed| match (&*labels["model"], seed) {
        ("node", _) => Ok(vec![("loss", [1.0, 2.0, 3.0][seed])]),
        (_, 2) => Err(Status::Diverged),
        _ => Ok(vec![("loss", 0.5)]),
    })
}

#[test]
fn terminal_shows_mean_spread_and_n_in_each_cell() {
    let expected = "\
Two models

          loss                  Δ loss              paper loss  field.width
───────────────────────────────────────────────────────────────────────────
NODE [1]  2.000 ± 1.000 (3)                         2.5 ± 0.25  20
ANODE     0.500 ± 0.000         -1.000 ± 6.353 (2)              20
          (2 of 3; 1 diverged)

Mean ± sd over seeds (n).
Δ is the difference from \"NODE\", paired by seed, with its 95% interval.
[1] From one run.
";
    assert_eq!(small_table().terminal(), expected);
}

#[test]
fn markdown_keeps_each_row_on_one_line() {
    let markdown = small_table().markdown();
    let row = markdown.lines().find(|line| line.contains("ANODE")).unwrap();
    let cells = row.split('|').map(str::trim).collect_vec();
    assert_eq!(
        cells,
        ["", "ANODE", "0.500 ± 0.000 (2 of 3; 1 diverged)", "-1.000 ± 6.353 (2)", "", "20", ""]
    );
}

#[test]
fn csv_gives_each_number_a_column() {
    let csv = small_table().csv();
    let expected = "\
label,loss_mean,loss_sd,loss_n,loss_shortfall,loss_difference_mean,loss_difference_ci95,loss_difference_n,\
loss_published_mean,loss_published_sd,loss_agrees,field.width,note
NODE,2.0,1.0,3,,,,0,2.5,0.25,,20,From one run.
ANODE,0.5,0.0,2,2 of 3; 1 diverged,-1.0,6.35310236";
    assert!(csv.starts_with(expected) && csv.ends_with(",2,,,,20,\n"), "{csv}");
}

/// Numbers of the sizes that real runs give.
fn typical(_: &Labels, seed: usize) -> Outcome {
    let metrics = [
        ("accuracy", 0.9),
        ("auc", 0.75),
        ("nll", 0.88),
        ("loss", 0.003),
        ("mse", 0.0047),
        ("nfe", 126.0),
        ("nfe_total", 2297.0),
        ("train_nfe_forward", 165.0),
        ("validation.loss", 0.005),
        ("validation.mse", 0.005),
        ("validation.auc", 0.7),
        ("validation.nfe", 38.0),
    ];
    Ok(metrics.map(|(name, value)| (name, value * (1.0 + 0.03 * seed as f64))).to_vec())
}

#[test]
fn shipped_tables_fit_120_columns_in_one_block() {
    // A program's columns are whatever it reports.
    let built_in = BUNDLED.iter().map(|it| it.yaml).filter(|yaml| !yaml.contains("name: command"));
    for text in built_in.chain([FIVE_AXES]) {
        let terminal = table(text, typical).terminal();
        let [_title, grid, _notes] = terminal.split("\n\n").collect_vec()[..] else {
            panic!("{terminal}")
        };
        assert!(grid.lines().all(|line| line.chars().count() <= 120), "{terminal}");
    }
}

#[test]
fn table_too_wide_for_one_block_repeats_its_labels_in_another() {
    let terminal = table(TABLE_14, typical).terminal();
    let [_title, first, second, _notes] = terminal.split("\n\n").collect_vec()[..] else {
        panic!("{terminal}")
    };
    assert!(
        first.lines().chain(second.lines()).all(|line| line.chars().count() <= 120),
        "{terminal}"
    );
    assert!(
        first.contains("paper ≈ 0.7581 ± 0.0401") && second.contains("regularizer.weight"),
        "{terminal}"
    );
    assert_eq!(terminal.matches("Kinetic energy reg.").count(), 2);
}

#[test]
fn label_that_is_too_long_moves_into_a_footnote() {
    let terminal = table(FIVE_AXES, typical).terminal();
    assert_eq!(terminal.matches("random [1]").count(), 12);
    assert!(terminal.contains("[1] random distribution=(euler=0.5 rk4=0.3 dopri5=0.2)"));
}

#[test]
fn number_too_small_or_too_large_for_its_column_gets_an_exponent() {
    let text =
        "{name: t, task: point_cloud, grid: {epochs: [1, 2, 3, 4]}, report: {columns: [loss]}}";
    let loss =
        |labels: &Labels| [3e-9, 0.25, 0.5, 2e30][labels["epochs"].parse::<usize>().unwrap() - 1];
    let terminal = table(text, |labels, _| Ok(vec![("loss", loss(labels))])).terminal();
    for number in ["3.0e-9 (1)", "0.2500 (1)", "2.0e30 (1)"] {
        assert!(terminal.contains(number), "{terminal}");
    }
}

#[test]
fn users_text_stays_text() {
    let text = r#"
        name: t
        task: point_cloud
        report:
          title: "\e[2J<b>title</b>"
          rows: [{label: "=1+1|*x*\n", where: {model: node}, no_verdict: "@sum [a](b)\r_c_"}]
    "#;
    let table = table(text, typical);
    assert!(
        table.terminal().starts_with(r"\u{1b}[2J<b>title</b>") && !table.terminal().contains('\r')
    );
    for escaped in [r"\<b\>title", r"=1+1\|\*x\*", r"\[a\](b)\\r_c\_"] {
        assert!(table.markdown().contains(escaped), "{}", table.markdown());
    }
    assert!(table.latex().contains(r"\textbackslash{}u\{1b\}[2J$<$b$>$title"), "{}", table.latex());
    assert!(table.csv().contains("\n'=1+1") && table.csv().contains(",'@sum"), "{}", table.csv());
}

#[test]
fn sweep_with_no_axis_has_one_row_and_no_labels() {
    let table = table("{name: one, task: point_cloud, seeds: 3}", |_, _| Err(Status::Pending));
    assert_eq!((table.rows.len(), table.headings.len()), (1, 0));
    assert!(table.terminal().contains("\n(0 of 3; 3 pending)"), "{}", table.terminal());
    assert!(table.csv().starts_with("accuracy_mean,"), "{}", table.csv());
}

#[test]
fn long_table_goes_on_over_latex_pages_and_loses_no_row() {
    let text =
        format!("{{name: t, task: point_cloud, grid: {{epochs: [{}]}}}}", (1..=70).join(","));
    let latex = table(&text, typical).latex();
    assert_eq!(
        (latex.matches("\\begin{table}").count(), latex.matches("(1) \\\\").count()),
        (3, 70)
    );
}
