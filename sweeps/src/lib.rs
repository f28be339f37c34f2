//! The sweep language of odesweep: a YAML file in, trainings with lasting identities out.
//!
//! ```
//! use odesweep_sweeps::{Registry, Sweep};
//!
//! let text = "
//! name: solvers
//! task: point_cloud
//! seeds: 2
//! grid:
//!   solver: [dopri5, rk4]
//!   tolerance: [1e-3, 1e-5]
//! ";
//! let sweep = Sweep::parse(text, &[], &Registry::builtin())?;
//!
//! // rk4 has no tolerance, so there are three cells, not four.
//! assert_eq!(sweep.plan().trainings, 6);
//! # Ok::<(), odesweep_sweeps::SweepError>(())
//! ```
//!
//! A sweep passes through these stages, none of which does any I/O:
//!
//! | Module | Gives |
//! | --- | --- |
//! | `yaml` | A tree whose nodes know where they were written, with overrides applied |
//! | `check` | For each key, the space of its values, checked against the [`Registry`] |
//! | `expand` | The grids' points, with defaults filled in and what has no effect dropped |
//! | `resolved` | [`Training`]s and [`Evaluation`]s, which `identity` hashes |
//! | [`report`] | Which of them each row of a table shows |

mod caveat;
mod check;
mod error;
mod expand;
mod file;
mod identity;
mod needs;
mod path;
pub mod registry;
pub mod report;
mod resolved;
mod resources;
mod row;
mod selector;
mod series;
mod space;
mod sweep;
mod value;
mod yaml;

pub use caveat::Caveat;
pub use error::{Location, Problem, SweepError};
pub use identity::{EvaluationId, TrainingId};
pub use needs::Needs;
pub use registry::Registry;
pub use resolved::*;
pub use resources::Resources;
pub use row::{Labels, Metrics, Row, Status};
pub use series::SeriesPoint;
pub use sweep::{Plan, PlannedEvaluation, PlannedTraining, Sweep};
pub use yaml::MAX_FILE_BYTES;

/// The sweeps that ship with odesweep: each one's name and text.
pub const BUNDLED: &[(&str, &str)] = &[
    ("quickstart", include_str!("../quickstart.yaml")),
    ("dise-mnist", include_str!("../dise-mnist.yaml")),
    ("dise-physionet", include_str!("../dise-physionet.yaml")),
    ("dise-cnf", include_str!("../dise-cnf.yaml")),
    ("nesterov-silverbox", include_str!("../nesterov-silverbox.yaml")),
    ("nesterov-point-cloud", include_str!("../nesterov-point-cloud.yaml")),
    ("nesterov-mnist", include_str!("../nesterov-mnist.yaml")),
    ("nesterov-cifar10", include_str!("../nesterov-cifar10.yaml")),
    ("nesterov-walker2d", include_str!("../nesterov-walker2d.yaml")),
    ("nesterov-human-activity", include_str!("../nesterov-human-activity.yaml")),
    ("nesterov-ffjord", include_str!("../nesterov-ffjord.yaml")),
    ("nesterov-stability", include_str!("../nesterov-stability.yaml")),
    ("nesterov-factor", include_str!("../nesterov-factor.yaml")),
    ("nesterov-direct", include_str!("../nesterov-direct.yaml")),
    ("nesterov-seminorm", include_str!("../nesterov-seminorm.yaml")),
];
