//! The metrics that a report can name.

use itertools::Itertools;

use super::Column;
use crate::error::{Checked, Origin, Problem};
use crate::expand::Demands;
use crate::registry::{Family, Registry};

const OF_A_TRAINING: [&str; 8] = [
    "parameters",
    "train_loss",
    "train_nfe_forward",
    "train_nfe_backward",
    "train_seconds",
    "epochs",
    "reconstruction_error",
    "peak_memory_gib",
];

/// Those that only an epoch has.
const OF_AN_EPOCH: [&str; 6] = [
    "train_penalty",
    "nfe_forward",
    "nfe_backward",
    "forward_seconds",
    "backward_seconds",
    "learning_rate",
];

/// Those of an evaluation come before and after the task's own.
const LEADING: [&str; 2] = ["nfe", "loss"];
const TRAILING: [&str; 3] = ["nfe_total", "seconds", "seconds_per_nfe"];

const VALIDATION: &str = "validation.";

/// The metrics of a sweep's tasks.
#[derive(Debug, Clone)]
pub(crate) struct Catalogue {
    of_an_evaluation: Vec<&'static str>,
    /// Of a table that names none.
    pub(super) columns: Vec<Column>,
    /// Whether they are a program's, which can have any name.
    pub(super) is_open: bool,
}

impl Catalogue {
    pub(crate) fn new(demands: &Demands, registry: &Registry) -> Self {
        let own = demands.samples.keys().flat_map(|task| registry.task(task).task.metrics).copied();
        Self {
            of_an_evaluation: LEADING.into_iter().chain(own).chain(TRAILING).unique().collect(),
            columns: demands.columns.iter().map(|&name| Column::of_metric(name)).collect(),
            is_open: registry.is_for_a_program(),
        }
    }

    pub(crate) fn metrics(&self) -> impl Iterator<Item = &'static str> {
        let known = OF_A_TRAINING.into_iter().chain(self.of_an_evaluation.iter().copied());
        known.filter(|_| !self.is_open)
    }

    /// Of a program's metrics, only the name can tell.
    pub(super) fn is_of_the_test_set(&self, metric: &str) -> bool {
        if self.is_open {
            return metric
                .to_lowercase()
                .split(['.', '_', '/', '-'])
                .any(|word| word.starts_with("test"));
        }
        !needs_validation(metric) && !OF_A_TRAINING.contains(&metric)
    }

    /// Whether a curve has it only under `evaluate_every`.
    pub(super) fn is_evaluated(&self, metric: &str) -> bool {
        !self.is_open && (needs_validation(metric) || self.of_an_evaluation.contains(&metric))
    }

    /// Refuses a name that no curve has.
    pub(super) fn check_on_a_curve(
        &self,
        name: &str,
        origin: Origin,
        registry: &Registry,
    ) -> Checked<()> {
        if self.is_open || OF_AN_EPOCH.contains(&name) {
            return Ok(());
        }
        self.check(name, origin, &OF_AN_EPOCH, registry)
    }

    /// Refuses a name that is no metric. `others` are the further names that would have been valid.
    pub(super) fn check(
        &self,
        name: &str,
        origin: Origin,
        others: &[&str],
        registry: &Registry,
    ) -> Checked<()> {
        if self.is_open && !others.contains(&name) {
            return Ok(());
        }
        let shares = registry
            .members(Family::Solvers(&[]))
            .into_iter()
            .map(|solver| format!("share.{}", solver.name));
        let measured =
            self.of_an_evaluation.iter().map(|&name| name.to_owned()).chain(shares).collect_vec();
        let validation = measured.iter().map(|name| format!("{VALIDATION}{name}")).collect_vec();
        let valid = measured
            .into_iter()
            .chain(OF_A_TRAINING.map(str::to_owned))
            .chain(validation)
            .collect_vec();

        // A method's second candidate has the share `share.euler_2`.
        let first_candidate = match name.rsplit_once('_') {
            Some((first, number)) if name.contains("share.") && number.parse::<u32>().is_ok() => {
                first
            }
            _ => name,
        };
        if valid.iter().any(|metric| metric == first_candidate) {
            return Ok(());
        }
        Err(Problem::unknown(
            "metric",
            name,
            valid.iter().map(String::as_str).chain(others.iter().copied()),
        )
        .at(origin))
    }
}

pub(super) fn needs_validation(metric: &str) -> bool {
    metric.starts_with(VALIDATION)
}
