//! What the generated messages mean, where more than one crate needs to know.

use std::fmt;

use crate::v1::{Metric, Progress, Revision, Tally};

impl From<(String, f64)> for Metric {
    fn from((name, value): (String, f64)) -> Self {
        Self { name, value }
    }
}

impl Tally {
    /// How many have ended, in whatever way.
    pub fn finished(&self) -> u64 {
        self.succeeded + self.diverged + self.over_budget + self.failed
    }

    /// How many there are.
    pub fn total(&self) -> u64 {
        self.pending + self.finished()
    }
}

impl Progress {
    /// Whether every evaluation, and so every training, has ended.
    pub fn is_finished(&self) -> bool {
        self.evaluations.unwrap_or_default().pending == 0
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sweep)?;
        self.number.map_or(Ok(()), |number| write!(f, " (revision {number})"))
    }
}
