use itertools::Itertools;

use crate::text::inert;
use crate::{Cell, Estimate, Measurement, Table};

/// A column's name and its field in each row.
type Fields = (String, Vec<String>);

impl Table {
    /// As CSV for programs and spreadsheets: each number has its own column and all its digits.
    pub fn csv(&self) -> String {
        let mut columns: Vec<Fields> = Vec::new();
        for (index, heading) in self.headings.iter().enumerate() {
            let name = if heading.is_empty() { "label" } else { heading };
            columns.push((
                name.to_owned(),
                self.rows.iter().map(|row| row.labels[index].clone()).collect(),
            ));
        }
        for (index, column) in self.columns.iter().enumerate() {
            let cells = self.rows.iter().map(|row| &row.cells[index]);
            match column.metric() {
                Some(metric) => columns.extend(
                    self.metric_fields(metric, &cells.filter_map(Cell::measurement).collect_vec()),
                ),
                None => columns.push((
                    column.name().to_owned(),
                    cells.map(|cell| field(cell.setting())).collect(),
                )),
            }
        }
        if self.rows.iter().any(|row| row.note.is_some()) {
            columns.push((
                "note".to_owned(),
                self.rows.iter().map(|row| field(row.note.as_ref())).collect(),
            ));
        }

        let header = columns.iter().map(|(name, _)| name).collect_vec();
        let records = (0..self.rows.len())
            .map(|row| columns.iter().map(|(_, fields)| &fields[row]).collect_vec());
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in [header].into_iter().chain(records) {
            writer
                .write_record(record.into_iter().map(|text| inert(text).into_owned()))
                .expect("records are equally long");
        }
        String::from_utf8(writer.into_inner().expect("memory takes any write"))
            .expect("the fields are text")
    }

    fn metric_fields(&self, metric: &str, measurements: &[&Measurement]) -> Vec<Fields> {
        let column = |suffix: &str, of: &dyn Fn(&Measurement) -> String| {
            (
                format!("{metric}_{suffix}"),
                measurements.iter().map(|measurement| of(measurement)).collect(),
            )
        };
        let estimate = |prefix: &str, of: fn(&Measurement) -> Option<Estimate>| {
            [
                column(&format!("{prefix}mean"), &|m| field(of(m).map(|estimate| estimate.mean))),
                column(&format!("{prefix}{}", self.spread.as_str()), &|m| {
                    field(of(m).and_then(|estimate| estimate.spread))
                }),
                column(&format!("{prefix}n"), &|m| {
                    of(m).map_or(0, |estimate| estimate.n).to_string()
                }),
            ]
        };
        let mut columns = Vec::from(estimate("", |m| m.estimate));
        columns.push(column("shortfall", &|m| field(m.shortfall.as_ref())));
        if measurements.iter().any(|m| m.difference.is_some()) {
            columns.extend(estimate("difference_", |m| m.difference));
        }
        if measurements.iter().any(|m| m.published.is_some()) {
            columns.push(column("published_mean", &|m| {
                field(m.published.map(|published| published.mean))
            }));
            columns.push(column("published_sd", &|m| {
                field(m.published.and_then(|published| published.sd))
            }));
        }
        columns
    }
}

fn field(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
