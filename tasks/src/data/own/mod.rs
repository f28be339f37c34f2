//! The user's own file as arrays.
//!
//! | Array | Holds |
//! | --- | --- |
//! | `values` | The features of each row, with NaN for a gap |
//! | `targets` | Each case's class or values. A forecast's are the first of its features |
//! | `times`, `starts` | For series: the time of each row, and the first row of each series |
//!
//! Rows are sorted, so a file's order and its format play no part in its digest.

mod encoding;
mod rows;

use std::path::Path;

use odesweep_frames::{self as frames, Conventions, Frame, FrameError};
use odesweep_sweeps::{Columns, DateOrder, Decimal};

pub(crate) use self::encoding::{Encoding, Scale, Scaling};
pub(crate) use self::rows::Arranged;
use super::Arrays;
use crate::TaskError;

/// Reads the columns of a file in `folder`, and gives the blob that workers need.
pub fn prepare_columns(columns: &Columns, folder: &Path) -> Result<Vec<u8>, TaskError> {
    let named = columns.inputs.iter().chain(&columns.target);
    let frame = read(&folder.join(&columns.file), named, columns)?;
    let encoding = Encoding::of(&frame, columns)?;
    Ok(Arranged::for_training(&frame, columns, &encoding)?.arrays(&encoding).to_bytes()?)
}

/// Reads some columns, and those that place a row in its series.
pub(crate) fn read<'a>(
    path: &Path,
    names: impl Iterator<Item = &'a String>,
    columns: &'a Columns,
) -> Result<Frame, FrameError> {
    let wanted: Vec<_> =
        names.chain(&columns.id).chain(&columns.time).map(String::as_str).collect();
    let decimal = columns.decimal.map(|decimal| match decimal {
        Decimal::Point => frames::Decimal::Point,
        Decimal::Comma => frames::Decimal::Comma,
    });
    let dates = columns.dates.map(|dates| match dates {
        DateOrder::DayFirst => frames::DateOrder::DayFirst,
        DateOrder::MonthFirst => frames::DateOrder::MonthFirst,
    });
    Frame::read(path, &wanted, Conventions { decimal, dates })
}

impl Arranged {
    pub(crate) fn arrays(&self, encoding: &Encoding) -> Arrays {
        let mut arrays = Arrays::default();
        for (name, values) in
            [("values", &self.values), ("targets", &self.targets), ("times", &self.times)]
        {
            arrays.insert(name, &[values.len()], values);
        }
        arrays.insert("starts", &[self.starts.len()], &self.starts);
        arrays.note = Some(encoding.to_json());
        arrays
    }
}
