//! Why a data file is refused, and where.

use std::fmt;
use std::path::{Path, PathBuf};

/// Why a data file was refused. It displays with the file, and the row and column if it has them.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct FrameError {
    path: PathBuf,
    fault: Box<Fault>,
}

/// What is wrong. Fields that come from the file have been through [`shown`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Problem {
    #[error("cannot be read: {0}")]
    Unreadable(String),
    #[error("is not a valid {format} file: {cause}")]
    Damaged { format: &'static str, cause: String },
    #[error("{0} more than 2 GiB, which is the limit")]
    TooLarge(&'static str),
    #[error("spreadsheets are not read; save the sheet as CSV")]
    Spreadsheet,
    #[error("there are no rows of data")]
    Empty,
    #[error("no column matches `{wanted}`; the nearest is {nearest}, of: {some}")]
    NoColumn { wanted: String, nearest: String, some: String },
    #[error("two columns are named {0}; rename one")]
    Duplicate(String),
    #[error(
        "the row has {cells} cells, but the header has {width}; a cell that holds {separator:?} needs quotes"
    )]
    TooManyCells { cells: usize, width: usize, separator: char },
    #[error("a quote opens a cell, but none closes it at the cell's end")]
    UnclosedQuote,
    #[error(
        "{0} looks like a summary of the rows above; delete the row, or move it up if it is data"
    )]
    Summary(String),
    #[error("holds {0}")]
    Unsupported(String),
    #[error("has {rows} rows, but {other} has {expected}")]
    Length { rows: usize, other: String, expected: usize },
    #[error("{0} is not UTF-8 text; save the file as UTF-8")]
    Encoding(String),
    #[error("{0} is not a number")]
    NotANumber(String),
    #[error("{0} is not a finite number")]
    Infinite(String),
    #[error("{0} has lost digits to scientific notation; save the column as text")]
    Rounded(String),
    #[error(
        "{0} may have a decimal comma or a thousands separator; write `decimal: comma` or `decimal: point` in the task"
    )]
    AmbiguousNumber(String),
    #[error("{cell} does not fit `decimal: {setting}`")]
    OtherDecimal { cell: String, setting: &'static str },
    #[error("{0} is not a number, a date or a time; dates can be written like 2024-01-31 14:30:00")]
    NotATime(String),
    #[error(
        "{0} may have the day or the month first; write `dates: day_first` or `dates: month_first` in the task"
    )]
    AmbiguousDate(String),
    #[error("{cell} does not fit `dates: {setting}`")]
    OtherOrder { cell: String, setting: &'static str },
    #[error("{cell} {is}, but {other} {other_is}")]
    Conflict { cell: String, is: &'static str, other: String, other_is: &'static str },
    #[error("{0}")]
    Caller(String),
}

impl Problem {
    pub(crate) fn damaged(format: &'static str, cause: impl ToString) -> Self {
        Self::Damaged { format, cause: cause.to_string() }
    }

    pub(crate) fn at(self, row: Option<usize>, column: Option<&str>) -> Fault {
        Fault { row, column: column.map(shown), problem: Box::new(self) }
    }
}

/// A problem and its place, before the file's name is added.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Fault {
    row: Option<usize>,
    column: Option<String>,
    problem: Box<Problem>,
}

impl Fault {
    pub(crate) fn of(self, path: &Path) -> FrameError {
        FrameError { path: path.to_owned(), fault: Box::new(self) }
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        problem.at(None, None)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.row, &self.column) {
            (Some(row), Some(column)) => write!(f, "row {row}, column {column}: ")?,
            (Some(row), None) => write!(f, "row {row}: ")?,
            (None, Some(column)) => write!(f, "column {column}: ")?,
            (None, None) => {}
        }
        self.problem.fmt(f)
    }
}

/// Text of the file in backticks, cut short and without control characters.
pub(crate) fn shown(text: &str) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = chars.by_ref().take(60).collect();
    format!("`{start}{}`", if chars.next().is_some() { "..." } else { "" })
}
