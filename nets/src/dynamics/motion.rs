//! The equations of motion of the seven models.

use std::ops::Range;

use super::StateMap;
use crate::{Activation, Tensor};

/// A coefficient that is given, or learned through a function that keeps it in range.
#[derive(Clone, Debug, PartialEq)]
pub enum Coefficient {
    /// This value.
    Fixed(f64),
    /// The parameter at this place in the field's layout, before its sigmoid (γ) or softplus (ξ).
    Learned(Range<usize>),
}

impl Coefficient {
    /// Its value, and the derivative of that by its parameter.
    pub(super) fn read(&self, parameters: &Tensor, through: Activation) -> (f64, f64) {
        match self {
            Self::Fixed(value) => (*value, 0.0),
            Self::Learned(place) => {
                let value = through.apply(parameters.read_row(place.clone()).to_vec()[0]);
                (value, through.times_slope(value, 1.0))
            }
        }
    }
}

/// Which equation a Nesterov model integrates, with `k = τ^(-r/2) e^(τ/2)` and `a = r/(2τ) - 1/2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Equation 15 of the paper: `h = σ(k) u`, `u' = σ(v)`, `v' = -v - σ(f(h)) - ξ h`.
    Paper,
    /// The authors' code: `m = (a u + v) / k`, `u' = σ(m)`, `v' = σ(f(u)) - m - ξ u`.
    Code,
    /// Equation 10, before any change of variable: `u' = σ(v)`, `v' = -(r/τ) v - σ(f(u)) - ξ u`.
    Direct,
}

/// How the state moves under the learned function `f`.
#[derive(Clone, Debug, PartialEq)]
pub enum Motion {
    /// NODE and ANODE: `u' = f(u)`.
    FirstOrder,
    /// SONODE: `u' = v`, `v' = f([u, v])`.
    SecondOrder,
    /// HBNODE and GHBNODE: `u' = σ(-v)`, `v' = f(u) - γ v + ξ u`.
    HeavyBall {
        /// A bounded odd function, or the identity.
        sigma: Activation,
        /// The skip connection's strength.
        xi: Coefficient,
        /// The damping.
        gamma: Coefficient,
    },
    /// NesterovNODE and GNesterovNODE. Their coefficients are singular at 0, so they see `τ`: 1 + the time elapsed.
    Nesterov {
        /// The equation.
        form: Form,
        /// A bounded odd function, or the identity.
        sigma: Activation,
        /// The skip connection's strength.
        xi: Coefficient,
        /// The Nesterov factor.
        r: f64,
    },
}

/// The coefficients of `u' = σ₁(α u + β v)`, `v' = s σ₂(f(κ u)) + μ u + ν v`, which is every damped model.
/// Those that vary come with their derivative by `τ`.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub(super) alpha: [f64; 2],
    pub(super) beta: [f64; 2],
    pub(super) kappa: [f64; 2],
    pub(super) mu: [f64; 2],
    pub(super) nu: [f64; 2],
    pub(super) s: f64,
    pub(super) mu_by_xi: f64,
}

fn k(tau: f64, r: f64) -> f64 {
    tau.powf(-r / 2.0) * (tau / 2.0).exp()
}

impl Motion {
    /// Whether the state has a momentum.
    pub fn has_momentum(&self) -> bool {
        *self != Self::FirstOrder
    }

    /// What the data is multiplied by to give the starting position.
    pub fn input_scale(&self) -> f64 {
        match self {
            Self::Nesterov { form: Form::Paper, .. } => 1.0 / self.output_scale(0.0),
            _ => 1.0,
        }
    }

    /// What the position is multiplied by, after this much time, to give the model's output.
    pub fn output_scale(&self, elapsed: f64) -> f64 {
        match *self {
            Self::Nesterov { form: Form::Paper | Form::Code, sigma, r, .. } => {
                sigma.apply(k(1.0 + elapsed, r))
            }
            _ => 1.0,
        }
    }

    /// From the model's state to the solver's, at the start.
    pub fn input_map(&self) -> StateMap {
        StateMap { position: self.input_scale(), momentum: None }
    }

    /// From the solver's state to the model's, after this much time.
    pub fn output_map(&self, elapsed: f64) -> StateMap {
        let (scale, tau) = (self.output_scale(elapsed), 1.0 + elapsed);
        let momentum = match *self {
            // The authors' `K (v - c K u)`. With no σ it is `k v - a h`, the velocity of the paper's `h`.
            Self::Nesterov { form: Form::Code, r, .. } => {
                let c = r / (2.0 * tau * k(tau, r)) - 0.5 / scale;
                Some([-c * scale * scale, scale])
            }
            _ => None,
        };
        StateMap { position: scale, momentum }
    }

    pub(super) fn terms(&self, tau: f64, xi: f64, gamma: f64) -> Terms {
        let fixed = |value| [value, 0.0];
        let plain = Terms {
            alpha: fixed(0.0),
            beta: fixed(1.0),
            kappa: fixed(1.0),
            mu: fixed(-xi),
            nu: fixed(-1.0),
            s: -1.0,
            mu_by_xi: -1.0,
        };
        let &Self::Nesterov { form, sigma, r, .. } = self else {
            return Terms {
                beta: fixed(-1.0),
                mu: fixed(xi),
                nu: fixed(-gamma),
                s: 1.0,
                mu_by_xi: 1.0,
                ..plain
            };
        };
        let a = r / (2.0 * tau) - 0.5;
        match form {
            Form::Direct => Terms { nu: [-r / tau, r / (tau * tau)], ..plain },
            Form::Paper => {
                let k = k(tau, r);
                let scale = sigma.apply(k);
                let kappa = [scale, sigma.times_slope(scale, -a * k)];
                Terms { kappa, mu: kappa.map(|kappa| -xi * kappa), mu_by_xi: -scale, ..plain }
            }
            Form::Code => {
                let rho = k(tau, r).recip();
                let (alpha, beta) =
                    ([a * rho, (a * a - r / (2.0 * tau * tau)) * rho], [rho, a * rho]);
                Terms {
                    alpha,
                    beta,
                    mu: [-alpha[0] - xi, -alpha[1]],
                    nu: beta.map(|beta| -beta),
                    s: 1.0,
                    ..plain
                }
            }
        }
    }
}
