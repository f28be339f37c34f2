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

mod bundled;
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
mod schema;
mod selector;
mod series;
mod smoke;
mod space;
mod sweep;
mod value;
mod yaml;

pub use bundled::{BUNDLED, Bundled};
pub use caveat::Caveat;
pub use error::{Location, Problem, SweepError};
pub use expand::Collapse;
pub use identity::{EvaluationId, TrainingId};
pub use needs::Needs;
pub use registry::Registry;
pub use resolved::*;
pub use resources::Resources;
pub use row::{Labels, Metrics, Row, Status};
pub use series::SeriesPoint;
pub use sweep::{Plan, PlannedEvaluation, PlannedTraining, Sweep};
pub use yaml::MAX_FILE_BYTES;
