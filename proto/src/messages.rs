//! What the generated messages mean, where more than one crate needs to know.

use std::{fmt, mem};

use prost::Message;

use crate::v1::{Epoch, Metric, Progress, Revision, Tally};

impl From<(String, f64)> for Metric {
    fn from((name, value): (String, f64)) -> Self {
        Self { name, value }
    }
}

impl Tally {
    /// Each count under the name of its status.
    pub fn counts(&self) -> [(&'static str, u64); 7] {
        [
            ("pending", self.pending),
            ("succeeded", self.succeeded),
            ("diverged", self.diverged),
            ("over_budget", self.over_budget),
            ("failed", self.failed),
            ("pruned", self.pruned),
            ("cancelled", self.cancelled),
        ]
    }

    /// How many have a result, or have failed.
    pub fn finished(&self) -> u64 {
        self.succeeded + self.diverged + self.over_budget + self.failed
    }

    /// How many there are.
    pub fn total(&self) -> u64 {
        self.pending + self.cancelled + self.pruned + self.finished()
    }
}

impl Progress {
    /// Whether every evaluation, and so every training, has ended, or is pruned or cancelled.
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

impl Epoch {
    /// How many of the first `epochs` start within `bytes`.
    pub fn starting_within(epochs: &[Self], bytes: usize) -> usize {
        let before =
            epochs.iter().scan(0, |sum, epoch| Some(mem::replace(sum, *sum + epoch.encoded_len())));
        before.take_while(|&before| before < bytes).count()
    }
}
