//! How much of a sweep is done, and how long the rest will take.

use std::time::Duration;

use odesweep_proto::v1::Progress;

/// Measures from the moment of submitting, so that reused work does not pass for speed.
pub(super) struct Estimate {
    /// Training takes far longer than evaluating, so it is the measure whenever there is any.
    counts_trainings: bool,
    work: f64,
}

impl Estimate {
    pub(super) fn new(start: &Progress) -> Self {
        let counts_trainings = start.trainings.unwrap_or_default().pending > 0;
        Self { counts_trainings, work: remaining(start, counts_trainings) }
    }

    /// The part of the work that is done, from 0 to 1.
    pub(super) fn fraction(&self, progress: &Progress) -> f64 {
        let left = remaining(progress, self.counts_trainings);
        if left > 0.0 { (1.0 - left / self.work).max(0.0) } else { 1.0 }
    }

    /// `None` before there is a pace to go by, and at the end.
    pub(super) fn time_left(&self, progress: &Progress, elapsed: Duration) -> Option<Duration> {
        let done = self.fraction(progress);
        let seconds = elapsed.as_secs_f64() * (1.0 - done) / done;
        Duration::try_from_secs_f64(seconds).ok().filter(|left| !left.is_zero())
    }
}

fn remaining(progress: &Progress, counts_trainings: bool) -> f64 {
    if counts_trainings {
        let under_way: f64 = progress.running.iter().map(|running| running.fraction).sum();
        progress.trainings.unwrap_or_default().pending as f64 - under_way
    } else {
        progress.evaluations.unwrap_or_default().pending as f64
    }
}

#[cfg(test)]
mod tests {
    use odesweep_proto::v1::{Running, Tally};

    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn progress(pending: u64, fractions: &[f64]) -> Progress {
        let running = fractions.iter().map(|&fraction| Running { fraction, ..Running::default() });
        Progress {
            trainings: Some(Tally { pending, succeeded: 100 - pending, ..Tally::default() }),
            running: running.collect(),
            ..Progress::default()
        }
    }

    #[test]
    fn pace_counts_partly_done_trainings_and_not_reused_ones() {
        let estimate = Estimate::new(&progress(8, &[]));
        assert_eq!(estimate.time_left(&progress(7, &[0.75, 0.25]), MINUTE), Some(3 * MINUTE));
    }

    #[test]
    fn no_time_is_promised_before_anything_has_moved() {
        let start = progress(8, &[]);
        assert_eq!(Estimate::new(&start).time_left(&start, MINUTE), None);
    }
}
