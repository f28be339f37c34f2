use std::fs::{self, File};
use std::io;

use odesweep_analysis::{AnalysisError, ExportFormat};
use odesweep_sweeps::{Row, Status, Sweep};
use polars::prelude::*;
use serde_json::{Value, json};

use crate::{parse, results, rows};

const SWEEP: &str = "
name: t
task: point_cloud
seeds: 2
grid:
  solver: [dopri5, {name: rk4, step: 0.5}]
  epochs: [3]
";

/// The last of the four diverged.
fn sweep_and_rows() -> (Sweep, Vec<Row>) {
    let sweep = parse(SWEEP);
    let mut rows = rows(&sweep, |labels, seed| match (&*labels["solver"], seed) {
        ("rk4 step=0.5", 1) => Err(Status::Diverged),
        _ => Ok(vec![
            ("parameters", 545.0),
            ("epochs", 3.0),
            ("loss", 0.1 + 0.2),
            ("share.euler", 0.5),
        ]),
    });
    rows[3].reason = Some("=cmd(), \"quoted\"".to_owned());
    (sweep, rows)
}

fn export(sweep: &Sweep, rows: Vec<Row>, format: ExportFormat) -> String {
    let mut bytes = Vec::new();
    results(sweep, &rows).export(format, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn csv_has_the_standard_columns_even_with_no_rows() {
    let expected = "training,evaluation,seed,status,attempts,model,solver,tolerance,regularizer,integrator,epochs,\
        parameters,train_loss,train_nfe_forward,train_nfe_backward,train_seconds,metric.epochs,\
        reconstruction_error,peak_memory_gib,\
        nfe,loss,accuracy,nfe_total,seconds,seconds_per_nfe,hardware,reason\n";
    assert_eq!(export(&parse(SWEEP), Vec::new(), ExportFormat::Csv), expected);
    assert_eq!(
        export(&parse(SWEEP), Vec::new(), ExportFormat::Json).parse::<Value>().unwrap(),
        json!([])
    );
}

#[test]
fn csv_keeps_every_digit_and_holds_no_formula() {
    let (sweep, rows) = sweep_and_rows();
    let text = export(&sweep, rows, ExportFormat::Csv);
    let records: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(records[0]["loss"].parse(), Ok(0.1 + 0.2));
    assert_eq!((&*records[0]["parameters"], &*records[3]["loss"]), ("545", ""));
    assert_eq!(records[3]["reason"], "'=cmd(), \"quoted\"");
}

#[test]
fn json_has_numbers_as_numbers_and_text_as_it_was() {
    let (sweep, rows) = sweep_and_rows();
    let id = rows[0].training.to_string();
    let records: Value = export(&sweep, rows, ExportFormat::Json).parse().unwrap();
    let pick = |index: usize, keys: &[&str]| {
        Value::from_iter(keys.iter().map(|key| records[index][key].clone()))
    };
    assert_eq!(
        pick(0, &["training", "seed", "tolerance", "epochs", "share.euler"]),
        json!([id, 0, 1e-7, 3, 0.5])
    );
    let diverged = json!(["diverged", "rk4 step=0.5", null, null, "=cmd(), \"quoted\""]);
    assert_eq!(pick(3, &["status", "solver", "tolerance", "loss", "reason"]), diverged);
}

#[test]
fn export_does_not_depend_on_the_order_in_which_work_finished() {
    let (sweep, rows) = sweep_and_rows();
    let reversed = rows.iter().rev().cloned().collect();
    assert_eq!(
        export(&sweep, reversed, ExportFormat::Csv),
        export(&sweep, rows, ExportFormat::Csv)
    );
}

#[test]
fn closed_pipe_keeps_its_kind_in_every_format() {
    let (sweep, rows) = sweep_and_rows();
    let results = results(&sweep, &rows);
    for format in [ExportFormat::Csv, ExportFormat::Json, ExportFormat::Parquet] {
        let (_, writer) = io::pipe().unwrap();
        let error = results.export(format, writer).unwrap_err();
        assert!(
            matches!(&error, AnalysisError::Export(error) if error.kind() == io::ErrorKind::BrokenPipe),
            "{error:?}"
        );
    }
}

#[test]
fn report_folder_holds_this_revisions_tables_and_its_rows() {
    let (sweep, rows) = sweep_and_rows();
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path().join("reports/t");
    let earlier = parse(&format!("{SWEEP}report: [{{title: One}}, {{title: Two}}]"));
    results(&earlier, &[]).write_report(&folder).unwrap();
    assert!(folder.join("table-2.csv").exists());

    let report = results(&sweep, &rows).write_report(&folder).unwrap();
    assert_eq!(fs::read_to_string(folder.join("report.md")).unwrap(), report.markdown());
    assert_eq!(fs::read_to_string(folder.join("table-1.csv")).unwrap(), report.parts[0].0.csv());
    assert!(!folder.join("table-2.csv").exists());
    let frame =
        ParquetReader::new(File::open(folder.join("results.parquet")).unwrap()).finish().unwrap();
    let tolerances: Vec<_> = frame.column("tolerance").unwrap().f64().unwrap().iter().collect();
    assert_eq!(tolerances, [Some(1e-7), Some(1e-7), None, None]);
}
