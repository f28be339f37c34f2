//! NumPy's archives. An array's first axis is the rows, and its other axes are the columns.

use std::collections::BTreeMap;
use std::io;

use itertools::Itertools;
use npyz::{DType, Deserialize, NpyFile, Order, TimeUnits, TypeChar, TypeStr};

use crate::column::{Column, Table, check_size};
use crate::error::{Fault, Problem, shown};
use crate::header::Header;

/// Each column costs a name, whether it is wanted or not.
const MAX_WIDTH: u64 = 1_000_000;

pub(crate) fn read(bytes: Vec<u8>, wanted: &[&str]) -> Result<Table, Fault> {
    let members = crate::zip_members(&bytes).map_err(|cause| match cause.kind() {
        io::ErrorKind::FileTooLarge => Problem::TooLarge("the archive inflates to"),
        _ => damaged(cause),
    })?;
    drop(bytes);
    // By their first column. An array that cannot be read matters only if it is wanted.
    let (mut header, mut arrays) = (Header::default(), BTreeMap::new());
    for (path, bytes) in &members {
        let Some(name) = path.strip_suffix(".npy") else { continue };
        let (first, array) = (header.names.len(), Array::open(bytes));
        match &array {
            Ok(array) if array.file.shape().len() > 1 => header.push_matrix(name, array.width),
            _ => header.push(name),
        }
        arrays.insert(first, (name, array));
    }
    let selected = header.select(wanted)?;
    let (mut columns, mut height) = (BTreeMap::new(), None);
    for (first, (name, array)) in arrays {
        let end = first + array.as_ref().map_or(1, |array| array.width);
        let own = &selected
            [selected.partition_point(|&c| c < first)..selected.partition_point(|&c| c < end)];
        if own.is_empty() {
            continue;
        }
        let locate = |problem: Problem| problem.at(None, Some(name));
        let array = array.map_err(locate)?;
        let (other, expected) = *height.get_or_insert((name, array.rows));
        if array.rows != expected {
            return Err(locate(Problem::Length {
                rows: array.rows,
                other: shown(other),
                expected,
            }));
        }
        check_size(array.rows, selected.len())?;
        let decoded = array.decode(&own.iter().map(|column| column - first).collect_vec());
        columns.extend(own.iter().copied().zip(decoded.map_err(locate)?));
    }
    Ok(Table { header, columns, height: height.map_or(0, |(_, rows)| rows), lines: Vec::new() })
}

fn damaged(cause: impl ToString) -> Problem {
    Problem::damaged("NPZ", cause)
}

struct Array<'a> {
    file: NpyFile<&'a [u8]>,
    dtype: TypeStr,
    rows: usize,
    width: usize,
}

impl<'a> Array<'a> {
    fn open(bytes: &'a [u8]) -> Result<Self, Problem> {
        let file = NpyFile::new(bytes).map_err(damaged)?;
        let refuse = |what: &str| Err(Problem::Unsupported(what.to_owned()));
        if file.uses_pickled_array() {
            return refuse(
                "pickled Python objects, which are not read; save it with `.astype(str)` or `.astype(float)`",
            );
        }
        let DType::Plain(dtype) = file.dtype() else {
            return refuse("records; save each field as an array of its own");
        };
        let Some((&rows, axes)) = file.shape().split_first() else {
            return refuse("a single value, not one for each row");
        };
        let width = axes.iter().fold(1_u64, |width, &axis| width.saturating_mul(axis));
        if !(1..=MAX_WIDTH).contains(&width) {
            return refuse(&format!("{width} values in a row, where 1 to {MAX_WIDTH} can be read"));
        }
        if rows.saturating_mul(width).saturating_mul(dtype.size_field().max(1)) > bytes.len() as u64
        {
            return Err(damaged("the array is shorter than its shape"));
        }
        Ok(Self { file, dtype, rows: rows as usize, width: width as usize })
    }

    /// Columns are numbered as `reshape(rows, -1)` numbers them, whatever the order in memory.
    fn decode(&self, columns: &[usize]) -> Result<Vec<Column>, Problem> {
        fn floats<T: Into<f64>>(values: Vec<T>) -> Column {
            Column::of_floats(values.into_iter().map(Some))
        }
        fn integers<T: Into<i128> + Copy>(values: Vec<T>) -> Column {
            Column::of_integers(values.iter().copied().map(Some))
        }
        match (
            self.dtype.type_char(),
            self.dtype.size_field(),
            self.dtype.time_units().and_then(seconds),
        ) {
            (TypeChar::Float, 4, _) => self.gather(columns, floats::<f32>),
            (TypeChar::Float, 8, _) => self.gather(columns, floats::<f64>),
            (TypeChar::Int, 1, _) => self.gather(columns, floats::<i8>),
            (TypeChar::Int, 2, _) => self.gather(columns, floats::<i16>),
            (TypeChar::Int, 4, _) => self.gather(columns, floats::<i32>),
            (TypeChar::Int, 8, _) => self.gather(columns, integers::<i64>),
            (TypeChar::Uint, 1, _) => self.gather(columns, floats::<u8>),
            (TypeChar::Uint, 2, _) => self.gather(columns, floats::<u16>),
            (TypeChar::Uint, 4, _) => self.gather(columns, floats::<u32>),
            (TypeChar::Uint, 8, _) => self.gather(columns, integers::<u64>),
            (TypeChar::Bool, ..) => {
                self.gather(columns, |v| Column::of_booleans(v.into_iter().map(Some)))
            }
            (TypeChar::UnicodeStr | TypeChar::ByteStr, ..) => self
                .gather(columns, |v: Vec<String>| {
                    Column::Written(v.into_iter().map(Some).collect())
                }),
            (TypeChar::DateTime, _, Some(convert)) => {
                self.gather(columns, |ticks| convert(ticks).dated())
            }
            (TypeChar::TimeDelta, _, Some(convert)) => self.gather(columns, convert),
            _ => Err(Problem::Unsupported(format!(
                "values of type `{}`; save it with `.astype(float)`",
                self.dtype
            ))),
        }
    }

    fn gather<T: Deserialize + Clone>(
        &self,
        columns: &[usize],
        convert: impl Fn(Vec<T>) -> Column,
    ) -> Result<Vec<Column>, Problem> {
        let values: Vec<T> = self.file.clone().into_vec().map_err(damaged)?;
        let column = |&column: &usize| {
            let (start, step) = match self.file.order() {
                Order::C => (column, self.width),
                Order::Fortran => {
                    let axes = self.file.shape()[1..].iter().rev().map(|&axis| axis as usize);
                    let (_, flipped) = axes.fold((column, 0), |(rest, flipped), axis| {
                        (rest / axis, flipped * axis + rest % axis)
                    });
                    (flipped * self.rows, 1)
                }
            };
            convert((0..self.rows).map(|row| values[start + row * step].clone()).collect())
        };
        Ok(columns.iter().map(column).collect())
    }
}

/// What turns ticks of this unit into seconds. Units finer than nanoseconds are not read.
fn seconds(unit: TimeUnits) -> Option<impl Fn(Vec<i64>) -> Column> {
    let (times, per_second) = match unit {
        TimeUnits::Year => (12, 1),
        TimeUnits::Month | TimeUnits::Second => (1, 1),
        TimeUnits::Week => (604_800, 1),
        TimeUnits::Day => (86_400, 1),
        TimeUnits::Hour => (3600, 1),
        TimeUnits::Minute => (60, 1),
        TimeUnits::Millisecond => (1, 1_000),
        TimeUnits::Microsecond => (1, 1_000_000),
        TimeUnits::Nanosecond => (1, 1_000_000_000),
        _ => return None,
    };
    let scale = move |ticks: i64| {
        // The least integer is NaT.
        let count = ticks.checked_mul(times).filter(|_| ticks != i64::MIN)?;
        if matches!(unit, TimeUnits::Year | TimeUnits::Month) { months(count) } else { Some(count) }
    };
    Some(move |ticks: Vec<i64>| Column::of_ticks(ticks.into_iter().map(scale), per_second))
}

/// The seconds in this many calendar months from 1970.
fn months(count: i64) -> Option<i64> {
    let year = (1970 + count.div_euclid(12)).try_into().ok()?;
    crate::dates::midnight(year, count.rem_euclid(12) as u32 + 1, 1)
}
