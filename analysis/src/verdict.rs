//! Whether a mean agrees with a published one.

use odesweep_sweeps::report::Published;

use crate::Estimate;
use crate::statistics::student;

/// Whether the two differ by no more than their 95% interval and the paper's rounding. One seed cannot tell.
///
/// What the paper does not say of its spread and its seeds is taken to be as ours.
pub(crate) fn agrees(
    ours: Estimate,
    theirs: Published,
    their_seeds: Option<u64>,
    decimals: usize,
) -> Option<bool> {
    let (sd, n) = (ours.sd?, ours.n);
    let variance = |sd: f64, n: u64| sd * sd / n as f64;
    let error =
        (variance(sd, n) + variance(theirs.sd.unwrap_or(sd), their_seeds.unwrap_or(n))).sqrt();
    // A number as round as `1.000` tells nothing of its digits, and is taken to have three.
    let rounding = (0.5 * 10_f64.powi(-(decimals as i32))).min(0.005 * theirs.mean.abs());
    Some((ours.mean - theirs.mean).abs() <= student(n) * error + rounding)
}

/// How many decimals a column of published numbers has. A sweep file drops a number's last zeros, so the longest
/// tells, or else the column's own `digits`.
pub(crate) fn decimals(numbers: impl Iterator<Item = f64>, digits: Option<u8>) -> usize {
    let own = |it: f64| it.to_string().split_once('.').map_or(0, |(_, digits)| digits.len());
    numbers.map(own).chain(digits.map(usize::from)).max().unwrap_or(0)
}
