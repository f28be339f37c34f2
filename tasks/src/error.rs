//! What stops a training.

use odesweep_nets::{GpuError, ShapeError};
use odesweep_ode::SolveError;
use odesweep_sweeps::Status;

/// A fault of the machinery or of its inputs. A training that diverges is not one: that is an outcome.
#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    /// The sweep's registry has a name that this build cannot run.
    #[error("this build has no {kind} named `{name}`")]
    Unknown {
        /// A task, a solver or a regulariser.
        kind: &'static str,
        /// Its name.
        name: String,
    },
    /// A choice's options are not those of its description.
    #[error("bad options: {0}")]
    Options(#[from] serde_json::Error),
    /// The settings give a network that does not fit its input.
    #[error(transparent)]
    Shape(#[from] ShapeError),
    /// The task has a dataset, and was given none.
    #[error("the task was given no data")]
    NoData,
    /// The data cannot fill the parts that the settings ask for.
    #[error("there is too little data: {0}")]
    TooLittleData(&'static str),
    /// The user's own file cannot be used.
    #[error(transparent)]
    File(#[from] odesweep_frames::FrameError),
    /// A model cannot be used as it was asked to be.
    #[error("{0}")]
    Model(String),
    /// The prepared data could not be read.
    #[error("the prepared data could not be read: {0}")]
    Io(#[from] std::io::Error),
    /// Prepared data or a checkpoint is not a safetensors file with the arrays that the task needs.
    #[error("prepared data or a checkpoint is damaged: {0}")]
    Arrays(#[from] safetensors::SafeTensorError),
    /// The GPU could not be used.
    #[error(transparent)]
    Gpu(#[from] GpuError),
    /// The caller answered [`Next::Stop`](crate::Next::Stop).
    #[error("the training was stopped")]
    Stopped,
    /// The solver refused its settings or its times.
    #[error(transparent)]
    Solver(SolveError),
}

/// Why a batch gave no result.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Stop {
    #[error(transparent)]
    Solve(#[from] SolveError),
    #[error("the {0} is not finite")]
    NonFinite(&'static str),
}

impl Stop {
    /// The status of the trial that this ends, unless it is no fault of the model's.
    pub(crate) fn status(&self) -> Result<Status, TaskError> {
        use SolveError::{
            NonFiniteGradient, NonFiniteState, StepUnderflow, TooManyCalls, TooManySteps,
        };
        match self {
            Self::NonFinite(_)
            | Self::Solve(StepUnderflow(_) | NonFiniteState(_) | NonFiniteGradient(_)) => {
                Ok(Status::Diverged)
            }
            Self::Solve(TooManySteps(_) | TooManyCalls(_)) => Ok(Status::OverBudget),
            Self::Solve(other) => Err(TaskError::Solver(other.clone())),
        }
    }
}
