//! What a solve asks of a GPU.

use std::rc::Rc;

use odesweep_nets::{
    Activation, Coefficient, Dynamics, Engine, Form, Layer, LayerFunction, Layout, Motion, Network,
    Shape, State,
};
use odesweep_ode::{AdjointNorm, Control, Penalties, Solver, Tolerance, methods};

use crate::{gpu, random};

const TIMES: [f64; 2] = [0.0, 1.0];
/// The state's norm, its slope's and its curvature's.
const READS_FOR_A_FIRST_STEP: usize = 3;
const TANH: Layer = Layer::Activation(Activation::Tanh);
const DENSE: [Layer; 5] = [Layer::Time, Layer::Dense(20), TANH, Layer::Time, Layer::Dense(3)];

/// Calls `check` on a first-order and a second-order field of each kind of network, with no traffic counted yet.
fn for_each_field(engine: &Engine, check: impl Fn(&Dynamics<'_>, State)) {
    let images = [Layer::Time, Layer::conv(4, 3), Layer::GroupNorm(2), TANH, Layer::conv(3, 1)];
    let (sigma, xi) = (Activation::Tanh, Coefficient::Fixed(0.1));
    for (layers, shape) in [(DENSE, Shape::rows(9, 3)), (images, Shape::image(2, 3, 4, 4))] {
        for motion in [
            Motion::FirstOrder,
            Motion::Nesterov { form: Form::Paper, sigma, xi: xi.clone(), r: 3.0 },
        ] {
            let mut layout = Layout::default();
            let network = Network::new("f", &layers, shape, &mut layout).unwrap();
            let parameters = random(engine, 0, Shape::flat(layout.size()));
            let function = Rc::new(LayerFunction::new(network.bind(&parameters)));
            let field = Dynamics::new(function, &motion, &layout, &parameters, TIMES);
            let momentum = motion.has_momentum().then(|| random(engine, 2, shape));
            let initial = State { momentum, ..State::new(random(engine, 1, shape)) };
            engine.take_traffic();
            check(&field, initial);
        }
    }
}

#[test]
fn an_adaptive_step_reads_back_one_number() {
    let Some(engine) = gpu() else { return };
    let solver = Solver::adaptive(&methods::DOPRI5, Control::new(Tolerance::both(1e-4)));
    let assert_one_a_step = |nfe: usize| {
        let (traffic, steps) = (engine.take_traffic(), (nfe - 2) / 6);
        assert_eq!([traffic.reads, traffic.values_read], [steps + READS_FOR_A_FIRST_STEP; 2]);
    };
    for_each_field(&engine, |field, initial| {
        let (solution, tape) =
            solver.record(field, &initial, &TIMES, Penalties::default()).unwrap();
        let cotangents = [None, Some(initial)];
        tape.backward(&cotangents).unwrap();
        assert_one_a_step(solution.progress.nfe);
        for norm in [AdjointNorm::Full, AdjointNorm::Seminorm] {
            let gradient = solver.adjoint(field, &TIMES, &solution.states, &cotangents, norm);
            assert_one_a_step(gradient.unwrap().nfe);
        }
    });
}

#[test]
fn a_fixed_step_solve_and_its_gradients_read_back_nothing() {
    let Some(engine) = gpu() else { return };
    let solver = Solver::fixed(&methods::RK4, 0.25);
    for_each_field(&engine, |field, initial| {
        let (solution, tape) =
            solver.record(field, &initial, &TIMES, Penalties::default()).unwrap();
        let cotangents = [None, Some(initial)];
        tape.backward(&cotangents).unwrap();
        solver.adjoint(field, &TIMES, &solution.states, &cotangents, AdjointNorm::Full).unwrap();
        let traffic = engine.take_traffic();
        assert!(traffic.reads == 0 && traffic.launches > 0, "{traffic:?}");
    });
}

#[test]
fn a_small_dense_network_takes_one_launch_each_way() {
    let Some(engine) = gpu() else { return };
    let (mut layout, shape) = (Layout::default(), Shape::rows(50, 3));
    let network = Network::new("f", &DENSE, shape, &mut layout).unwrap();
    let (parameters, x) =
        (random(&engine, 0, Shape::flat(layout.size())), random(&engine, 1, shape));
    let mut gradient = parameters.zeros_like();
    engine.take_traffic();
    let applied = network.apply(&parameters, &x);
    assert_eq!(engine.take_traffic().launches, 1);
    applied.backward(&x, &mut gradient);
    assert_eq!(engine.take_traffic().launches, 1);
}

/// As the pull-back of a step with many output times is.
#[test]
fn sum_of_more_terms_than_a_kernel_can_bind_is_whole() {
    let Some(engine) = gpu() else { return };
    let terms: Vec<_> = (0..50).map(|it| engine.tensor(Shape::flat(1), &[f64::from(it)])).collect();
    let terms: Vec<_> = terms.iter().map(|term| (2.0.into(), term)).collect();
    assert_eq!(odesweep_nets::Tensor::combine(&terms).to_vec(), [2450.0]);
}
