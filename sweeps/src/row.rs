//! Results, in the form in which they travel from the store to the tables.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{EvaluationId, TrainingId};

/// Measurements by name. All are finite.
pub type Metrics = IndexMap<String, f64>;

/// The text of each axis at one point, by the axis's name. An axis with no effect there is absent.
pub type Labels = IndexMap<String, String>;

/// Where a training or an evaluation stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It waits for a worker.
    Pending,
    /// A worker holds it.
    Running,
    /// It ran to its end.
    Succeeded,
    /// A state or a gradient stopped being finite, or the step size underflowed. A result: never retried.
    Diverged,
    /// A solve passed `max_steps` or `max_nfe`. A result: never retried.
    OverBudget,
    /// The machinery failed on every attempt, or a program ended with an error.
    Failed,
    /// Its sweep stopped it early, because other candidates did better.
    Pruned,
    /// Its sweep was cancelled before it finished.
    Cancelled,
}

impl Status {
    /// Every status.
    pub const ALL: [Self; 8] = [
        Self::Pending,
        Self::Running,
        Self::Succeeded,
        Self::Diverged,
        Self::OverBudget,
        Self::Failed,
        Self::Pruned,
        Self::Cancelled,
    ];

    /// Its name in exports and in the store.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Diverged => "diverged",
            Self::OverBudget => "over_budget",
            Self::Failed => "failed",
            Self::Pruned => "pruned",
            Self::Cancelled => "cancelled",
        }
    }

    /// The status with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.as_str() == name)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One evaluation of one training, finished or not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// The training's identity.
    pub training: TrainingId,
    /// The evaluation's identity.
    pub evaluation: EvaluationId,
    /// The training's seed.
    pub seed: u64,
    /// Its condition's position among those of the sweep as it was submitted.
    pub condition: u32,
    /// That condition's labels, in its first row at least.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub labels: Option<Labels>,
    /// The evaluation's status, or the training's if that did not succeed.
    pub status: Status,
    /// Why it did not succeed.
    pub reason: Option<String>,
    /// How many times the training was leased.
    pub attempts: u32,
    /// The processor that trained it, or each of those that trained a part.
    pub hardware: Option<String>,
    /// The processor that evaluated it.
    pub evaluation_hardware: Option<String>,
    /// The training's [`Metrics`] and the evaluation's, as JSON. A reader of many rows need not build them.
    pub metrics_json: [String; 2],
}

impl Row {
    /// The training's metrics and the evaluation's.
    pub fn metrics(&self) -> serde_json::Result<Metrics> {
        let each = self.metrics_json.iter().map(|json| serde_json::from_str::<Metrics>(json));
        each.flatten_ok().collect()
    }
}
