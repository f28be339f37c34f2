//! Elementwise nonlinearities. Their derivatives are functions of their output, so a trace keeps no input.

use crate::{Math, Tensor, map};

/// A nonlinearity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activation {
    /// None.
    #[default]
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// `x`, times this positive slope where it is negative.
    LeakyRelu(f64),
    /// `x`, or `e^x - 1` where it is negative.
    Elu,
    /// The hyperbolic tangent.
    Tanh,
    /// `x`, clamped to within this limit of 0.
    Hardtanh(f64),
    /// `1 / (1 + e^-x)`.
    Sigmoid,
    /// `ln(1 + e^x)`.
    Softplus,
}

impl Activation {
    /// Its value at `x`.
    #[inline(always)]
    pub fn apply<M: Math>(self, x: M) -> M {
        match self {
            Self::Identity => x,
            Self::Relu => (-x).if_positive(x.constant(0.0), x),
            Self::LeakyRelu(slope) => x.if_positive(x, x * slope),
            Self::Elu => x.if_positive(x, x.exp_m1()),
            Self::Tanh => x.tanh(),
            Self::Hardtanh(limit) => (x.abs() + -limit).if_positive(x.sign() * limit, x),
            Self::Sigmoid => x.sigmoid(),
            Self::Softplus => x.softplus(),
        }
    }

    /// `factor` times its derivative, at the point where its value is `y`.
    #[inline(always)]
    pub fn times_slope<M: Math>(self, y: M, factor: M) -> M {
        match self {
            Self::Identity => factor,
            Self::Relu => y.if_positive(factor, y.constant(0.0)),
            Self::LeakyRelu(slope) => y.if_positive(factor, factor * slope),
            Self::Elu => y.if_positive(factor, factor * (y + 1.0)),
            Self::Tanh => factor * (y * y).complement(),
            Self::Hardtanh(limit) => {
                (y.constant(limit) - y.abs()).if_positive(factor, y.constant(0.0))
            }
            Self::Sigmoid => factor * y * y.complement(),
            Self::Softplus => -factor * (-y).exp_m1(),
        }
    }

    /// Its second derivative over its first, at the point where its value is `y`.
    #[inline(always)]
    pub fn bend<M: Math>(self, y: M) -> M {
        match self {
            Self::Identity | Self::Relu | Self::LeakyRelu(_) | Self::Hardtanh(_) => y.constant(0.0),
            Self::Elu => y.if_positive(y.constant(0.0), y.constant(1.0)),
            Self::Tanh => y * -2.0,
            Self::Sigmoid => (y * 2.0).complement(),
            Self::Softplus => (-y).exp(),
        }
    }

    /// Whether its second derivative is anywhere other than 0.
    pub(crate) fn is_curved(self) -> bool {
        matches!(self, Self::Elu | Self::Tanh | Self::Sigmoid | Self::Softplus)
    }

    /// [`Activation::apply`] on a tensor.
    pub fn forward(self, x: Tensor) -> Tensor {
        let this = self;
        if this == Self::Identity { x } else { map!(this as Activation, |x| this.apply(x)) }
    }

    /// [`Activation::times_slope`] on tensors.
    pub fn backward(self, y: &Tensor, factor: Tensor) -> Tensor {
        let this = self;
        if this == Self::Identity {
            factor
        } else {
            map!(this as Activation, |y, factor| this.times_slope(y, factor))
        }
    }
}
