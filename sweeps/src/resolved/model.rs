use serde::{Deserialize, Serialize};

/// The differential equation around the field. The language's seven models are five equations:
/// `hbnode` and `nesterov` are their generalised forms with σ the identity and ξ = 0.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    /// h' = f(t, h).
    Node,
    /// [`Model::Node`] on a state with zeros appended.
    Anode {
        /// How many features, or channels, are appended.
        augment: usize,
    },
    /// h' = v, v' = f(t, h, v).
    Sonode,
    /// h' = σ(v), v' = f(t, h) − γv − ξh.
    HeavyBall {
        /// The activation on the momentum.
        sigma: Sigma,
        /// The restoring force. Learned through a softplus.
        xi: Coefficient,
        /// The damping. Learned through a sigmoid.
        gamma: Coefficient,
    },
    /// Nesterov's accelerated gradient flow, whose damping is r/t.
    Nesterov {
        /// Which of its three equations is integrated.
        form: Form,
        /// The activation on the momentum, the field and the time factor.
        sigma: Sigma,
        /// The restoring force. Learned through a softplus.
        xi: Coefficient,
        /// Nesterov's factor.
        r: f64,
    },
}

/// The activation σ of the generalised momentum models.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sigma {
    /// No activation.
    Identity,
    /// The hyperbolic tangent.
    Tanh,
    /// A clamp to ± this limit.
    Hardtanh(f64),
}

/// A scalar of a model's equation.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coefficient {
    /// Always this value.
    Fixed(f64),
    /// Trained with the weights.
    Learned {
        /// The parameter's first value, before the softplus or sigmoid.
        start: f64,
    },
}

/// The equations that go by the name NesterovNODE.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// The paper's differential-algebraic system (its Eq. 14 and 15).
    Paper,
    /// What the authors' released code integrates.
    Code,
    /// The second-order equation itself (Eq. 9 and 10).
    Direct,
}

/// The shape of the task's own network f.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldOptions {
    /// Units, or channels, of each hidden layer.
    pub width: usize,
}
