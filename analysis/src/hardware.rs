//! Keeps times that were taken on different processors apart.

use itertools::Itertools;

use crate::{Record, Results};

/// Whether a metric is a time, by the words in its name.
pub(crate) fn is_time(metric: &str) -> bool {
    metric.split(['.', '_', '/']).any(|word| ["seconds", "time", "ms"].contains(&word))
}

impl Results {
    /// The processor that one of a record's times was taken on. A training that moved between kinds has none.
    pub(crate) fn timer(&self, record: &Record, metric: &str, is_on_a_curve: bool) -> Option<&str> {
        let is_of_training =
            is_on_a_curve || metric.starts_with("train") || self.sweep().is_of_programs();
        let name = record.hardware[usize::from(!is_of_training)].map_or("", |it| self.hardware(it));
        (!name.contains(" + ")).then_some(name)
    }

    /// The one that most of these records share, or of those that tie the first by name.
    pub(crate) fn commonest_timer<'a>(
        &self,
        records: impl Iterator<Item = &'a Record>,
        metric: &str,
        is_on_a_curve: bool,
    ) -> Option<&str> {
        let timers = records.filter_map(|record| self.timer(record, metric, is_on_a_curve));
        let counted =
            timers.dedup_with_count().map(|(count, name)| (name, count)).into_grouping_map().sum();
        counted
            .into_iter()
            .min_by_key(|&(name, count)| (usize::MAX - count, name))
            .map(|(name, _)| name)
    }
}
