use serde::{Deserialize, Serialize};

/// The networks that a sweep gives in place of its task's. An empty list leaves the task's own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Nets {
    /// Makes the ODE's state from an input.
    pub stem: Vec<Layer>,
    /// The learned function f.
    pub field: Vec<Layer>,
    /// Makes the prediction from the final position.
    pub head: Vec<Layer>,
}

/// One layer. The width of its input follows from the layers before it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    /// Gives the next layer the time as one more input.
    Time,
    /// An affine map of all its input's values.
    Dense(Width),
    /// A square convolution.
    Conv {
        /// Output channels.
        channels: Width,
        /// The window's side.
        kernel: usize,
        /// Pixels between windows.
        stride: usize,
        /// Zeros added on each side.
        padding: usize,
    },
    /// Normalises this many groups of channels.
    GroupNorm(usize),
    /// The first half of the channels, times the sigmoid of the second.
    Gate,
    /// The mean over the pixels.
    MeanPool,
    /// A nonlinearity.
    Activation(Activation),
}

impl Layer {
    pub(crate) fn fixed_width(&self) -> Option<usize> {
        match self {
            Self::Dense(Width::Fixed(width)) | Self::Conv { channels: Width::Fixed(width), .. } => {
                Some(*width)
            }
            _ => None,
        }
    }
}

/// How many values, or channels, a layer gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Width {
    /// This many.
    Fixed(usize),
    /// As many as the model's position has. In a stem, as many as its input.
    State,
    /// As many as the network must give.
    Output,
}

/// A nonlinearity, as PyTorch defines it with its default arguments.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "they are PyTorch's names")]
pub enum Activation {
    Identity,
    Relu,
    LeakyRelu,
    Elu,
    Tanh,
    Hardtanh,
    Sigmoid,
    Softplus,
}
