//! Means and spreads over seeds, for every condition at once.

use std::cell::RefCell;
use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use itertools::{Itertools, izip};
use odesweep_sweeps::report::Spread;
use polars::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use statrs::statistics::Statistics;

/// A mean over seeds. Its numbers are finite.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// The sample standard deviation. A single seed has none.
    pub sd: Option<f64>,
    /// How many seeds, at least 1.
    pub n: u64,
}

impl Estimate {
    /// Finite samples can still overflow when they are summed or squared.
    fn new(mean: f64, sd: Option<f64>, n: u64) -> Option<Self> {
        mean.is_finite().then_some(Self { mean, sd: sd.filter(|sd| n > 1 && sd.is_finite()), n })
    }

    pub(crate) fn of(values: &[f64]) -> Option<Self> {
        Self::new(values.mean(), Some(values.std_dev()), values.len() as u64)
    }

    /// What follows the mean.
    pub fn spread(self, kind: Spread) -> Option<f64> {
        let (sd, root) = (self.sd?, (self.n as f64).sqrt());
        Some(match kind {
            Spread::StandardDeviation => sd,
            Spread::StandardError => sd / root,
            Spread::Interval => student(self.n) * sd / root,
        })
    }
}

/// How many standard errors the 95% interval of a mean of `n` samples reaches each way.
pub(crate) fn student(n: u64) -> f64 {
    thread_local!(static KNOWN: RefCell<HashMap<u64, f64>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| *known.entry(n).or_insert_with(|| quantile(n)))
}

fn quantile(n: u64) -> f64 {
    let freedom = n as f64 - 1.0;
    if freedom < 1000.0 {
        return StudentsT::new(0.0, 1.0, freedom)
            .expect("a spread takes two samples")
            .inverse_cdf(0.975);
    }
    // The library loses digits there, where Fisher's expansion has all that are needed.
    let z = Normal::standard().inverse_cdf(0.975);
    let terms = [(z.powi(3) + z) / 4.0, (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / 96.0];
    z + terms[0] / freedom + terms[1] / freedom.powi(2)
}

/// Some metrics of the evaluations that succeeded, each with its `condition` and its `seed`.
pub(crate) struct Samples {
    frame: DataFrame,
    metrics: IndexSet<String>,
}

/// For each metric, an estimate for each condition.
pub(crate) struct Estimates(IndexMap<String, HashMap<usize, Estimate>>);

impl Estimates {
    /// `None` where no seed has the metric.
    pub(crate) fn get(&self, metric: &str, condition: usize) -> Option<Estimate> {
        self.0[metric].get(&condition).copied()
    }
}

/// A column goes by its metric's position: polars would take some names for patterns.
fn name(kind: &str, metric: usize) -> String {
    format!("{kind} {metric}")
}

impl Samples {
    /// `values` gives a metric at each of `places`, which are conditions with seeds.
    pub(crate) fn new(
        places: Vec<(usize, u64)>,
        metrics: IndexSet<String>,
        values: impl Fn(&str) -> Vec<Option<f64>>,
    ) -> PolarsResult<Self> {
        let (conditions, seeds): (Vec<_>, Vec<_>) =
            places.iter().map(|&(condition, seed)| (condition as u64, seed)).unzip();
        let mut columns =
            vec![Column::new("condition".into(), conditions), Column::new("seed".into(), seeds)];
        let column = |(metric, index): (&String, usize)| {
            Column::new(name("own", index).into(), values(metric))
        };
        columns.extend(metrics.iter().zip(0..).map(column));
        Ok(Self { frame: DataFrame::new(places.len(), columns)?, metrics })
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
            let rows =
                izip!(conditions.into_no_null_iter(), means.iter(), sds.iter(), counts.iter());
            let estimates = rows.filter_map(|(condition, mean, sd, n)| {
                Some((condition as usize, Estimate::new(mean?, sd, n?)?))
            });
            Ok((metric.clone(), estimates.collect()))
        });
        estimates.collect::<PolarsResult<_>>().map(Estimates)
    }
}
