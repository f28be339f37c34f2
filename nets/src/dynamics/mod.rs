//! A learned function, a model's equation of motion and the integrals beside them, as one field.

mod damped;
mod function;
mod low_rank;
mod motion;
mod state;
mod state_map;

use std::ops::Range;
use std::rc::Rc;

use odesweep_ode::{Differentiable, Field, Samplewise, Vector};

use damped::Damped;
pub use function::{Divergence, Function, Kept, LayerFunction, Outputs};
pub use low_rank::LowRankFunction;
pub use motion::{Coefficient, Form, Motion};
pub use state::{Gradient, State};
pub use state_map::StateMap;

use crate::{Layout, Number, Tensor, Trace, map};

/// The field of a neural ODE.
///
/// A state with a log-density is a flow, whose log-density moves against the field's divergence. A
/// state with a penalty integrates `kinetic * mean(y'²) / 2 + jacobian * roughness` over the time elapsed.
#[derive(Clone)]
pub struct Dynamics<'a> {
    function: Rc<dyn Function + 'a>,
    motion: &'a Motion,
    damped: Option<Damped<'a>>,
    direction: f64,
    parameters: Tensor,
    members: Rc<[Range<usize>]>,
    rate: Option<Samplewise>,
    /// The weight of the kinetic energy.
    pub kinetic: f64,
    /// The weight of the function's roughness.
    pub jacobian: f64,
}

/// What one call of the field keeps for its derivative.
pub struct Call {
    t: Samplewise,
    y: State,
    slope: State,
    /// The function's value, after any σ.
    value: Tensor,
    kept: Kept,
}

impl<'a> Dynamics<'a> {
    /// The field for a solve from `interval[0]` to `interval[1]`. The flat `parameters` follow `layout`,
    /// and hold the function's as well as any that the motion learns.
    pub fn new(
        function: Rc<dyn Function + 'a>,
        motion: &'a Motion,
        layout: &Layout,
        parameters: &Tensor,
        [start, end]: [f64; 2],
    ) -> Self {
        let direction = (end - start).signum();
        Self {
            function,
            motion,
            damped: Damped::new(motion, parameters, start, direction),
            direction,
            parameters: parameters.clone(),
            members: layout.entries().iter().map(|entry| entry.range.clone()).collect(),
            rate: None,
            kinetic: 0.0,
            jacobian: 0.0,
        }
    }

    /// This field times a rate for each sample, so that one solve moves each sample through its own span of time.
    pub fn at_rate(&self, rate: Samplewise) -> Self {
        Self { rate: Some(rate), ..self.clone() }
    }

    /// A slope or its cotangent, times the rate.
    fn hastened(&self, state: &State) -> State {
        self.rate.clone().map_or_else(|| state.clone(), |rate| State::combine(&[(rate, state)]))
    }

    /// Its equation of motion.
    pub fn motion(&self) -> &'a Motion {
        self.motion
    }

    /// The factor of each of the slope's squares in the penalty's slope.
    fn kinetic_share(&self, slope: &State) -> f64 {
        let size = slope.position.shape().features() * if slope.momentum.is_some() { 2 } else { 1 };
        self.direction * self.kinetic / (2 * size) as f64
    }

    fn penalty_slope(&self, slope: &State, roughness: Option<Tensor>) -> Tensor {
        let moving = [Some(&slope.position), slope.momentum.as_ref()]
            .into_iter()
            .flatten()
            .filter(|_| self.kinetic != 0.0);
        let energies =
            moving.map(|part| part.times(part).sum_per_sample().scaled(self.kinetic_share(slope)));
        let terms = energies
            .chain(roughness.map(|roughness| roughness.scaled(self.direction * self.jacobian)));
        terms
            .reduce(|sum, term| sum.plus(&term))
            .unwrap_or_else(|| slope.position.sum_per_sample().zeros_like())
    }
}

impl Field<State> for Dynamics<'_> {
    fn slope(&self, t: &Samplewise, y: &State) -> State {
        self.trace(t, y).0
    }
}

impl Differentiable<State> for Dynamics<'_> {
    type Trace = Call;
    type Gradient = Gradient;

    fn trace(&self, t: &Samplewise, y: &State) -> (State, Call) {
        let (position, momentum, outputs, kept) = match (&self.damped, self.motion) {
            (Some(damped), _) => {
                let ([du, dv], outputs, kept) = damped.slope(&*self.function, t, y);
                (du, Some(dv), outputs, kept)
            }
            (None, Motion::SecondOrder) => {
                let (outputs, kept) =
                    self.function.apply(t, &Tensor::concat(&[&y.position, y.velocity()]));
                (y.velocity().clone(), Some(outputs.value.clone()), outputs, kept)
            }
            (None, _) => {
                let (outputs, kept) = self.function.apply(t, &y.position);
                (outputs.value.clone(), None, outputs, kept)
            }
        };
        let log_density = outputs.divergence.map(|divergence| divergence.scaled(-1.0));
        let mut slope = State { position, momentum, log_density, penalty: None, ..*y };
        slope.penalty = y.penalty.as_ref().map(|_| self.penalty_slope(&slope, outputs.roughness));
        (
            self.hastened(&slope),
            Call { t: t.clone(), y: y.clone(), slope, value: outputs.value, kept },
        )
    }

    fn shrink(&self, call: &mut Call) {
        call.kept.trace.iter_mut().for_each(Trace::shrink);
    }

    fn trace_bytes(&self, call: &Call) -> usize {
        call.kept.bytes()
    }

    fn pull_back(
        &self,
        call: Call,
        cotangent: &State,
        gradient: &mut Gradient,
        time: Option<&mut Number>,
    ) -> State {
        let cotangent = &self.hastened(cotangent);
        let with_energy = |by_slope: &Tensor, slope: &Tensor| match &cotangent.penalty {
            Some(weight) if self.kinetic != 0.0 => {
                let share = 2.0 * self.kinetic_share(&call.slope);
                map!(|by_slope, slope, weight, share| by_slope + slope * weight * share)
            }
            _ => by_slope.clone(),
        };
        let by_du = with_energy(&cotangent.position, &call.slope.position);
        let by_dv =
            cotangent.momentum.as_ref().map(|by_dv| with_energy(by_dv, call.slope.velocity()));
        let by_outputs = Outputs {
            value: by_dv.as_ref().unwrap_or(&by_du).clone(),
            divergence: cotangent.log_density.as_ref().map(|weight| weight.scaled(-1.0)),
            roughness: cotangent
                .penalty
                .as_ref()
                .map(|weight| weight.scaled(self.direction * self.jacobian)),
        };
        let function = &*self.function;
        let (position, momentum) = match (&self.damped, by_dv) {
            (Some(damped), Some(by_dv)) => {
                let [by_u, by_v] =
                    damped.pull_back(function, call, [&by_du, &by_dv], by_outputs, gradient, time);
                (by_u, Some(by_v))
            }
            (_, Some(_)) => {
                let (by_u, by_v) = function
                    .pull_back(call.kept, by_outputs, gradient, time)
                    .split(by_du.shape().channels);
                (by_u, Some(by_v.plus(&by_du)))
            }
            (_, None) => (function.pull_back(call.kept, by_outputs, gradient, time), None),
        };
        // Nothing depends on the integrals.
        let [log_density, penalty] = [&cotangent.log_density, &cotangent.penalty]
            .map(|part| part.as_ref().map(Tensor::zeros_like));
        State { position, momentum, log_density, penalty, ..*cotangent }
    }

    fn zero_gradient(&self) -> Gradient {
        Gradient {
            values: self.parameters.zeros_like(),
            per_sample: self.function.per_sample().iter().map(Tensor::zeros_like).collect(),
            members: self.members.clone(),
        }
    }
}
