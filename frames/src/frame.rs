//! The wanted columns of a file, as numbers, labels or times.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use polars::prelude::StringChunked;

use crate::column::{Column, Table, cells};
use crate::error::{Fault, FrameError, Problem, shown};
use crate::{Conventions, MAX_BYTES, dates, delimited, npz, numbers, parquet, times};

/// The wanted columns of a data file. Every vector that it gives has [`height`](Self::height) rows.
#[derive(Debug)]
pub struct Frame {
    path: PathBuf,
    table: Table,
    conventions: Conventions,
}

impl Frame {
    /// Reads Parquet (`.parquet`, `.pq`), NPZ (`.npz`) or, under any other name, delimited text.
    ///
    /// `wanted` are the names that the sweep gives. One may end in `*`, which matches any ending.
    /// Each must match a column.
    pub fn read(
        path: &Path,
        wanted: &[&str],
        mut conventions: Conventions,
    ) -> Result<Self, FrameError> {
        let table = read_table(path, wanted).map_err(|fault| fault.of(path))?;
        if conventions.decimal.is_none() {
            conventions.decimal = numbers::decide(&table).map_err(|fault| fault.of(path))?;
        }
        Ok(Self { path: path.to_owned(), table, conventions })
    }

    /// The number of rows of data, with blank ones left out. It is at least 1.
    pub fn height(&self) -> usize {
        self.table.height
    }

    /// The file's names that one wanted name stands for. A plain name has one. Those of a pattern
    /// or of an NPZ matrix (`x.0`, `x.1`, ...) are sorted naturally: `x2` before `x10`.
    pub fn names(&self, wanted: &str) -> Result<Vec<String>, FrameError> {
        let columns = self.table.header.find(wanted).map_err(|problem| self.whole(problem))?;
        Ok(columns.into_iter().map(|column| self.table.header.names[column].clone()).collect())
    }

    /// A column as finite numbers. `None` is a missing value, and true and false are 1 and 0.
    pub fn numbers(&self, name: &str) -> Result<Vec<Option<f64>>, FrameError> {
        match self.column(name)? {
            (column, Column::Written(values)) => self.each(column, cells(values, false), |cell| {
                numbers::number(cell, self.conventions.decimal)
            }),
            (column, Column::Typed(values) | Column::Dates(values)) => {
                self.each(column, present(values), |value| {
                    if value.is_finite() {
                        Ok(value)
                    } else {
                        Err(Problem::Infinite(shown(&value.to_string())))
                    }
                })
            }
        }
    }

    /// A column as ids or class labels, trimmed. `1.0` and `1` are both `1`, and booleans are
    /// `true` and `false`, in every format. Long integers keep every digit, and `007` stays `007`.
    pub fn texts(&self, name: &str) -> Result<Vec<Option<String>>, FrameError> {
        self.labels(name, self.is_text(name))
    }

    /// As [`texts`](Self::texts), but the `known` labels decide whether `none` or `-` is one.
    pub fn texts_like(
        &self,
        name: &str,
        known: &[String],
    ) -> Result<Vec<Option<String>>, FrameError> {
        self.labels(name, are_words(known.iter().map(String::as_str)))
    }

    fn labels(&self, name: &str, is_category: bool) -> Result<Vec<Option<String>>, FrameError> {
        match self.column(name)? {
            (column, Column::Written(values)) => {
                let cells = cells(values, is_category);
                self.each(column, cells, |cell| numbers::label(cell, self.conventions.decimal))
            }
            (_, Column::Typed(values)) => {
                Ok(present(values).map(|value| value.map(numbers::spell)).collect())
            }
            (_, Column::Dates(values)) => {
                let with_time = present(values).flatten().any(|seconds| seconds % 86_400.0 != 0.0);
                Ok(present(values).map(|value| Some(dates::spell(value?, with_time))).collect())
            }
        }
    }

    /// Whether the column is a category: some value is present, and none is a number or a boolean.
    /// A mixed column is not text, so that [`numbers`](Self::numbers) names the stray cell.
    pub fn is_text(&self, name: &str) -> bool {
        self.written(name).is_some_and(|values| are_words(cells(values, false).flatten()))
    }

    /// Whether the column holds dates, as opposed to numbers, times of day or durations.
    pub fn has_dates(&self, name: &str) -> bool {
        match self.column(name) {
            Ok((_, Column::Written(values))) => cells(values, false).flatten().any(times::is_date),
            column => matches!(column, Ok((_, Column::Dates(_)))),
        }
    }

    /// Whether the column is for [`times`](Self::times) to read: it has dates, or nothing but
    /// written times of day and durations.
    pub fn has_times(&self, name: &str) -> bool {
        let are_times = |values| cells(values, false).flatten().all(times::is_time);
        self.has_dates(name) || self.is_text(name) && self.written(name).is_some_and(are_times)
    }

    /// A column as times. Numbers are as they are. Dates are in seconds since 1970, taken as UTC
    /// if they have no offset, and times of day and durations are in seconds.
    pub fn times(&self, name: &str) -> Result<Vec<Option<f64>>, FrameError> {
        match self.column(name)? {
            (column, Column::Written(values)) => {
                times::read(&self.table, column, values, self.conventions)
                    .map_err(|fault| fault.of(&self.path))
            }
            (_, Column::Typed(_) | Column::Dates(_)) => self.numbers(name),
        }
    }

    /// The error for a cell that the caller cannot use. `row` indexes the columns' vectors.
    pub fn error_at(&self, row: usize, name: &str, problem: impl Into<String>) -> FrameError {
        Problem::Caller(problem.into()).at(Some(self.row_number(row)), Some(name)).of(&self.path)
    }

    /// A row as the user's editor counts it, from 1: in text, the line on which it starts.
    pub fn row_number(&self, row: usize) -> usize {
        self.table.row_number(row)
    }

    /// An error about the whole file.
    pub fn error(&self, problem: impl Into<String>) -> FrameError {
        self.whole(Problem::Caller(problem.into()))
    }

    fn whole(&self, problem: Problem) -> FrameError {
        Fault::from(problem).of(&self.path)
    }

    fn column(&self, name: &str) -> Result<(usize, &Column), FrameError> {
        let column = match self.table.header.exact(name) {
            Some(column) => column,
            None => {
                match self.table.header.find(name).map_err(|problem| self.whole(problem))?[..] {
                    [column] => column,
                    ref many => {
                        return Err(
                            self.error(format!("`{name}` is {} columns, not one", many.len()))
                        );
                    }
                }
            }
        };
        let values = self.table.columns.get(&column);
        Ok((column, values.ok_or_else(|| self.error(format!("`{name}` was not read")))?))
    }

    fn written(&self, name: &str) -> Option<&StringChunked> {
        if let Ok((_, Column::Written(values))) = self.column(name) { Some(values) } else { None }
    }

    fn each<T, U>(
        &self,
        column: usize,
        cells: impl Iterator<Item = Option<T>>,
        convert: impl Fn(T) -> Result<U, Problem>,
    ) -> Result<Vec<Option<U>>, FrameError> {
        let mut values = Vec::with_capacity(self.height());
        for (row, cell) in cells.enumerate() {
            let value = cell.map(&convert).transpose();
            values.push(
                value.map_err(|problem| self.table.fault(row, column, problem).of(&self.path))?,
            );
        }
        Ok(values)
    }
}

fn read_table(path: &Path, wanted: &[&str]) -> Result<Table, Fault> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let read = match extension.as_str() {
        "parquet" | "pq" => parquet::read,
        "npz" => npz::read,
        "xlsx" | "xlsm" | "xls" | "ods" => return Err(Problem::Spreadsheet.into()),
        _ => delimited::read,
    };
    let table = read(read_bytes(path)?, wanted)?;
    if table.height == 0 { Err(Problem::Empty.into()) } else { Ok(table) }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Problem> {
    let unreadable = |cause: std::io::Error| Problem::Unreadable(cause.to_string());
    let check =
        |size| if size > MAX_BYTES { Err(Problem::TooLarge("the file is")) } else { Ok(size) };
    let file = File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::with_capacity(check(file.metadata().map_err(unreadable)?.len())? as usize);
    // A pipe has no size until it is read.
    check(file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64)?;
    Ok(bytes)
}

fn present(values: &[f64]) -> impl Iterator<Item = Option<f64>> {
    values.iter().map(|&value| (!value.is_nan()).then_some(value))
}

fn are_words<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    // `INF` can be a class, so it counts for neither side.
    let mut present = cells.filter(|cell| !cell.eq_ignore_ascii_case("inf")).peekable();
    present.peek().is_some() && !present.any(numbers::is_numeric)
}
