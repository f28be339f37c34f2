//! Assigning batches to candidates by chance.

use odesweep_sweeps::Draw;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::random::Stream;

/// The candidate of each batch, given each candidate's probability.
pub(super) fn assign(shares: &[f64], draw: Draw, batches: usize, rng: &mut Stream) -> Vec<usize> {
    let total: f64 = shares.iter().sum();
    let candidate_at = |point: f64| {
        let bounds = shares.iter().scan(0.0, |bound, share| {
            *bound += share;
            Some(*bound)
        });
        bounds.take_while(|&bound| bound <= point * total).count().min(shares.len() - 1)
    };
    match draw {
        Draw::Independent => (0..batches).map(|_| candidate_at(rng.random())).collect(),
        Draw::FixedCounts => {
            // Evenly spaced points give each candidate its share to within one batch, and a random
            // offset makes that right on average.
            let offset: f64 = rng.random();
            let mut choices: Vec<_> = (0..batches)
                .map(|batch| candidate_at((batch as f64 + offset) / batches as f64))
                .collect();
            choices.shuffle(rng);
            choices
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Purpose, stream};

    fn counts(shares: &[f64], draw: Draw, batches: usize) -> Vec<usize> {
        let choices = assign(shares, draw, batches, &mut stream(0, Purpose::Policy, [0, 0]));
        (0..shares.len())
            .map(|candidate| choices.iter().filter(|&&choice| choice == candidate).count())
            .collect()
    }

    #[test]
    fn fixed_counts_are_exact() {
        assert_eq!(counts(&[0.875, 0.125, 0.0], Draw::FixedCounts, 40), [35, 5, 0]);
        assert_eq!(counts(&[0.0, 0.57, 0.08, 0.35], Draw::FixedCounts, 100), [0, 57, 8, 35]);
    }

    #[test]
    fn fixed_counts_round_without_bias() {
        let mut rng = stream(0, Purpose::Policy, [0, 0]);
        let rare: usize =
            (0..1000).flat_map(|_| assign(&[0.85, 0.15], Draw::FixedCounts, 3, &mut rng)).sum();
        assert!(rare.abs_diff(450) < 60, "{rare}");
    }

    #[test]
    fn independent_draws_follow_the_probabilities() {
        let counts = counts(&[0.2, 0.0, 0.8], Draw::Independent, 10_000);
        assert!(counts[0].abs_diff(2000) < 150 && counts[1] == 0, "{counts:?}");
    }
}
