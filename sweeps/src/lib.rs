//! The sweep language of odesweep: checks, expansion and identity

mod identity;
mod resolved;
mod row;
mod sweep;

pub use identity::{EvaluationId, TrainingId};
pub use resolved::*;
pub use row::{Labels, Metrics, Row, Status};
pub use sweep::*;
