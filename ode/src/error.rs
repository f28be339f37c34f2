//! Why a solve stopped.

use std::fmt;

/// How far a solve had come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    /// The time reached; under per-sample control, by the sample with the shortest step.
    pub time: f64,
    /// The size of the step being tried.
    pub step: f64,
    /// Steps accepted.
    pub accepted: usize,
    /// Steps rejected.
    pub rejected: usize,
    /// Calls of the field.
    pub nfe: usize,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { time, step, accepted, rejected, nfe } = self;
        write!(
            f,
            "at t = {time:.6}, step size {step:.3e} ({accepted} steps accepted, {rejected} rejected, NFE {nfe})"
        )
    }
}

/// A solve that could not start or finish.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SolveError {
    /// No output time was given.
    #[error("a solve needs at least one time")]
    NoTimes,
    /// An output time is infinite or NaN.
    #[error("the time at index {index} is not finite")]
    NonFiniteTime {
        /// Its position among the times.
        index: usize,
    },
    /// An output time runs against the direction of those before it.
    #[error("times must all rise or all fall, and the one at index {index} turns back")]
    UnorderedTimes {
        /// Its position among the times.
        index: usize,
    },
    /// The settings cannot work together.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The step became too short to move the time: the solution blows up, or the field is stiff.
    #[error("the step size underflowed {0}")]
    StepUnderflow(Progress),
    /// The state or its slope is infinite or NaN.
    #[error("the state is not finite {0}")]
    NonFiniteState(Progress),
    /// The state is finite, but its gradient is not.
    #[error("the gradient is not finite {0}")]
    NonFiniteGradient(Progress),
    /// One more step would pass [`Budget::steps`](crate::Budget).
    #[error("the budget of steps ran out {0}")]
    TooManySteps(Progress),
    /// One more step would pass [`Budget::nfe`](crate::Budget).
    #[error("the budget of NFE ran out {0}")]
    TooManyCalls(Progress),
}
