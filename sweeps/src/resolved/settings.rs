use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Choice, FieldOptions, Integrator, Model, Nets, Split, Tolerance, is_neutral};
use crate::registry::program;

/// One point of a sweep with one seed: everything that a worker needs to train a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// Every random stream but the split's derives from it.
    pub seed: u64,
    /// What all seeds of the point share.
    pub settings: Settings,
}

/// The settings of a training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The data, the networks around the field, and the loss.
    pub task: Choice,
    /// The equation around the field.
    pub model: Model,
    /// The shape of the field.
    pub field: FieldOptions,
    /// The networks that replace the task's own.
    #[serde(default, skip_serializing_if = "is_neutral")]
    pub nets: Nets,
    /// One solver, or [`Integrator::Random`] with given probabilities.
    pub solver: Integrator,
    /// How gradients pass through a solve.
    pub gradient: Gradient,
    /// Sorted by name, each at most once. Empty for `none`.
    #[serde(default)]
    pub regularizer: Vec<Choice>,
    /// Passes over the training set.
    pub epochs: u32,
    /// Samples in a training batch.
    pub batch_size: usize,
    /// Samples in a test or validation batch.
    pub test_batch_size: usize,
    /// The rate that the schedule starts from.
    pub learning_rate: f64,
    /// The update rule.
    pub optimizer: Optimizer,
    /// How the rate changes.
    pub schedule: Schedule,
    /// The largest global norm of a gradient.
    pub clip: Option<f64>,
    /// The most training samples to use.
    pub train_limit: Option<usize>,
    /// The most test samples to use.
    pub test_limit: Option<usize>,
    /// Puts the test metrics on the curve once in this many epochs.
    pub evaluate_every: Option<u32>,
    /// The precision of weights and states.
    pub dtype: Dtype,
    /// What the layers' products are rounded to, if that is coarser than `dtype`.
    pub precision: Option<Precision>,
    /// The most steps that one solve may attempt.
    pub max_steps: usize,
    /// The most calls of the field that one solve may make.
    pub max_nfe: Option<usize>,
    /// The kind of device that must run it, if any.
    pub device: Option<DeviceKind>,
    /// A program's settings. Of the others it uses `task` alone.
    #[serde(default, skip_serializing_if = "is_neutral")]
    pub config: Map<String, Value>,
    /// Whether it is cut down to a few steps, which no real result may come from.
    #[serde(default, skip_serializing_if = "is_neutral")]
    pub is_smoke: bool,
}

impl Settings {
    /// Whether the task is a program of the user's.
    pub fn is_program(&self) -> bool {
        self.task.name == program::NAME
    }

    /// The task's `split`.
    pub fn split(&self) -> Split {
        self.task
            .options
            .get("split")
            .and_then(|split| Split::deserialize(split).ok())
            .unwrap_or_default()
    }

    /// How many of a dataset's training samples leave `train_limit` once the validation set is held out.
    pub fn samples_needed(&self) -> Option<usize> {
        self.train_limit
            .map(|limit| (limit as f64 / (1.0 - self.split().validation)).ceil() as usize)
    }
}

/// How gradients pass through a solve.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gradient {
    /// Through the solver's own steps: exact.
    Backprop,
    /// The continuous adjoint, solved backwards with the same method.
    Adjoint {
        /// Of the backward solve, where it differs from the forward one's.
        tolerance: Option<Tolerance>,
    },
    /// The adjoint, with the parameters left out of its error norm.
    Seminorm {
        /// Of the backward solve, where it differs from the forward one's.
        tolerance: Option<Tolerance>,
    },
}

/// The update rule.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Optimizer {
    /// Adam, with β = (0.9, 0.999) and ε = 1e-8.
    Adam,
    /// Adamax, with the same constants.
    Adamax,
    /// Stochastic gradient descent, without dampening.
    Sgd {
        /// The fraction of the velocity that each update keeps.
        momentum: f64,
    },
}

/// How the learning rate changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// It does not.
    Constant,
    /// It drops at given epochs.
    Steps {
        /// The rate drops once this many epochs have finished. Ascending.
        epochs: Vec<u32>,
        /// What each drop multiplies it by.
        factor: f64,
    },
    /// It decays with the number of updates.
    Exponential {
        /// What each decay multiplies it by.
        factor: f64,
        /// Updates between decays.
        every: u32,
        /// Decay stops at this rate.
        floor: f64,
    },
}

/// The precision of weights and states.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dtype {
    /// Single precision.
    Float32,
    /// Double precision.
    Float64,
}

impl Dtype {
    /// Its name, and the relative gap between its neighbouring numbers.
    pub(crate) fn resolution(self) -> (&'static str, f64) {
        match self {
            Self::Float32 => ("float32", f32::EPSILON.into()),
            Self::Float64 => ("float64", f64::EPSILON),
        }
    }
}

/// A coarser precision for the factors of matrix products.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// Ten bits of mantissa, on a GPU's tensor cores.
    Tf32,
}

/// A kind of device that a training can insist on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviceKind {
    /// A CPU core.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
}
