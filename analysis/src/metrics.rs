//! The metrics of many rows, read from their JSON straight into a column for each.

use std::borrow::Cow;
use std::fmt;

use indexmap::IndexMap;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Record;

#[derive(Debug, Default)]
pub(crate) struct MetricColumns {
    /// NaN where a row has none. A column ends with its last value.
    columns: IndexMap<String, Vec<f64>>,
    /// The last JSON of a training and of an evaluation, with each value's column. Rows repeat a training's.
    last: [(String, Vec<(usize, f64)>); 2],
}

/// One metric of every row.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a>(&'a [f64]);

impl Values<'_> {
    pub(crate) fn of(self, record: &Record) -> Option<f64> {
        self.at(record.index)
    }

    pub(crate) fn at(self, index: u32) -> Option<f64> {
        self.0.get(index as usize).copied().filter(|value| value.is_finite())
    }
}

impl MetricColumns {
    pub(crate) fn add(&mut self, row: usize, jsons: &[String; 2]) -> serde_json::Result<()> {
        for (json, (last, values)) in jsons.iter().zip(&mut self.last) {
            if json != last {
                let reading = Reading { columns: &mut self.columns, values };
                serde_json::Deserializer::from_str(json).deserialize_map(reading)?;
                last.clone_from(json);
            }
            for &(column, value) in &*values {
                self.columns[column].resize(row, f64::NAN);
                self.columns[column].push(value);
            }
        }
        Ok(())
    }

    /// In the order in which they first came.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().map(String::as_str)
    }

    pub(crate) fn get(&self, metric: &str) -> Values<'_> {
        Values(self.columns.get(metric).map_or(&[], Vec::as_slice))
    }
}

struct Reading<'a> {
    columns: &'a mut IndexMap<String, Vec<f64>>,
    /// Of the object before, whose names this one most often repeats.
    values: &'a mut Vec<(usize, f64)>,
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Reading<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("numbers by name")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self { columns, values } = self;
        let before = values.len();
        while let Some((Name(name), value)) = map.next_entry()? {
            let expected = values[..before].get(values.len() - before).map(|&(column, _)| column);
            let is_right = |&it: &usize| columns.get_index(it).is_some_and(|(own, _)| *own == name);
            let column = expected.filter(is_right).or_else(|| columns.get_index_of(&*name));
            let column = column.unwrap_or_else(|| columns.insert_full(name.into(), Vec::new()).0);
            values.push((column, value));
        }
        values.drain(..before);
        Ok(())
    }
}
