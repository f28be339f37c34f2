//! Where a condition's seeds stand.

use std::iter::Sum;

use itertools::Itertools;
use odesweep_sweeps::Status;

use crate::Results;

/// How many seeds have each status.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Tally([u64; Status::ALL.len()]);

impl Tally {
    pub(crate) fn of(results: &Results, condition: usize) -> Self {
        let mut tally = Self::default();
        results.of_condition(condition).for_each(|record| tally.0[record.status as usize] += 1);
        tally.0[Status::Pending as usize] +=
            results.sweep().plan().seeds.saturating_sub(tally.total());
        tally
    }

    fn count(self, status: Status) -> u64 {
        self.0[status as usize]
    }

    fn total(self) -> u64 {
        self.0.iter().sum()
    }

    pub(crate) fn is_unfinished(self) -> bool {
        let open = [Status::Pending, Status::Running, Status::Failed, Status::Cancelled];
        open.into_iter().any(|status| self.count(status) > 0)
    }

    /// Why a metric has only `n` seeds, as in "2 of 3; 1 diverged". A metric that no seed gave although
    /// all succeeded does not apply to the condition, which is no shortfall.
    pub(crate) fn shortfall(self, n: u64, cause: Option<&str>) -> Option<String> {
        let does_not_apply =
            n == 0 && cause.is_none() && self.count(Status::Succeeded) == self.total();
        let unmeasured = cause.unwrap_or("not measured");
        (n < self.total() && !does_not_apply)
            .then(|| format!("{n} of {}; {}", self.total(), self.reasons(n, unmeasured)))
    }

    /// What became of the seeds that have not succeeded.
    pub(crate) fn unsuccessful(self) -> String {
        self.reasons(self.count(Status::Succeeded), "")
    }

    /// What became of all but the `measured` seeds.
    fn reasons(self, measured: u64, unmeasured: &str) -> String {
        let reasons = Status::ALL.into_iter().map(|status| match status {
            Status::Succeeded => (self.count(status).saturating_sub(measured), unmeasured),
            Status::OverBudget => (self.count(status), "over budget"),
            _ => (self.count(status), status.as_str()),
        });
        reasons
            .filter(|(count, _)| *count > 0)
            .map(|(count, reason)| format!("{count} {reason}"))
            .join(", ")
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |sum, tally| {
            Self(std::array::from_fn(|status| sum.0[status] + tally.0[status]))
        })
    }
}
