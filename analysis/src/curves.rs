//! What trainings measured on their way, under the names that tables use.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use odesweep_sweeps::report::Epoch;
use odesweep_sweeps::{SeriesPoint, TrainingId};

use crate::selection::Selection;
use crate::{AnalysisError, Record, Results, plot};

/// Values by epoch, ascending.
pub(crate) type Points = Vec<(u32, f64)>;

pub(crate) type Curves = HashMap<TrainingId, Curve>;

/// One training's metrics by epoch, and the last that it recorded of each series.
#[derive(Debug, Default)]
pub struct Curve {
    metrics: indexmap::IndexMap<String, Points>,
    series: BTreeMap<String, BTreeMap<usize, f64>>,
}

impl Curve {
    /// Takes in one metric. Epochs come in order.
    pub fn add(&mut self, epoch: u32, name: String, value: f64) {
        match SeriesPoint::parse(&name) {
            Some(SeriesPoint { series, index }) => {
                self.series.entry(series.to_owned()).or_default().insert(index, value);
            }
            None => self.metrics.entry(name).or_default().push((epoch, value)),
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.metrics.keys().map(String::as_str)
    }

    pub(crate) fn series(&self, name: &str) -> Option<&BTreeMap<usize, f64>> {
        self.series.get(name)
    }

    /// What a table's metric would have been, had the training ended at each epoch.
    pub(crate) fn points(&self, metric: &str) -> Points {
        let own = |name: &str| self.metrics.get(name).into_iter().flatten().copied();
        let sums = |points: &mut dyn Iterator<Item = (u32, f64)>| -> Points {
            let summing = |sum: &mut f64, (epoch, value)| {
                *sum += value;
                Some((epoch, *sum))
            };
            points.scan(0.0, summing).collect()
        };
        match metric {
            "reconstruction_error" => {
                let worst = |worst: &mut f64, (epoch, error): (_, f64)| {
                    *worst = error.max(*worst);
                    Some((epoch, *worst))
                };
                own(metric).scan(0.0, worst).collect()
            }
            _ if self.metrics.contains_key(metric) => own(metric).collect(),
            "epochs" => own("learning_rate").map(|(epoch, _)| (epoch, epoch.into())).collect(),
            "train_seconds" => {
                let both = own("forward_seconds").zip(own("backward_seconds"));
                sums(&mut both.map(|((epoch, forward), (_, backward))| (epoch, forward + backward)))
            }
            "train_nfe_forward" | "train_nfe_backward" => {
                let sums = sums(&mut own(&metric["train_".len()..])).into_iter().zip(1..);
                sums.map(|((epoch, sum), count)| (epoch, sum / f64::from(count))).collect()
            }
            _ => own(&format!("test.{metric}")).collect(),
        }
    }
}

impl Results {
    /// The trainings whose curves the report needs, now that all rows are in.
    pub fn wanted_curves(&self) -> Result<Vec<TrainingId>, AnalysisError> {
        let mut wanted = Vec::new();
        for layout in self.layouts() {
            if layout.epoch != Epoch::Last {
                let candidates = layout.rows.iter().flat_map(|row| &row.candidates);
                wanted.extend(
                    candidates.flat_map(|candidate| self.of_condition(candidate.condition)),
                );
            } else if !layout.plots.is_empty() {
                let chosen = Selection::new(self, layout).chosen()?;
                wanted.extend(layout.plots.iter().flat_map(|it| plot::records(self, it, &chosen)));
            }
        }
        Ok(wanted.into_iter().map(|record| record.training).unique().collect())
    }

    /// Where a training's curve goes.
    pub fn curve_mut(&mut self, training: TrainingId) -> &mut Curve {
        self.curves.entry(training).or_default()
    }

    pub(crate) fn points(&self, record: &Record, metric: &str) -> Points {
        let curve = self.curves.get(&record.training);
        curve.map(|curve| curve.points(metric)).unwrap_or_default()
    }
}
