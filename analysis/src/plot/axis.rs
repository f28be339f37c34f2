//! A linear or logarithmic axis, with short labels.

use std::ops::Range;

use itertools::Itertools;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

/// Beyond this, a span could overflow.
const FURTHEST: f64 = 1e300;

#[derive(Clone, Copy)]
pub(super) struct Axis {
    /// Logarithms, if it is logarithmic.
    ends: [f64; 2],
    is_logarithmic: bool,
    /// Whether it has ticks at whole numbers alone.
    is_whole: bool,
}

impl Axis {
    /// Covers the values that it can show, with a margin.
    pub(super) fn over(values: impl Iterator<Item = f64>, is_logarithmic: bool) -> Self {
        let mut axis = Self { ends: [0.0; 2], is_logarithmic, is_whole: false };
        let shown = values.filter(|&value| axis.can_show(value)).collect_vec();
        let ends = shown.iter().map(|&value| axis.place(value)).minmax().into_option();
        let (low, high) = ends.unwrap_or((0.0, 1.0));
        let is_flat = high - low <= 1e-9 * high.abs() || high - low < 1.0 / FURTHEST;
        let margin = match is_flat {
            true if is_logarithmic || high.abs() < 1.0 / FURTHEST => 0.5,
            true => 0.5 * high.abs(),
            false => 0.04 * (high - low),
        };
        axis.is_whole = !is_logarithmic && shown.iter().all(|value| value.fract() == 0.0);
        Self { ends: [low - margin, high + margin], ..axis }
    }

    pub(super) fn between(low: f64, high: f64) -> Self {
        Self { ends: [low, high], is_logarithmic: false, is_whole: false }
    }

    pub(super) fn can_show(&self, value: f64) -> bool {
        value.abs() < FURTHEST && (value > 0.0 || !self.is_logarithmic)
    }

    fn place(&self, value: f64) -> f64 {
        if self.is_logarithmic { value.max(0.0).log10() } else { value }
    }

    fn value(&self, place: f64) -> f64 {
        if self.is_logarithmic { 10_f64.powf(place) } else { place }
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        let [low, high] = self.ends;
        RangedCoordf64::from(low..high).map(&self.place(*value).clamp(low, high), limit)
    }

    /// Powers of ten, where a logarithmic axis spans a few.
    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let [low, high] = self.ends;
        let (count, range) = (hint.max_num_points(), self.range());
        let mut points = if !self.is_logarithmic || high - low < 0.7 {
            RangedCoordf64::from(range.clone()).key_points(count)
        } else if high - low < 2.5 {
            let decades = low.floor() as i32..=high as i32;
            decades.flat_map(|power| [1.0, 2.0, 5.0].map(|it| it * 10_f64.powi(power))).collect()
        } else {
            let powers = RangedCoordf64::from(low..high).key_points(count).into_iter();
            powers.filter(|power| power.fract() == 0.0).map(|power| self.value(power)).collect()
        };
        let is_wanted = |it: f64| !self.is_whole || (it - it.round()).abs() < 1e-9;
        points.retain(|point| count > 0 && range.contains(point) && is_wanted(*point));
        points
    }

    fn range(&self) -> Range<f64> {
        self.value(self.ends[0])..self.value(self.ends[1])
    }
}

impl ValueFormatter<f64> for Axis {
    /// Rounding takes away what summing the ticks has added.
    fn format(value: &f64) -> String {
        let rounded: f64 = format!("{value:.7e}").parse().unwrap_or(*value);
        let is_plain = rounded == 0.0 || (1e-3..1e5).contains(&rounded.abs());
        if is_plain { (rounded + 0.0).to_string() } else { format!("{rounded:e}") }
    }

    fn format_ext(&self, value: &f64) -> String {
        let is_zero = !self.is_logarithmic && value.abs() < 1e-9 * (self.ends[1] - self.ends[0]);
        Self::format(if is_zero { &0.0 } else { value })
    }
}
