use std::rc::Rc;

use odesweep_nets::{
    Activation, Coefficient, DType, Divergence, Dynamics, Engine, Form, Init, Layer, LayerFunction,
    Layout, Motion, Network, Shape, State, Tensor,
};
use odesweep_ode::{Differentiable, Field, Number, Samplewise, State as _, Vector};

use crate::{gpu, random, relative_distance, uniform};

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

impl Problem {
    /// The flat parameters, a state and a cotangent, and the directions of the first two.
    fn point(&self, engine: &Engine) -> ([Tensor; 2], [State; 3]) {
        let flat = [0, 1].map(|seed| random(engine, seed, Shape::flat(self.layout.size())));
        (flat, [10, 20, 30].map(|seed| self.state(engine, seed)))
    }

    /// The derivatives along those directions, and by the time.
    fn pulled(&self, engine: &Engine, t: &Samplewise) -> [f64; 3] {
        let ([parameters, towards], [y, along, cotangent]) = self.point(engine);
        self.with_field(&parameters, |field| {
            let (mut gradient, mut by_time) = (field.zero_gradient(), 0.0.into());
            let trace = field.trace(t, &y).1;
            let by_state = field.pull_back(trace, &cotangent, &mut gradient, Some(&mut by_time));
            [by_state.dot(&along), gradient.values.dot(&towards), by_time.read().get(0)]
        })
    }

    fn times(&self) -> [Samplewise; 2] {
        let each = uniform(9, self.shape.batch).iter().map(|t| t.abs()).collect();
        [Samplewise::Shared(0.4), Samplewise::Each(each)]
    }
}

#[test]
fn every_field_pulls_back_as_its_finite_differences_say() {
    let engine = Engine::cpu(DType::Float64);
    for problem in problems() {
        for t in problem.times() {
            let ([parameters, towards], [y, along, cotangent]) = problem.point(&engine);
            let loss = |[dy, dp, dt]: [f64; 3]| {
                let parameters = parameters.plus(&towards.scaled(dp));
                problem.with_field(&parameters, |field| {
                    field.slope(&t.map(|t| t + dt), &nudged(&y, dy, &along)).dot(&cotangent)
                })
            };
            let pulled = problem.pulled(&engine, &t);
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

#[test]
fn every_field_pulls_back_on_a_gpu_as_on_the_cpu() {
    let Some(gpu) = gpu() else { return };
    let exact = Engine::cpu(DType::Float64);
    for problem in problems() {
        for t in problem.times() {
            let distance =
                relative_distance(&problem.pulled(&gpu, &t), &problem.pulled(&exact, &t));
            assert!(distance < 1e-4, "{:?} on {:?}: {distance:e}", problem.motion, problem.shape);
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

#[test]
fn a_tape_drops_a_wide_first_layer_and_pulls_back_the_same_bits() {
    let (engine, shape) = (Engine::cpu(DType::Float32), Shape::image(32, 3, 32, 32));
    let layers =
        [Layer::Time, Layer::conv(32, 1), Layer::Activation(Activation::Tanh), Layer::conv(3, 1)];
    let mut layout = Layout::default();
    let network = Network::new("f", &layers, shape, &mut layout).unwrap();
    let parameters = random(&engine, 0, Shape::flat(layout.size()));
    let function = Rc::new(LayerFunction::new(network.bind(&parameters)));
    let field = Dynamics::new(function, &Motion::FirstOrder, &layout, &parameters, [0.0, 1.0]);
    let y = State::new(random(&engine, 1, shape));
    let [whole, shrunk] = [false, true].map(|shrinks| {
        let (mut trace, mut gradient) = (field.trace(&0.4.into(), &y).1, field.zero_gradient());
        if shrinks {
            field.shrink(&mut trace);
        }
        let bytes = field.trace_bytes(&trace);
        let by_y = field.pull_back(trace, &y, &mut gradient, None);
        (bytes, [by_y.position.to_vec(), gradient.values.to_vec()])
    });
    assert!(4 * shrunk.0 < whole.0 && shrunk.1 == whole.1);
}
