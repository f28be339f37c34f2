//! The linear change of variables between a model's state and the one that its solver moves.

use super::State;
use crate::{Tensor, map};

/// A triangular map of the position and the momentum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StateMap {
    /// What the position is multiplied by.
    pub(super) position: f64,
    /// The new momentum's multiples of the old position and the old momentum, unless it is unchanged.
    pub(super) momentum: Option<[f64; 2]>,
}

impl StateMap {
    const IDENTITY: Self = Self { position: 1.0, momentum: None };

    /// The mapped state, with any log-density changed by the volume that the map makes.
    pub fn apply(self, mut state: State) -> State {
        if self == Self::IDENTITY {
            return state;
        }
        let mut volume = self.position;
        if let Some(([by_position, own], momentum)) = self.momentum.zip(state.momentum.as_mut()) {
            *momentum =
                Tensor::combine(&[(by_position.into(), &state.position), (own.into(), momentum)]);
            volume *= own;
        }
        let change = -volume.ln() * state.position.shape().features() as f64;
        let log_density =
            state.log_density.map(|log_density| map!(|log_density, change| log_density + change));
        State { position: state.position.scaled(self.position), log_density, ..state }
    }

    /// The cotangent of [`StateMap::apply`]'s argument. A momentum that is absent counts as zero.
    pub fn backward(self, cotangent: State) -> State {
        if self == Self::IDENTITY {
            return cotangent;
        }
        let position = cotangent.position.scaled(self.position);
        match self.momentum.zip(cotangent.momentum.as_ref()) {
            Some(([by_position, own], by_momentum)) => State {
                position: position.plus(&by_momentum.scaled(by_position)),
                momentum: Some(by_momentum.scaled(own)),
                ..cotangent
            },
            None => State { position, ..cotangent },
        }
    }
}
