//! One record for each evaluation.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::{self, Write as _};
use std::io::{self, Write};

use itertools::Itertools;
use polars::prelude::*;
use rayon::prelude::*;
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
    results: &Results,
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

pub(crate) fn parquet(results: &Results) -> PolarsResult<Vec<u8>> {
    encode_parquet(frame(results, verbatim)?)
}

/// In memory, because the encoder reports a failed write as a malformed file.
pub(crate) fn encode_parquet(mut frame: DataFrame) -> PolarsResult<Vec<u8>> {
    let mut bytes = Vec::new();
    ParquetWriter::new(&mut bytes)
        .with_compression(ParquetCompression::Snappy)
        .finish(&mut frame)?;
    Ok(bytes)
}

pub(crate) type Escape = fn(&str) -> Cow<'_, str>;

pub(crate) fn verbatim(text: &str) -> Cow<'_, str> {
    Cow::Borrowed(text)
}

fn frame(results: &Results, escape: Escape) -> PolarsResult<DataFrame> {
    let rows = results.records().collect_vec();
    let ids = rayon::join(
        || displayed("training", rows.iter().map(|row| row.training)),
        || displayed("evaluation", rows.iter().map(|row| row.evaluation)),
    );
    let mut columns = vec![
        ids.0,
        ids.1,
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
    let conditions = IdxCa::from_iter_values("".into(), rows.iter().map(|row| row.submitted));
    for axis in results.sweep().label_names() {
        let labels =
            results.all_labels().map(|labels| labels.get(&axis).map(|label| escape(label)));
        columns.push(as_numbers(text_column(&unique("setting", &axis), labels)).take(&conditions)?);
    }

    let known = results.sweep().metric_names().map(|name| -> &str { name });
    let metrics = known.chain(results.metrics.names()).unique();
    let metrics = metrics.map(|metric| (unique("metric", metric), metric)).collect_vec();
    let order = rows.iter().map(|row| row.index).collect_vec();
    let measured = metrics.par_iter().map(|(name, metric)| {
        let values = results.metrics.get(metric);
        let column =
            Float64Chunked::from_iter_options(name.into(), order.iter().map(|&it| values.at(it)));
        let is_count =
            COUNTS.contains(metric) && column.iter().flatten().all(|it| it.fract() == 0.0);
        column.into_column().cast(&if is_count { DataType::Int64 } else { DataType::Float64 })
    });
    columns.extend(measured.collect::<PolarsResult<Vec<_>>>()?);
    let hardware = rows.iter().map(|row| Some(escape(results.hardware(row.hardware[0]?))));
    columns.push(text_column("hardware", hardware));
    columns.push(text_column("reason", rows.iter().map(|row| row.reason.as_deref().map(escape))));
    DataFrame::new(rows.len(), columns)
}

fn displayed(name: &str, values: impl ExactSizeIterator<Item = impl fmt::Display>) -> Column {
    let (mut column, mut text) =
        (StringChunkedBuilder::new(name.into(), values.len()), String::new());
    for value in values {
        text.clear();
        write!(text, "{value}").expect("memory takes any write");
        column.append_value(&text);
    }
    column.finish().into_column()
}

pub(crate) fn text_column(
    name: &str,
    texts: impl Iterator<Item = Option<impl AsRef<str>>>,
) -> Column {
    StringChunked::from_iter_options(name.into(), texts).into_column()
}

/// An axis whose every label is a number is a column of numbers.
fn as_numbers(texts: Column) -> Column {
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
