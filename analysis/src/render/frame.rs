//! A table for programs and spreadsheets: each number has its own column and all its digits.

use std::collections::HashSet;

use itertools::Itertools;
use odesweep_sweeps::report::Spread;
use polars::prelude::*;

use crate::export::{Escape, encode_parquet, text_column, verbatim};
use crate::text::inert;
use crate::{AnalysisError, Cell, Estimate, Measurement, Table};

impl Table {
    /// As CSV. Text that a spreadsheet would take for a formula gets an apostrophe in front.
    pub fn csv(&self) -> String {
        let mut bytes = Vec::new();
        CsvWriter::new(&mut bytes).finish(&mut self.frame(inert)).expect("memory takes any write");
        String::from_utf8(bytes).expect("the fields are text")
    }

    /// As Parquet, with the same columns.
    pub fn parquet(&self) -> Result<Vec<u8>, AnalysisError> {
        Ok(encode_parquet(self.frame(verbatim))?)
    }

    fn frame(&self, escape: Escape) -> DataFrame {
        let texts = |name: &str, texts: &mut dyn Iterator<Item = Option<&str>>| {
            text_column(name, texts.map(|text| text.filter(|it| !it.is_empty()).map(escape)))
        };
        let mut columns = Vec::new();
        for (index, heading) in self.headings.iter().enumerate() {
            let name = if heading.is_empty() { "label" } else { heading };
            columns.push(texts(name, &mut self.rows.iter().map(|row| Some(&*row.labels[index]))));
        }
        for (index, column) in self.columns.iter().enumerate() {
            let cells = self.rows.iter().map(|row| &row.cells[index]);
            match column.metric() {
                Some(metric) => {
                    let measurements = cells.filter_map(Cell::measurement).collect_vec();
                    columns.extend(self.metric_columns(metric, &measurements));
                }
                None => columns.push(texts(&column.name, &mut cells.map(Cell::setting))),
            }
        }
        if self.rows.iter().any(|row| row.note.is_some()) {
            columns.push(texts("note", &mut self.rows.iter().map(|row| row.note.as_deref())));
        }
        let mut taken = HashSet::new();
        for column in &mut columns {
            let mut name = escape(column.name()).into_owned();
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            column.rename(name.into());
        }
        DataFrame::new(self.rows.len(), columns)
            .expect("the columns are equally long, and named apart")
    }

    fn metric_columns(&self, metric: &str, all: &[&Measurement]) -> Vec<Column> {
        let name = |suffix: &str| PlSmallStr::from(format!("{metric}_{suffix}"));
        let numbers = |suffix: &str, of: &dyn Fn(&Measurement) -> Option<f64>| {
            Column::new(name(suffix), all.iter().map(|it| of(it)).collect_vec())
        };
        let estimates = |prefix: &str, spread: Spread, of: fn(&Measurement) -> Option<Estimate>| {
            let counts = all.iter().map(|it| of(it).map_or(0, |estimate| estimate.n));
            [
                numbers(&format!("{prefix}mean"), &|it| Some(of(it)?.mean)),
                numbers(&format!("{prefix}{}", spread.as_str()), &|it| of(it)?.spread(spread)),
                Column::new(name(&format!("{prefix}n")), counts.collect_vec()),
            ]
        };
        let mut columns = Vec::from(estimates("", self.spread, |it| it.estimate));
        columns.push(text_column(&name("shortfall"), all.iter().map(|it| it.shortfall.as_ref())));
        if all.iter().any(|it| it.difference.is_some()) {
            columns.extend(estimates("difference_", Spread::Interval, |it| it.difference));
        }
        if all.iter().any(|it| it.published.is_some()) {
            columns.push(numbers("published_mean", &|it| Some(it.published?.mean)));
            columns.push(numbers("published_sd", &|it| it.published?.sd));
            columns.push(Column::new(name("agrees"), all.iter().map(|it| it.agrees).collect_vec()));
        }
        columns
    }
}
