//! Series: numbers along something other than the epochs. They travel among an epoch's metrics.

use std::fmt;

/// One place in a series. It displays as the name of its metric, `norm[3]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SeriesPoint<'a> {
    /// The series' name.
    pub series: &'a str,
    /// From 0.
    pub index: usize,
}

impl<'a> SeriesPoint<'a> {
    /// The place that a metric stands for, unless it is an ordinary one.
    pub fn parse(metric: &'a str) -> Option<Self> {
        let (series, index) = metric.strip_suffix(']')?.rsplit_once('[')?;
        Some(Self { series, index: index.parse().ok()? })
    }
}

impl fmt::Display for SeriesPoint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.series, self.index)
    }
}
