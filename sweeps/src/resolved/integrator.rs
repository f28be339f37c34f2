use serde::{Deserialize, Serialize};

use super::is_neutral;

/// One way of testing a trained model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// What solves the test batches. `as_trained` has become the training's solver.
    pub integrator: Integrator,
}

/// A solver, or a policy that picks one for each batch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Integrator {
    /// The same solver for every batch.
    Solver(Solver),
    /// A candidate drawn at random.
    Random(Random),
    /// The candidate whose cost a trained regressor predicts to be lowest.
    Dise(Dise),
    /// The candidate whose true cost is lowest, which bounds what any selector can do.
    Oracle(Costs),
}

impl Integrator {
    /// Every solver that a batch can go to.
    pub fn candidates(&self) -> &[Solver] {
        match self {
            Self::Solver(solver) => std::slice::from_ref(solver),
            Self::Random(Random { candidates, .. })
            | Self::Dise(Dise { costs: Costs { candidates, .. }, .. })
            | Self::Oracle(Costs { candidates, .. }) => candidates,
        }
    }
}

/// Tells a policy's candidates apart, as in the metric `share.NAME`: each is named by its method,
/// and a method's second candidate is `euler_2`.
pub fn candidate_names(candidates: &[Solver]) -> Vec<String> {
    let name = |(index, Solver { method, .. }): (usize, &Solver)| match candidates[..index]
        .iter()
        .filter(|earlier| earlier.method == *method)
        .count()
    {
        0 => method.clone(),
        earlier => format!("{method}_{}", earlier + 1),
    };
    candidates.iter().enumerate().map(name).collect()
}

/// A method and its step control.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Solver {
    /// The method's name in the [`Registry`](crate::Registry).
    pub method: String,
    /// How it chooses its steps.
    pub stepping: Stepping,
}

/// How a solver chooses its steps.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stepping {
    /// Equal steps.
    Fixed {
        /// Their length, positive whichever way time runs.
        step: f64,
    },
    /// Steps that keep the error estimate within a tolerance.
    Adaptive {
        /// Relative tolerance.
        rtol: f64,
        /// Absolute tolerance.
        atol: f64,
        /// What the last step does.
        #[serde(default, skip_serializing_if = "is_neutral")]
        end: End,
        /// What shares a step size.
        #[serde(default, skip_serializing_if = "is_neutral")]
        error_norm: ErrorNorm,
    },
}

/// A relative and an absolute tolerance.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    /// Relative tolerance.
    pub rtol: f64,
    /// Absolute tolerance.
    pub atol: f64,
}

/// How an adaptive solve reaches the end of its interval.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    /// The last step is shortened, so the field never sees a time outside the interval.
    #[default]
    Land,
    /// The last step passes the end and is interpolated, as in torchdiffeq.
    Overshoot,
}

/// What an adaptive solver measures its error over.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorNorm {
    /// The batch is one system with one sequence of steps.
    #[default]
    Batch,
    /// Each sample has its own steps, so its answer does not depend on its batch.
    PerSample,
}

/// The policy `random`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Random {
    /// What it draws from. Under [`Distribution::Dise`], that selector's candidates.
    pub candidates: Vec<Solver>,
    /// How likely each candidate is.
    pub distribution: Distribution,
    /// Whether the probabilities hold on average or exactly.
    pub draw: Draw,
}

/// The probabilities of a random policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distribution {
    /// One for each candidate, in order, summing to 1. `uniform` resolves to this.
    Given(Vec<f64>),
    /// The shares of the batches that this selector gives to its candidates. Never a training's.
    Dise(Dise),
}

/// How a random policy assigns batches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Draw {
    /// Each batch draws on its own.
    Independent,
    /// Each candidate gets exactly its share, on batches chosen at random.
    FixedCounts,
}

/// The learned selector of the DISE paper.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dise {
    /// What it learns to predict.
    pub costs: Costs,
    /// Passes over the training batches' costs.
    pub epochs: u32,
}

/// What a candidate costs on a sample: NFE^`alpha` if its answer is correct, else `miss_cost`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Costs {
    /// The first is the reference, where a task defines "correct" as agreeing with one.
    pub candidates: Vec<Solver>,
    /// The exponent on NFE.
    pub alpha: f64,
    /// The cost of a wrong answer.
    pub miss_cost: f64,
    /// Always [`Latent::Shared`] on a task that samples no latent state.
    #[serde(default, skip_serializing_if = "is_neutral")]
    pub latent: Latent,
}

/// Whether the candidates start from the same sample of a latent state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Latent {
    /// One sample, so that differences between candidates are the solvers' own.
    #[default]
    Shared,
    /// A fresh sample for each candidate, as DISE's authors ran it.
    Resampled,
}
