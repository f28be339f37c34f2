//! Reads the columns of a user's own data file: delimited text, Parquet or NPZ.
//!
//! A file as people really save it gives the clean file's values. Where it could mean two things,
//! the error names the cell and the setting that decides.

mod column;
mod dates;
mod delimited;
mod error;
mod frame;
mod header;
mod npz;
mod numbers;
mod parquet;
mod rows;
mod times;
mod zip;

pub use error::FrameError;
pub use frame::Frame;
pub use zip::zip_members;

/// The most that a file, an inflated archive or the decoded columns may take.
const MAX_BYTES: u64 = 2 << 30;

/// The mark between a number's whole part and its fraction. The other one may group thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// How to read a date like `01/02/2024`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    /// As the first of February.
    DayFirst,
    /// As the second of January.
    MonthFirst,
}

/// What the user has said of how a file is written. What is `None` is decided from its cells.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Conventions {
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The order of day and month.
    pub dates: Option<DateOrder>,
}
