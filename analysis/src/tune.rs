//! Chooses the condition that a tuned row shows.

use itertools::Itertools;
use odesweep_sweeps::report::{Candidate, Criterion, Margin};

use crate::statistics::Estimates;

/// The best candidate by each criterion in turn, and the first of any that tie.
///
/// One that is short of seeds cannot win: the seeds that it lost are seldom its best, so its mean flatters it.
pub(crate) fn choose<'a>(
    candidates: &'a [Candidate],
    criteria: &[Criterion],
    estimates: &Estimates,
    seeds: u64,
) -> Option<&'a Candidate> {
    // Lower is better.
    let score = |candidate: &Candidate, criterion: &Criterion| {
        let mean = estimates
            .get(&criterion.metric, candidate.judged_at)
            .filter(|estimate| estimate.n == seeds)?
            .mean;
        Some(criterion.goal.as_loss(mean))
    };
    let scored = candidates.iter().filter_map(|candidate| {
        let scores: Option<Vec<_>> =
            criteria.iter().map(|criterion| score(candidate, criterion)).collect();
        Some((candidate, scores?))
    });
    let mut left = scored.collect_vec();
    for (index, criterion) in criteria.iter().enumerate() {
        let best = left.iter().map(|(_, scores)| scores[index]).reduce(f64::min)?;
        let margin = match criterion.within {
            Margin::Absolute(distance) => distance,
            Margin::Relative(fraction) => fraction * best.abs(),
        };
        left.retain(|(_, scores)| scores[index] <= best + margin);
    }
    left.first().map(|(candidate, _)| *candidate)
}
