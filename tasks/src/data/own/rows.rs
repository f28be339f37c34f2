//! Puts a file's rows in order: alone for a table, and by id and time for series.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use itertools::Itertools;
use odesweep_frames::{Frame, FrameError};
use odesweep_sweeps::{Aim, Columns};

use super::Encoding;

/// The arrays of a blob, and where their rows came from.
#[derive(Default)]
pub(crate) struct Arranged {
    pub(super) values: Vec<f64>,
    pub(super) targets: Vec<f64>,
    pub(super) times: Vec<f64>,
    pub(crate) starts: Vec<u32>,
    /// For each row of the file, the row here, unless it was left out.
    pub(crate) places: Vec<Option<usize>>,
}

/// Some columns as numbers, each under the name that the file has for it.
struct Cells<'a> {
    frame: &'a Frame,
    columns: Vec<(String, Vec<f64>)>,
}

impl Arranged {
    pub(super) fn for_training(
        frame: &Frame,
        columns: &Columns,
        encoding: &Encoding,
    ) -> Result<Self, FrameError> {
        let mut targets = Cells { frame, columns: Vec::new() };
        for name in encoding.targets.iter().filter(|_| columns.goal != Aim::Forecast) {
            targets.columns.push((name.clone(), numbers(frame, name, &encoding.classes)?));
        }
        Self::new(&Cells::features(frame, encoding)?, &targets, columns, true)
    }

    /// With no targets, a table in the file's order, and a forecast's empty rows kept.
    pub(crate) fn for_prediction(
        frame: &Frame,
        columns: &Columns,
        encoding: &Encoding,
    ) -> Result<Self, FrameError> {
        encoding.check_dates(frame, columns)?;
        let targets = Cells { frame, columns: Vec::new() };
        Self::new(&Cells::features(frame, encoding)?, &targets, columns, false)
    }

    fn new(
        features: &Cells,
        targets: &Cells,
        columns: &Columns,
        trains: bool,
    ) -> Result<Self, FrameError> {
        let frame = features.frame;
        let mut arranged = Self { places: vec![None; frame.height()], ..Self::default() };
        let Some(time) = &columns.time else {
            let mut rows = (0..frame.height()).collect_vec();
            if trains {
                rows.sort_by(|&a, &b| features.compare(a, b).then_with(|| targets.compare(a, b)));
            }
            for cells in [features, targets] {
                cells
                    .columns
                    .iter()
                    .try_for_each(|(name, values)| complete(frame, name, values))?;
            }
            for (place, row) in rows.into_iter().enumerate() {
                arranged.values.extend(features.row(row));
                arranged.targets.extend(targets.row(row));
                arranged.places[row] = Some(place);
            }
            return Ok(arranged);
        };

        let time = &frame.names(time)?[0];
        let keeps_empty_rows = !trains && columns.goal == Aim::Forecast;
        let times =
            frame.times(time)?.into_iter().map(|time| time.unwrap_or(f64::NAN)).collect_vec();
        complete(frame, time, &times)?;
        for mut rows in by_id(frame, columns)?.into_values() {
            rows.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
            let start = arranged.times.len();
            for tied in rows.chunk_by(|&a, &b| times[a] == times[b]) {
                let values = features.merged(tied, "has the same id and time")?;
                if keeps_empty_rows || values.iter().any(|value| !value.is_nan()) {
                    tied.iter().for_each(|&row| arranged.places[row] = Some(arranged.times.len()));
                    arranged.values.extend(values);
                    arranged.times.push(times[tied[0]] - times[rows[0]]);
                }
            }
            if arranged.times.len() > start {
                let own = targets.merged(&rows, "is of the same series")?;
                if let Some(absent) = own.iter().position(|value| value.is_nan()) {
                    return Err(frame.error_at(
                        rows[0],
                        &targets.columns[absent].0,
                        "no row of this series has a value",
                    ));
                }
                arranged.targets.extend(own);
                arranged.starts.push(start as u32);
            }
        }
        arranged.starts.push(arranged.times.len() as u32);
        Ok(arranged)
    }
}

impl<'a> Cells<'a> {
    fn features(frame: &'a Frame, encoding: &Encoding) -> Result<Self, FrameError> {
        let mut columns = Vec::new();
        for feature in &encoding.features {
            let name = frame.names(&feature.name)?.swap_remove(0);
            let values = numbers(frame, &name, &feature.levels)?;
            if feature.levels.is_empty() {
                columns.push((name, values));
                continue;
            }
            for level in 0..feature.levels.len() {
                let is_level =
                    |&own: &f64| if own.is_nan() { own } else { f64::from(own == level as f64) };
                columns.push((name.clone(), values.iter().map(is_level).collect()));
            }
        }
        Ok(Self { frame, columns })
    }

    fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        self.columns.iter().map(move |(_, values)| values[row])
    }

    fn compare(&self, a: usize, b: usize) -> Ordering {
        let mut orders = self.row(a).zip(self.row(b)).map(|(a, b)| a.total_cmp(&b));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// One row from several, which may fill each other's gaps but not disagree.
    fn merged(&self, rows: &[usize], relation: &str) -> Result<Vec<f64>, FrameError> {
        let merge = |(name, values): &(String, Vec<f64>)| {
            let mut given = rows.iter().copied().filter(|&row| !values[row].is_nan());
            let Some(first) = given.next() else { return Ok(f64::NAN) };
            let Some(other) = given.find(|&row| values[row] != values[first]) else {
                return Ok(values[first]);
            };
            let problem =
                format!("row {} {relation}, but another value", self.frame.row_number(first));
            Err(self.frame.error_at(other, name, problem))
        };
        self.columns.iter().map(merge).collect()
    }
}

/// A column's numbers, or else each cell's position among `levels`. A gap is NaN.
fn numbers(frame: &Frame, name: &str, levels: &[String]) -> Result<Vec<f64>, FrameError> {
    if levels.is_empty() {
        let cells = if frame.has_times(name) { frame.times(name) } else { frame.numbers(name) };
        // Adding zero turns -0 into 0, which would otherwise be another digest.
        return Ok(cells?.into_iter().map(|cell| cell.map_or(f64::NAN, |it| it + 0.0)).collect());
    }
    let position = |(row, text): (usize, Option<String>)| {
        let Some(text) = text else { return Ok(f64::NAN) };
        let unknown =
            |_| frame.error_at(row, name, format!("`{text}` is no category of the model's"));
        levels.binary_search(&text).map(|level| level as f64).map_err(unknown)
    };
    frame.texts_like(name, levels)?.into_iter().enumerate().map(position).collect()
}

fn complete(frame: &Frame, name: &str, values: &[f64]) -> Result<(), FrameError> {
    let gap = values.iter().position(|value| value.is_nan());
    gap.map_or(Ok(()), |row| {
        Err(frame.error_at(row, name, "it has no value; fill it in, or drop the row"))
    })
}

/// The rows of each series. With no `id` there is one.
fn by_id(frame: &Frame, columns: &Columns) -> Result<BTreeMap<String, Vec<usize>>, FrameError> {
    let Some(id) = &columns.id else {
        return Ok([(String::new(), (0..frame.height()).collect())].into());
    };
    let (id, mut series) = (&frame.names(id)?[0], BTreeMap::<_, Vec<_>>::new());
    for (row, text) in frame.texts(id)?.into_iter().enumerate() {
        series
            .entry(text.ok_or_else(|| frame.error_at(row, id, "it has no id"))?)
            .or_default()
            .push(row);
    }
    Ok(series)
}
