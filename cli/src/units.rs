//! Quantities on the command line.

use std::time::Duration;

/// From a millisecond, below which a timer would spin, to ten years, which a deadline can hold.
const SECONDS: std::ops::RangeInclusive<f64> = 1e-3..=3e8;

pub(crate) fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| SECONDS.contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a positive number of seconds")
}
