use std::rc::Rc;

use odesweep_nets::{
    Activation, Coefficient, DType, Divergence, Dynamics, Engine, Form, Init, Layer, LayerFunction,
    Layout, Motion, Network, Shape, State, Tensor,
};
use odesweep_ode::{Differentiable, Field, Samplewise, State as _, Vector};

use crate::{random, relative_distance, uniform};

const NUDGE: f64 = 1e-6;

fn motions(layout: &mut Layout) -> Vec<Motion> {
    let [xi, gamma] = ["xi", "gamma"]
        .map(|name| Coefficient::Learned(layout.add(name, &[1], Init::Constant(0.0))));
    let nesterov =
        |form| Motion::Nesterov { form, sigma: Activation::Tanh, xi: xi.clone(), r: 5.0 };
    let heavy_ball = Motion::HeavyBall { sigma: Activation::Tanh, xi: xi.clone(), gamma };
    vec![
        Motion::FirstOrder,
        Motion::SecondOrder,
        heavy_ball,
        nesterov(Form::Paper),
        nesterov(Form::Code),
        nesterov(Form::Direct),
    ]
}

/// A flow with both penalties, running backwards in time, so that every term of the field is in play.
struct Problem {
    network: Network,
    layout: Layout,
    motion: Motion,
    shape: Shape,
    input: Shape,
}

impl Problem {
    fn all(layers: &[Layer], shape: Shape) -> Vec<Self> {
        let mut layout = Layout::default();
        let motions = motions(&mut layout);
        let problem = |motion: Motion| {
            let input = shape
                .with_channels(shape.channels * if motion == Motion::SecondOrder { 2 } else { 1 });
            let mut layout = layout.clone();
            Self {
                network: Network::new("f", layers, input, &mut layout).unwrap(),
                layout,
                motion,
                shape,
                input,
            }
        };
        motions.into_iter().map(problem).collect()
    }

    fn state(&self, engine: &Engine, seed: u64) -> State {
        let [log_density, penalty] =
            [2, 3].map(|part| Some(random(engine, seed + part, Shape::flat(self.shape.batch))));
        let momentum = self.motion.has_momentum().then(|| random(engine, seed + 1, self.shape));
        State { momentum, log_density, penalty, ..State::new(random(engine, seed, self.shape)) }
    }

    fn with_field<R>(&self, parameters: &Tensor, use_it: impl FnOnce(&Dynamics) -> R) -> R {
        let engine = parameters.engine();
        let function = LayerFunction {
            network: self.network.bind(parameters),
            divergence: Some(Divergence::exact(&engine.zeros(self.shape))),
            roughness_probe: Some(random(engine, 50, self.input)),
        };
        let mut field =
            Dynamics::new(Rc::new(function), &self.motion, &self.layout, parameters, [1.0, 0.0]);
        (field.kinetic, field.jacobian) = (0.7, 1.3);
        use_it(&field)
    }
}

fn problems() -> Vec<Problem> {
    let [tanh, elu, softplus, sigmoid] =
        [Activation::Tanh, Activation::Elu, Activation::Softplus, Activation::Sigmoid]
            .map(Layer::Activation);
    let dense = [
        Layer::Time,
        Layer::Dense(6),
        softplus,
        sigmoid,
        Layer::Dense(5),
        elu,
        Layer::Dense(3),
        tanh,
    ];
    let images = [
        tanh,
        Layer::GroupNorm(1),
        tanh,
        Layer::Time,
        Layer::conv(4, 3),
        Layer::GroupNorm(2),
        softplus,
        Layer::Conv { channels: 4, kernel: 2, stride: 1, padding: 0 },
        Layer::Gate,
        Layer::TransposedConv { channels: 2, kernel: 2, stride: 1, padding: 0, output_padding: 0 },
        tanh,
        Layer::conv(2, 1),
    ];
    [Problem::all(&dense, Shape::rows(5, 3)), Problem::all(&images, Shape::image(3, 2, 2, 3))]
        .into_iter()
        .flatten()
        .collect()
}

fn nudged(y: &State, step: f64, direction: &State) -> State {
    State::combine(&[(1.0.into(), y), (step.into(), direction)])
}

#[test]
fn every_field_pulls_back_as_its_finite_differences_say() {
    for engine in [Engine::cpu(DType::Float64), Engine::flex(DType::Float64)] {
        for problem in problems() {
            let each =
                Samplewise::Each(uniform(9, problem.shape.batch).iter().map(|t| t.abs()).collect());
            for t in [Samplewise::Shared(0.4), each] {
                let flat = Shape::flat(problem.layout.size());
                let (parameters, towards) = (random(&engine, 0, flat), random(&engine, 1, flat));
                let [y, along, cotangent] = [10, 20, 30].map(|seed| problem.state(&engine, seed));
                let loss = |[dy, dp, dt]: [f64; 3]| {
                    let parameters = parameters.plus(&towards.scaled(dp));
                    problem.with_field(&parameters, |field| {
                        field.slope(&t.map(|t| t + dt), &nudged(&y, dy, &along)).dot(&cotangent)
                    })
                };
                let pulled = problem.with_field(&parameters, |field| {
                    let (mut gradient, mut by_time) = (field.zero_gradient(), 0.0);
                    let by_state = field.pull_back(
                        field.trace(&t, &y).1,
                        &cotangent,
                        &mut gradient,
                        Some(&mut by_time),
                    );
                    [by_state.dot(&along), gradient.values.dot(&towards), by_time]
                });
                for (index, what) in ["state", "parameters", "time"].into_iter().enumerate() {
                    let [above, below] = [NUDGE, -NUDGE]
                        .map(|nudge| loss([0, 1, 2].map(|i| if i == index { nudge } else { 0.0 })));
                    let distance =
                        relative_distance(&[pulled[index]], &[(above - below) / (2.0 * NUDGE)]);
                    assert!(
                        distance < 1e-6,
                        "{:?} on {:?}, by the {what}: off by {distance:e}",
                        problem.motion,
                        problem.shape
                    );
                }
            }
        }
    }
}

#[test]
fn a_log_density_moves_against_the_divergence_of_the_whole_field() {
    let (engine, t) = (Engine::cpu(DType::Float64), Samplewise::Shared(0.4));
    for problem in problems() {
        let (parameters, y) =
            (random(&engine, 0, Shape::flat(problem.layout.size())), problem.state(&engine, 10));
        problem.with_field(&parameters, |field| {
            let (zero, mut divergence) = (y.zeros_like(), 0.0);
            for feature in 0..problem.shape.features() {
                let unit = engine.sparse(problem.shape, &[(feature, 1.0)]);
                let by_momentum = y
                    .momentum
                    .as_ref()
                    .map(|_| State { momentum: Some(unit.clone()), ..zero.clone() });
                for axis in
                    by_momentum.into_iter().chain([State { position: unit, ..zero.clone() }])
                {
                    let [above, below] = [NUDGE, -NUDGE]
                        .map(|nudge| field.slope(&t, &nudged(&y, nudge, &axis)).dot(&axis));
                    divergence += (above - below) / (2.0 * NUDGE);
                }
            }
            let slope = field.slope(&t, &y).log_density.unwrap().to_vec()[0];
            assert!(
                relative_distance(&[slope], &[-divergence]) < 1e-6,
                "{:?}: {slope} against {divergence}",
                problem.motion
            );
        });
    }
}

#[test]
fn the_code_form_maps_its_momentum_by_the_authors_constants() {
    let (engine, xi) = (Engine::cpu(DType::Float64), Coefficient::Fixed(0.0));
    let motion = Motion::Nesterov { form: Form::Code, sigma: Activation::Identity, xi, r: 3.0 };
    let [u, v] = [2.0, 5.0].map(|value| engine.full(Shape::flat(1), value));
    let mapped = motion.output_map(1.0).apply(State { momentum: Some(v), ..State::new(u) });
    let (k, c) = (0.961_058, 0.260_130);
    let actual = [mapped.position.sum(), mapped.momentum.unwrap().sum()];
    assert!(relative_distance(&actual, &[k * 2.0, k * (5.0 - c * k * 2.0)]) < 1e-6, "{actual:?}");
}
