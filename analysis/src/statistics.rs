//! Means and spreads over seeds, for every condition at once.

use indexmap::{IndexMap, IndexSet};
use itertools::{Itertools, izip};
use odesweep_sweeps::Status;
use odesweep_sweeps::report::Spread;
use polars::prelude::*;

use crate::export::metric_column;
use crate::{Estimate, Results};

/// Some metrics of the evaluations that succeeded, each with its `condition` and its `seed`.
pub(crate) struct Samples {
    frame: DataFrame,
    metrics: IndexSet<String>,
    conditions: usize,
    spread: Spread,
}

/// For each metric, an estimate for each condition.
pub(crate) struct Estimates(IndexMap<String, Vec<Option<Estimate>>>);

impl Estimates {
    /// `None` where no seed has the metric.
    pub(crate) fn get(&self, metric: &str, condition: usize) -> Option<Estimate> {
        self.0[metric][condition]
    }
}

/// A column goes by its metric's position: polars would take some names for patterns.
fn name(kind: &str, metric: usize) -> String {
    format!("{kind} {metric}")
}

impl Samples {
    pub(crate) fn new(
        results: &Results<'_>,
        metrics: IndexSet<String>,
        spread: Spread,
    ) -> PolarsResult<Self> {
        let rows =
            results.placed().filter(|(_, row)| row.status == Status::Succeeded).collect_vec();
        let mut columns = vec![
            Column::new(
                "condition".into(),
                rows.iter().map(|(condition, _)| *condition as u64).collect_vec(),
            ),
            Column::new("seed".into(), rows.iter().map(|(_, row)| row.seed).collect_vec()),
        ];
        let column = |(metric, index): (&String, usize)| {
            metric_column(&name("own", index), metric, rows.iter().map(|(_, row)| *row))
        };
        columns.extend(metrics.iter().zip(0..).map(column));
        Ok(Self {
            frame: DataFrame::new(rows.len(), columns)?,
            metrics,
            conditions: results.conditions,
            spread,
        })
    }

    pub(crate) fn estimates(&self) -> PolarsResult<Estimates> {
        self.summarise(self.frame.clone().lazy(), |metric| col(name("own", metric)))
    }

    /// Of the difference from `baseline`, over the seeds that both conditions have. Pairing cancels
    /// what a seed does to both, such as a lucky initialisation.
    pub(crate) fn differences(&self, baseline: usize) -> PolarsResult<Estimates> {
        let renamed = (0..self.metrics.len())
            .map(|metric| col(name("own", metric)).alias(name("baseline", metric)));
        let samples = self.frame.clone().lazy();
        let baseline = samples.clone().filter(col("condition").eq(lit(baseline as u64)));
        let pairs = samples.inner_join(
            baseline.select(renamed.chain([col("seed")]).collect_vec()),
            "seed",
            "seed",
        );
        self.summarise(pairs, |metric| col(name("own", metric)) - col(name("baseline", metric)))
    }

    fn summarise(
        &self,
        samples: LazyFrame,
        value: impl Fn(usize) -> Expr,
    ) -> PolarsResult<Estimates> {
        let statistics = (0..self.metrics.len()).flat_map(|metric| {
            let (value, n) = (value(metric), value(metric).count().cast(DataType::UInt64));
            [("mean", value.clone().mean()), ("sd", value.std(1)), ("n", n)]
                .map(|(statistic, expression)| expression.alias(name(statistic, metric)))
        });
        let summary = samples.group_by(["condition"]).agg(statistics.collect_vec()).collect()?;

        let conditions = summary.column("condition")?.u64()?;
        let estimates = self.metrics.iter().enumerate().map(|(index, metric)| {
            let column = |statistic| summary.column(&name(statistic, index));
            let (means, sds, counts) =
                (column("mean")?.f64()?, column("sd")?.f64()?, column("n")?.u64()?);
            let mut estimates = vec![None; self.conditions];
            for (condition, mean, sd, n) in
                izip!(conditions.into_no_null_iter(), means.iter(), sds.iter(), counts.iter())
            {
                estimates[condition as usize] =
                    mean.zip(n).and_then(|(mean, n)| self.estimate(mean, sd, n));
            }
            Ok((metric.clone(), estimates))
        });
        estimates.collect::<PolarsResult<_>>().map(Estimates)
    }

    /// Finite samples can still overflow when they are summed or squared.
    fn estimate(&self, mean: f64, sd: Option<f64>, n: u64) -> Option<Estimate> {
        let spread = sd.filter(|sd| n > 1 && sd.is_finite()).map(|sd| match self.spread {
            Spread::StandardDeviation => sd,
            Spread::StandardError => sd / (n as f64).sqrt(),
        });
        mean.is_finite().then_some(Estimate { mean, spread, n })
    }
}
