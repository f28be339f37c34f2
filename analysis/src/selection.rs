//! Which numbers a table is made of: each condition's epoch, and each row's candidate.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;
use itertools::Itertools;
use odesweep_sweeps::report::{Candidate, Criterion, Epoch, Layout, LayoutRow};
use polars::error::PolarsResult;

use crate::hardware::is_time;
use crate::statistics::Samples;
use crate::{Record, Results, tune};

pub(crate) struct Selection<'a> {
    pub(crate) results: &'a Results,
    pub(crate) layout: &'a Layout,
    /// Of each condition that has one, unless the table shows the last.
    epochs: HashMap<usize, u32>,
}

impl<'a> Selection<'a> {
    pub(crate) fn new(results: &'a Results, layout: &'a Layout) -> Self {
        let epoch = |condition| match &layout.epoch {
            Epoch::Last => None,
            Epoch::Number(epoch) => Some((condition, *epoch)),
            Epoch::Best(criterion) => {
                Some((condition, best_epoch(results, layout, condition, criterion)?))
            }
        };
        Self { results, layout, epochs: conditions(layout).filter_map(epoch).collect() }
    }

    pub(crate) fn epoch(&self, condition: usize) -> Option<u32> {
        self.epochs.get(&condition).copied()
    }

    /// Each row's candidate, unless none can be chosen yet.
    pub(crate) fn chosen(&self) -> PolarsResult<Vec<Option<&'a Candidate>>> {
        let rows = self.layout.rows.iter();
        let Some(tuning) = &self.layout.tuning else {
            return Ok(rows.map(|row| row.candidates.first()).collect());
        };
        let metrics = tuning.by.iter().map(|criterion| criterion.metric.clone()).collect();
        let estimates = self.samples(conditions(self.layout), metrics)?.estimates()?;
        let seeds = self.results.sweep().plan().seeds;
        let chosen = rows.map(|row| match &row.candidates[..] {
            [only] => Some(only),
            _ if !self.can_tune(row) => None,
            candidates => tune::choose(candidates, &tuning.by, &estimates, seeds),
        });
        Ok(chosen.collect())
    }

    /// Some metrics of the seeds that succeeded at some conditions.
    pub(crate) fn samples(
        &self,
        conditions: impl Iterator<Item = usize>,
        metrics: IndexSet<String>,
    ) -> PolarsResult<Samples> {
        let conditions = conditions.collect_vec();
        let seeds = conditions.iter().flat_map(|&condition| {
            self.results.successes(condition).map(move |record| (condition, record.seed))
        });
        let values = |metric: &str| {
            let mut values = Vec::new();
            conditions.iter().for_each(|&condition| values.extend(self.values(condition, metric)));
            values
        };
        Samples::new(seeds.collect(), metrics, values)
    }

    /// The processor whose times stand for a condition.
    pub(crate) fn timer(&self, condition: usize, metric: &str) -> Option<&'a str> {
        self.results.commonest_timer(self.results.successes(condition), metric, self.is_on_curves())
    }

    /// Why a seed that succeeded may lack a metric, if it is not that it has none.
    pub(crate) fn why_unmeasured(&self, condition: usize, metric: &str) -> Option<&'static str> {
        let (mut seeds, last) =
            (self.results.successes(condition), self.results.metrics.get(metric));
        if is_time(metric) && !seeds.clone().all(self.counts(condition, metric)) {
            return Some("on other hardware");
        }
        (self.is_on_curves() && seeds.any(|it| last.of(it).is_some()))
            .then_some("not measured in that epoch")
    }

    /// Whether one of these conditions can be called better than another.
    pub(crate) fn can_rank(&self, metric: &str, conditions: impl Iterator<Item = usize>) -> bool {
        !is_time(metric) || conditions.filter_map(|it| self.timer(it, metric)).all_equal()
    }

    pub(crate) fn can_tune(&self, row: &LayoutRow) -> bool {
        let mut criteria = self.layout.tuning.iter().flat_map(|tuning| &tuning.by);
        criteria.all(|it| self.can_rank(&it.metric, row.candidates.iter().map(|it| it.judged_at)))
    }

    fn is_on_curves(&self) -> bool {
        self.layout.epoch != Epoch::Last
    }

    fn counts(&self, condition: usize, metric: &str) -> impl Fn(&Record) -> bool {
        let timer = is_time(metric).then(|| self.timer(condition, metric));
        move |record| {
            timer.is_none_or(|timer| {
                timer.is_some() && self.results.timer(record, metric, self.is_on_curves()) == timer
            })
        }
    }

    /// One for each seed that succeeded.
    fn values(&self, condition: usize, metric: &str) -> impl Iterator<Item = Option<f64>> {
        let (last, counts) = (self.results.metrics.get(metric), self.counts(condition, metric));
        let (epoch, is_last) =
            (self.epoch(condition), !self.is_on_curves() || metric == "parameters");
        self.results.successes(condition).map(move |record| {
            let at_epoch =
                || self.results.points(record, metric).into_iter().find(|it| Some(it.0) == epoch);
            let value = if is_last { last.of(record) } else { at_epoch().map(|(_, value)| value) };
            value.filter(|_| counts(record))
        })
    }
}

fn conditions(layout: &Layout) -> impl Iterator<Item = usize> {
    let candidates = layout.rows.iter().flat_map(|row| &row.candidates);
    candidates.flat_map(|candidate| [candidate.condition, candidate.judged_at]).unique()
}

/// Among the epochs at which every seed that succeeded was measured, in all that the table shows. A tie goes to the first.
fn best_epoch(
    results: &Results,
    layout: &Layout,
    condition: usize,
    criterion: &Criterion,
) -> Option<u32> {
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for record in results.successes(condition) {
        let shown =
            layout.columns.iter().filter_map(|it| Some(results.points(record, it.metric()?)));
        let shown = shown.filter(|points| !points.is_empty()).collect_vec();
        let is_whole = |&(epoch, _): &(u32, f64)| {
            shown.iter().all(|it| it.binary_search_by_key(&epoch, |it| it.0).is_ok())
        };
        for (epoch, value) in results.points(record, &criterion.metric).into_iter().filter(is_whole)
        {
            values.entry(epoch).or_default().push(criterion.goal.as_loss(value));
        }
    }
    let seeds = results.successes(condition).count();
    let whole = values.into_iter().filter(|(_, values)| values.len() == seeds);
    let sums = whole.map(|(epoch, values)| (epoch, values.iter().sum::<f64>()));
    sums.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(epoch, _)| epoch)
}
