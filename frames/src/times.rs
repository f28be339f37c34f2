//! A written column of times, whose cells must agree in kind and in the order of day and month.

use polars::prelude::StringChunked;

use crate::column::{Table, Witness, cells};
use crate::dates::{self, Kind};
use crate::error::{Fault, Problem, shown};
use crate::{Conventions, DateOrder, numbers};

pub(crate) fn read(
    table: &Table,
    column: usize,
    values: &StringChunked,
    mut conventions: Conventions,
) -> Result<Vec<Option<f64>>, Fault> {
    if conventions.dates.is_none() {
        conventions.dates = decide(table, column, values)?;
    }
    let mut first = None;
    let times = cells(values, false).enumerate().map(|(row, cell)| {
        let Some(cell) = cell else { return Ok(None) };
        let (kind, time) =
            time(cell, conventions).map_err(|problem| table.fault(row, column, problem))?;
        let witness = Witness { row, column, cell, is: describe(kind) };
        match *first.get_or_insert((kind, witness)) {
            (expected, other) if expected != kind => Err(table.conflict([other, witness])),
            _ => Ok(Some(time)),
        }
    });
    times.collect()
}

/// Whether the cell is a date, a time of day or a duration, in either order of day and month.
pub(crate) fn is_time(cell: &str) -> bool {
    readings(cell).iter().any(Option::is_some)
}

pub(crate) fn is_date(cell: &str) -> bool {
    !numbers::is_numeric(cell)
        && matches!(
            readings(cell),
            [Some((Kind::Local | Kind::Zoned, _)), _] | [_, Some((Kind::Local | Kind::Zoned, _))]
        )
}

fn describe(kind: Kind) -> &'static str {
    match kind {
        Kind::Number => "is a number",
        Kind::Clock => "is a time without a date",
        Kind::Local => "is a date without a time zone",
        Kind::Zoned => "is a date with a time zone",
    }
}

/// The cell read with the day first, and with the month first.
fn readings(cell: &str) -> [Option<(Kind, f64)>; 2] {
    [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| dates::parse(cell, order))
}

/// The order that the column's cells show, if any does.
fn decide(
    table: &Table,
    column: usize,
    values: &StringChunked,
) -> Result<Option<DateOrder>, Fault> {
    let (mut day, mut month) = (None, None);
    for (row, cell) in cells(values, false).enumerate() {
        // Numbers and dates that begin with their year, which are most times, show nothing.
        let Some(cell) = cell.filter(|cell| !is_orderless(cell)) else { continue };
        let witness = |is| Some(Witness { row, column, cell, is });
        match readings(cell) {
            [Some(_), None] if !dates::may_begin_with_year(cell) => {
                day = day.or(witness("has the day first"))
            }
            [None, Some(_)] => month = month.or(witness("has the month first")),
            _ => {}
        }
    }
    match (day, month) {
        (Some(day), Some(month)) => Err(table.conflict([day, month])),
        _ => Ok(day.map(|_| DateOrder::DayFirst).or(month.map(|_| DateOrder::MonthFirst))),
    }
}

fn is_orderless(cell: &str) -> bool {
    cell.bytes().take_while(u8::is_ascii_digit).count() >= 4 || cell.parse::<f64>().is_ok()
}

fn time(cell: &str, conventions: Conventions) -> Result<(Kind, f64), Problem> {
    if !cell.contains(':') && numbers::is_numeric(cell) {
        return Ok((Kind::Number, numbers::number(cell, conventions.decimal)?));
    }
    let unknown = || Problem::NotATime(shown(cell));
    if is_orderless(cell) {
        return dates::parse(cell, DateOrder::DayFirst).ok_or_else(unknown);
    }
    let other = |setting| Problem::OtherOrder { cell: shown(cell), setting };
    match (readings(cell), conventions.dates) {
        ([None, None], _) => Err(unknown()),
        ([day, _], Some(DateOrder::DayFirst)) => day.ok_or_else(|| other("day_first")),
        ([_, month], Some(DateOrder::MonthFirst)) => month.ok_or_else(|| other("month_first")),
        ([Some(day), Some(month)], None) if day == month => Ok(day),
        (_, None) => Err(Problem::AmbiguousDate(shown(cell))),
    }
}
