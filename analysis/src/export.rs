//! One record for each evaluation.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use indexmap::IndexSet;
use itertools::Itertools;
use odesweep_sweeps::Row;
use polars::prelude::*;
use serde_json::{Map, Value};

use crate::text::inert;
use crate::{AnalysisError, Results};

/// The metrics that count something, and are exported as integers.
const COUNTS: [&str; 2] = ["parameters", "epochs"];

/// A format that rows can be exported in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExportFormat {
    /// With a header. Text that a spreadsheet would take for a formula gets an apostrophe in front.
    Csv,
    /// With a type for each column.
    Parquet,
    /// An array of objects, one to a line.
    Json,
}

pub(crate) fn write(
    results: &Results<'_>,
    format: ExportFormat,
    writer: &mut dyn Write,
) -> Result<(), AnalysisError> {
    match format {
        ExportFormat::Csv => CsvWriter::new(&mut *writer).finish(&mut frame(results, inert)?)?,
        ExportFormat::Parquet => writer.write_all(&parquet(results)?)?,
        ExportFormat::Json => write_json(&frame(results, verbatim)?, writer)?,
    }
    Ok(writer.flush()?)
}

/// Encoded in memory, because the encoder reports a failed write as a malformed file.
pub(crate) fn parquet(results: &Results<'_>) -> PolarsResult<Vec<u8>> {
    let mut bytes = Vec::new();
    ParquetWriter::new(&mut bytes).finish(&mut frame(results, verbatim)?)?;
    Ok(bytes)
}

type Escape = fn(&str) -> Cow<'_, str>;

fn verbatim(text: &str) -> Cow<'_, str> {
    Cow::Borrowed(text)
}

fn frame(results: &Results<'_>, escape: Escape) -> PolarsResult<DataFrame> {
    let rows = results.rows.iter().map(|(_, row)| row).collect_vec();
    let mut columns = vec![
        text_column("training", rows.iter().map(|row| Some(row.training.to_string()))),
        text_column("evaluation", rows.iter().map(|row| Some(row.evaluation.to_string()))),
        Column::new("seed".into(), rows.iter().map(|row| row.seed).collect_vec()),
        text_column("status", rows.iter().map(|row| Some(row.status.as_str()))),
        Column::new("attempts".into(), rows.iter().map(|row| row.attempts).collect_vec()),
    ];
    // `epochs` can be both an axis and a metric, and a program's can have any name.
    let mut taken: HashSet<_> = columns.iter().map(|column| column.name().to_string()).collect();
    taken.extend(["hardware", "reason"].map(str::to_owned));
    let mut unique = |kind: &str, name: &str| {
        let mut name = escape(name).into_owned();
        while !taken.insert(name.clone()) {
            name = format!("{kind}.{name}");
        }
        name
    };
    for axis in results.sweep.label_names() {
        columns.push(label_column(&unique("setting", &axis), &axis, &rows, escape));
    }

    let mut metrics: IndexSet<&str> =
        results.sweep.metric_names().map(|name| -> &str { name }).collect();
    metrics.extend(rows.iter().flat_map(|row| row.metrics.keys()).map(String::as_str));
    for metric in metrics {
        let column = metric_column(&unique("metric", metric), metric, rows.iter().copied());
        let is_whole =
            || column.f64().is_ok_and(|values| values.iter().flatten().all(|it| it.fract() == 0.0));
        let is_count = COUNTS.contains(&metric) && is_whole();
        columns.push(if is_count { column.cast(&DataType::Int64)? } else { column });
    }
    columns
        .push(text_column("hardware", rows.iter().map(|row| row.hardware.as_deref().map(escape))));
    columns.push(text_column("reason", rows.iter().map(|row| row.reason.as_deref().map(escape))));
    DataFrame::new(rows.len(), columns)
}

/// A metric of each row, null where it has none.
pub(crate) fn metric_column<'a>(
    name: &str,
    metric: &str,
    rows: impl Iterator<Item = &'a Row>,
) -> Column {
    let values = rows.map(|row| row.metrics.get(metric).copied().filter(|value| value.is_finite()));
    Float64Chunked::from_iter_options(name.into(), values).into_column()
}

fn text_column(name: &str, texts: impl Iterator<Item = Option<impl AsRef<str>>>) -> Column {
    StringChunked::from_iter_options(name.into(), texts).into_column()
}

/// An axis whose every label is a number is a column of numbers.
fn label_column(name: &str, axis: &str, rows: &[&Row], escape: Escape) -> Column {
    let texts =
        text_column(name, rows.iter().map(|row| row.labels.get(axis).map(|label| escape(label))));
    if texts.null_count() == texts.len() {
        return texts;
    }
    [DataType::Int64, DataType::Float64]
        .iter()
        .find_map(|numbers| texts.strict_cast(numbers).ok())
        .unwrap_or(texts)
}

fn write_json(frame: &DataFrame, writer: &mut dyn Write) -> Result<(), AnalysisError> {
    let json = |value: AnyValue<'_>| match value {
        AnyValue::Float64(number) => Value::from(number),
        other => other.get_str().map_or_else(|| Value::from(other.extract::<i64>()), Value::from),
    };
    writer.write_all(b"[")?;
    for index in 0..frame.height() {
        let members = frame
            .columns()
            .iter()
            .map(|column| Ok((column.name().to_string(), json(column.get(index)?))));
        writer.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut *writer, &members.collect::<PolarsResult<Map<_, _>>>()?)
            .map_err(io::Error::from)?;
    }
    Ok(writer.write_all(b"\n]\n")?)
}
