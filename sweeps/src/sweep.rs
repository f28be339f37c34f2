//! A checked sweep and its trainings.

use serde::Serialize;

use crate::{Evaluation, Labels, Training};

/// The largest sweep file, in bytes.
pub const MAX_FILE_BYTES: usize = 1 << 20;

/// The tasks, models, solvers and regularisers that a sweep can name. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Registry;

impl Registry {
    /// Everything that odesweep ships.
    pub fn builtin() -> Self {
        Self
    }
}

/// Where in its input a sweep is wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    /// In the file. Both count from 1.
    File {
        /// The line.
        line: usize,
        /// The column, in characters.
        column: usize,
    },
    /// In this `key=value` override.
    Override(String),
}

/// Why a sweep was refused. It displays as its message and the nearest name, without the location.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{problem}")]
pub struct SweepError {
    /// Where.
    pub location: Location,
    /// What is wrong.
    pub problem: String,
}

/// A sweep file, checked and counted.
#[derive(Debug, Clone)]
pub struct Sweep {
    plan: Plan,
}

/// How much work a sweep is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Plan {
    /// The sweep's name.
    pub name: String,
    /// Cells times seeds.
    pub trainings: u64,
    /// Rows of its export.
    pub evaluations: u64,
    /// Distinct settings to train.
    pub cells: u64,
    /// Seeds of each cell.
    pub seeds: u64,
    /// Points of the grids that repeat an earlier one once settings with no effect are dropped.
    pub collapsed: u64,
    /// Points of the grid that `exclude` removed.
    pub excluded: u64,
    /// The names of the tasks that it trains on.
    pub tasks: Vec<String>,
}

/// A training in its place in a sweep. No two of a sweep have the same identity.
#[derive(Debug, Clone, PartialEq)]
pub struct PlannedTraining {
    /// What to train.
    pub training: Training,
    /// `model`, `solver`, `tolerance`, `regularizer`, and every other axis over trainings.
    pub labels: Labels,
    /// At least one. Two can share an identity, as when `as_trained` stands beside the same solver
    /// by name: that is one piece of work, and two rows.
    pub evaluations: Vec<PlannedEvaluation>,
}

/// An evaluation in its place in a sweep.
#[derive(Debug, Clone, PartialEq)]
pub struct PlannedEvaluation {
    /// What to evaluate.
    pub evaluation: Evaluation,
    /// `integrator`, and every other axis of `evaluate`.
    pub labels: Labels,
}

impl Sweep {
    /// Reads and checks the text of a sweep file, after applying `overrides` of the form `key=value`.
    pub fn parse(
        _text: &str,
        _overrides: &[String],
        _registry: &Registry,
    ) -> Result<Self, SweepError> {
        Err(SweepError {
            location: Location::File { line: 1, column: 1 },
            problem: "no sweep can be read yet".into(),
        })
    }

    /// Its name, which is safe to use as the name of a file.
    pub fn name(&self) -> &str {
        &self.plan.name
    }

    /// Its counts.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Its trainings, resolved as they are asked for. The first seed of every cell comes before
    /// any second one, so that a table fills evenly.
    pub fn trainings(&self) -> impl Iterator<Item = PlannedTraining> + Send + '_ {
        std::iter::empty()
    }
}
