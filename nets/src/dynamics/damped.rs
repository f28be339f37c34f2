//! The one right-hand side of the heavy-ball and Nesterov models, and its derivative.
//!
//! `u' = σ₁(α u + β v)` and `v' = s σ₂(f(κ u)) + μ u + ν v`, in the time elapsed. In a flow, the
//! divergence of that is `Σ (α σ₁' + ν)`: it does not involve `f`.

use odesweep_ode::Samplewise;

use super::motion::Terms;
use super::{Coefficient, Function, Gradient, Kept, Motion, Outputs, State};
use crate::{Activation, Number, Tensor, map};

#[derive(Clone)]
pub(super) struct Damped<'a> {
    motion: &'a Motion,
    outer: Activation,
    inner: Activation,
    xi: &'a Coefficient,
    gamma: &'a Coefficient,
    /// The values of ξ and γ, each with its derivative by its parameter.
    values: [(f64, f64); 2],
    start: f64,
    direction: f64,
}

/// The [`Terms`] at each sample's time.
struct Schedule(smallvec::SmallVec<[Terms; 1]>);

impl Schedule {
    fn get(&self, term: impl Fn(&Terms) -> f64) -> Samplewise {
        match &self.0[..] {
            [shared] => term(shared).into(),
            each => Samplewise::Each(each.iter().map(term).collect()),
        }
    }
}

impl<'a> Damped<'a> {
    /// `None` for a motion that is not damped.
    pub(super) fn new(
        motion: &'a Motion,
        parameters: &Tensor,
        start: f64,
        direction: f64,
    ) -> Option<Self> {
        let (outer, inner, xi, gamma) = match motion {
            Motion::FirstOrder | Motion::SecondOrder => return None,
            Motion::HeavyBall { sigma, xi, gamma } => (*sigma, Activation::Identity, xi, gamma),
            Motion::Nesterov { sigma, xi, .. } => (*sigma, *sigma, xi, &Coefficient::Fixed(0.0)),
        };
        let values = [
            xi.read(parameters, Activation::Softplus),
            gamma.read(parameters, Activation::Sigmoid),
        ];
        Some(Self { motion, outer, inner, xi, gamma, values, start, direction })
    }

    fn schedule(&self, t: &Samplewise) -> Schedule {
        let at = |t: &f64| {
            self.motion.terms(
                1.0 + self.direction * (t - self.start),
                self.values[0].0,
                self.values[1].0,
            )
        };
        Schedule(t.values().iter().map(at).collect())
    }

    /// `[α, β, μ, ν]` for the solver's time. Since σ₁ is odd, turning them round turns the whole slope.
    fn coefficients(&self, schedule: &Schedule) -> [Samplewise; 4] {
        [0, 1, 2, 3].map(|i| {
            schedule
                .get(|terms| self.direction * [terms.alpha, terms.beta, terms.mu, terms.nu][i][0])
        })
    }

    /// The slope's position and momentum, and the function's outputs with the divergence of the whole field.
    pub(super) fn slope(
        &self,
        function: &dyn Function,
        t: &Samplewise,
        y: &State,
    ) -> ([Tensor; 2], Outputs, Kept) {
        let (&Self { outer, inner, .. }, schedule) = (self, self.schedule(t));
        let (u, v) = (&y.position, y.velocity());
        let (mut outputs, kept) = match schedule.get(|terms| terms.kappa[0]) {
            Samplewise::Shared(1.0) => function.apply(t, u),
            kappa => function.apply(t, &u.scaled(kappa)),
        };
        outputs.value = inner.forward(outputs.value);
        let (force, s) = (&outputs.value, self.direction * schedule.0[0].s);
        let [alpha, beta, mu, nu] = self.coefficients(&schedule);
        let [du, dv] = map!(outer as Activation, |u, v, force, alpha, beta, s, mu, nu| -> [_; 2] {
            [outer.apply(alpha * u + beta * v), s * force + mu * u + nu * v]
        });
        outputs.divergence = y.log_density.as_ref().map(|_| {
            map!(outer as Activation, |du, alpha, nu| outer.times_slope(du, alpha) + nu)
                .sum_per_sample()
        });
        ([du, dv], outputs, kept)
    }

    /// The cotangents of the position and the momentum.
    pub(super) fn pull_back(
        &self,
        function: &dyn Function,
        call: super::Call,
        [by_du, by_dv]: [&Tensor; 2],
        by_outputs: Outputs,
        gradient: &mut Gradient,
        mut time: Option<&mut Number>,
    ) -> [Tensor; 2] {
        let (&Self { outer, inner, direction, .. }, schedule) = (self, self.schedule(&call.t));
        let (u, v, du) = (&call.y.position, call.y.velocity(), &call.slope.position);
        let [alpha, beta, mu, nu] = self.coefficients(&schedule);
        let (force, s, kappa) =
            (&call.value, direction * schedule.0[0].s, schedule.get(|terms| terms.kappa[0]));

        let value =
            map!(inner as Activation, |force, by_dv, s| inner.times_slope(force, by_dv * s));
        let by_function = Outputs { value, divergence: None, roughness: by_outputs.roughness };
        let by_x = function.pull_back(call.kept, by_function, gradient, time.as_deref_mut());

        // The divergence depends on the state through the slope of σ₁.
        let by_divergence = by_outputs.divergence.as_ref();
        let by_du = match by_divergence {
            Some(weight) => map!(outer as Activation, |by_du, du, alpha, weight| {
                by_du + weight * alpha * outer.bend(du)
            }),
            None => by_du.clone(),
        };
        let by_inner = outer.backward(du, by_du);
        let [by_u, by_v] = map!(|by_inner, by_dv, by_x, alpha, beta, kappa, mu, nu| -> [_; 2] {
            [alpha * by_inner + mu * by_dv + kappa * by_x, beta * by_inner + nu * by_dv]
        });

        let by_nu = || {
            let through_slope = by_dv.times(v);
            by_divergence
                .iter()
                .fold(through_slope, |sum, weight| sum.plus(&weight.spread(v.shape())))
        };
        if let Coefficient::Learned(place) = self.xi {
            let rate = schedule.get(|terms| direction * terms.mu_by_xi * self.values[0].1);
            gradient.values.add_row(place.clone(), &map!(|by_dv, u, rate| by_dv * u * rate));
        }
        if let Coefficient::Learned(place) = self.gamma {
            gradient.values.add_row(place.clone(), &by_nu().scaled(-direction * self.values[1].1));
        }
        if let (Some(time), Motion::Nesterov { .. }) = (time, self.motion) {
            // The direction enters these coefficients once in themselves and once through τ, and so cancels.
            let [alpha, beta, mu, nu] = [0, 1, 2, 3]
                .map(|i| schedule.get(|terms| [terms.alpha, terms.beta, terms.mu, terms.nu][i][1]));
            let (kappa, by_nu) = (schedule.get(|terms| direction * terms.kappa[1]), by_nu());
            *time += map!(|u, v, by_inner, by_dv, by_x, by_nu, alpha, beta, kappa, mu, nu| {
                by_inner * (alpha * u + beta * v) + (mu * by_dv + kappa * by_x) * u + nu * by_nu
            })
            .total();
            if let Some(weight) = by_divergence {
                *time += outer.backward(du, weight.scaled(alpha).spread(du.shape())).total();
            }
        }
        [by_u, by_v]
    }
}
