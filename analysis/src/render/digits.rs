//! How many digits a number gets.

use itertools::Itertools;

const SIGNIFICANT: i32 = 4;
const MAX_DECIMALS: i32 = 6;
const TOO_LARGE: f64 = 1e7;

/// The decimals of one column, which all its numbers share so that they can be compared by eye.
#[derive(Debug, Clone, Copy)]
pub(super) struct Digits {
    decimals: i32,
    /// Whether the report asked for them, so that a small number is rounded like any other.
    are_given: bool,
}

impl Digits {
    /// Unless they are `given`, they suit the median of a column's means, which one stuck or exploded run does not move.
    pub(super) fn of(given: Option<u8>, means: impl Iterator<Item = f64>) -> Self {
        let magnitudes =
            means.map(f64::abs).filter(|&mean| mean > 0.0).sorted_by(f64::total_cmp).collect_vec();
        let median = magnitudes.get(magnitudes.len() / 2).copied().unwrap_or(1.0);
        let suited = (SIGNIFICANT - 1 - median.log10().floor() as i32).clamp(0, MAX_DECIMALS);
        Self { decimals: given.map_or(suited, i32::from), are_given: given.is_some() }
    }

    /// Writes a number, with an exponent where the column's decimals would hide it.
    pub(super) fn write(self, number: f64) -> String {
        if self.hides(number) { format!("{number:.1e}") } else { self.write_small(number) }
    }

    /// Writes a spread or a difference, which may round to zero beside a `mean` that does not.
    pub(super) fn write_beside(self, mean: f64, number: f64) -> String {
        if self.hides(mean) { self.write(number) } else { self.write_small(number) }
    }

    fn write_small(self, number: f64) -> String {
        if number.abs() >= TOO_LARGE {
            format!("{number:.1e}")
        } else {
            format!("{number:.*}", self.decimals as usize)
        }
    }

    fn hides(self, number: f64) -> bool {
        let unit = 10_f64.powi(-self.decimals);
        let lost = (number - (number / unit).round() * unit).abs();
        !self.are_given && number.abs() < 10.0 * unit && lost > 0.05 * number.abs()
    }
}
