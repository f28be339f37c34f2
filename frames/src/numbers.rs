//! Written numbers, and which decimal mark a file uses.

use itertools::Itertools;

use crate::Decimal;
use crate::column::{Column, Table, Witness, cells, composed};
use crate::error::{Fault, Problem, shown};

/// What groups thousands under either decimal mark.
const GROUPING: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'];

impl Decimal {
    fn mark(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }

    fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }

    /// The number with a point and without grouping, if `cell` is one under this mark.
    fn plain(self, cell: &str) -> Option<String> {
        let (sign, digits) = match cell.strip_prefix(['-', '\u{2212}']) {
            Some(digits) => ("-", digits),
            None => ("", cell.strip_prefix('+').unwrap_or(cell)),
        };
        let (whole, tail) =
            digits.split_at(digits.find([self.mark(), 'e', 'E']).unwrap_or(digits.len()));
        let groups =
            whole.split(|c| c == self.other().mark() || GROUPING.contains(&c)).collect_vec();
        let grouped = match groups[..] {
            [first, ref middle @ .., last] => {
                // India writes 12,34,567.
                let all = |size| middle.iter().all(|group| group.len() == size);
                (1..=3).contains(&first.len())
                    && !first.starts_with('0')
                    && (all(3) || all(2))
                    && last.len() == 3
            }
            _ => true,
        };
        let whole = groups.concat();
        let plain =
            [sign, &whole, &tail.replace(self.mark(), ".").replace('\u{2212}', "-")].concat();
        let valid = grouped && whole.bytes().all(|byte| byte.is_ascii_digit());
        (valid && plain.parse::<f64>().is_ok()).then_some(plain)
    }

    fn parse(self, cell: &str) -> Option<f64> {
        let ungrouped = match self {
            Self::Point => cell.parse().ok(),
            Self::Comma if cell.contains('.') => None,
            Self::Comma => cell.replacen(',', ".", 1).parse().ok(),
        };
        ungrouped.or_else(|| self.plain(cell)?.parse().ok())
    }

    /// Whether `cell` is a number under this mark alone.
    fn is_shown_by(self, cell: &str) -> bool {
        let count = |mark: char| cell.bytes().filter(|&byte| byte == mark as u8).count();
        (count(self.mark()) > 0 || count(self.other().mark()) > 1)
            && self.parse(cell).is_some()
            && self.other().parse(cell).is_none()
    }
}

/// The decimal mark that the table's cells show, if any does.
pub(crate) fn decide(table: &Table) -> Result<Option<Decimal>, Fault> {
    let witness = |decimal: Decimal, is| {
        table.columns.iter().find_map(|(&column, values)| {
            let Column::Written(values) = values else { return None };
            cells(values, false).enumerate().find_map(|(row, cell)| {
                cell.filter(|cell| decimal.is_shown_by(cell)).map(|cell| Witness {
                    row,
                    column,
                    cell,
                    is,
                })
            })
        })
    };
    let point = witness(Decimal::Point, "is written for a decimal point");
    match (point, witness(Decimal::Comma, "is written for a decimal comma")) {
        (Some(point), Some(comma)) => Err(table.conflict([point, comma])),
        (point, comma) => Ok(point.map(|_| Decimal::Point).or(comma.map(|_| Decimal::Comma))),
    }
}

fn boolean(cell: &str) -> Option<bool> {
    [false, true].into_iter().find(|&b| cell.eq_ignore_ascii_case(if b { "true" } else { "false" }))
}

/// Whether `cell` is a boolean, or a number under either mark.
pub(crate) fn is_numeric(cell: &str) -> bool {
    Decimal::Point.parse(cell).or_else(|| Decimal::Comma.parse(cell)).is_some()
        || boolean(cell).is_some()
}

pub(crate) fn number(cell: &str, decimal: Option<Decimal>) -> Result<f64, Problem> {
    let assumed = decimal.unwrap_or(Decimal::Point);
    match assumed.parse(cell).or_else(|| boolean(cell).map(f64::from)) {
        Some(_) if decimal.is_none() && cell.contains(',') => {
            Err(Problem::AmbiguousNumber(shown(cell)))
        }
        Some(value) if value.is_finite() => Ok(value),
        Some(_) => Err(Problem::Infinite(shown(cell))),
        None if is_numeric(cell) => {
            let setting = if assumed == Decimal::Point { "point" } else { "comma" };
            Err(Problem::OtherDecimal { cell: shown(cell), setting })
        }
        None => Err(Problem::NotANumber(shown(cell))),
    }
}

/// One spelling for an id or a class, however it was saved. `1.10` and `1E5` stay as they are,
/// since they may be other ids than `1.1` and `100000`.
pub(crate) fn label(cell: &str, decimal: Option<Decimal>) -> Result<String, Problem> {
    if cell.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Problem::Encoding(shown(cell)));
    }
    let decimal = decimal.or((!cell.contains(',')).then_some(Decimal::Point));
    let marked = !cell.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let Some(plain) = decimal.filter(|_| marked).and_then(|decimal| decimal.plain(cell)) else {
        return Ok(
            boolean(cell).map_or_else(|| composed(cell).into_owned(), |value| value.to_string())
        );
    };
    if let (Some((mantissa, _)), Ok(value)) = (plain.split_once(['e', 'E']), plain.parse::<f64>()) {
        // Excel saves ids of twelve digits or more like 1.23457E+11, which makes many of them equal.
        let digits = mantissa.bytes().filter(u8::is_ascii_digit).count();
        let rounded = value.abs() >= 1e11 && value.abs().log10() >= digits as f64;
        return if rounded { Err(Problem::Rounded(shown(cell))) } else { Ok(spell(value)) };
    }
    Ok(match plain.split_once('.') {
        Some((whole, fraction)) if fraction.bytes().all(|digit| digit == b'0') => {
            if ["", "-", "-0"].contains(&whole) { "0" } else { whole }.to_owned()
        }
        _ => plain,
    })
}

/// The label of a typed number. Adding zero turns -0 into 0.
pub(crate) fn spell(value: f64) -> String {
    (value + 0.0).to_string()
}
