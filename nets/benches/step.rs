//! Times one ODE block's forward solve and gradient, on the workloads of `peers/step_time.py`.
//!
//! As there: float32, dopri5 overshooting its end, untrained weights, and a loss that is the final
//! state times fixed noise. The time includes packing the weights. Arguments pick workloads.

use std::rc::Rc;
use std::time::{Duration, Instant};

use odesweep_nets::{
    Activation, DType, Dynamics, Engine, Layer, LayerFunction, Layout, Motion, Network, Shape,
    State,
};
use odesweep_ode::{AdjointNorm, Control, End, Penalties, SolveError, Solver, Tolerance, methods};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const TIMES: [f64; 2] = [0.0, 1.0];

fn workloads() -> [(&'static str, Vec<Layer>, Shape, f64); 5] {
    let (time, relu, norm, conv) =
        (Layer::Time, Layer::Activation(Activation::Relu), Layer::GroupNorm(32), Layer::conv);
    let odenet = vec![norm, relu, time, conv(64, 3), norm, relu, time, conv(64, 3), norm];
    let cifar = vec![time, conv(64, 1), relu, time, conv(64, 3), relu, time, conv(13, 1)];
    [
        ("pointcloud", Layer::perceptron(&[20, 20, 2], Activation::Elu), Shape::rows(50, 2), 1e-7),
        ("walker", Layer::perceptron(&[24, 24, 24], Activation::Tanh), Shape::rows(256, 24), 1e-7),
        (
            "latent",
            Layer::perceptron(&[50, 50, 50, 50, 20], Activation::Tanh),
            Shape::rows(150, 20),
            1e-5,
        ),
        ("odenet", odenet, Shape::image(128, 64, 6, 6), 1e-3),
        ("cifar", cifar, Shape::image(64, 13, 32, 32), 1e-5),
    ]
}

/// The median time of a step in milliseconds, and its forward and backward NFE.
fn measure(
    step: impl Fn() -> Result<[usize; 2], SolveError>,
) -> Result<(f64, [usize; 2]), SolveError> {
    let (nfe, start, mut samples) = (step()?, Instant::now(), Vec::new());
    while samples.len() < 3 || start.elapsed() < Duration::from_millis(1500) {
        let before = Instant::now();
        step()?;
        samples.push(before.elapsed());
    }
    samples.sort();
    Ok((samples[samples.len() / 2].as_micros() as f64 / 1e3, nfe))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let chosen: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, layers, shape, tolerance) in workloads() {
        if !chosen.is_empty() && !chosen.iter().any(|choice| choice == name) {
            continue;
        }
        let (engine, mut layout, mut rng) =
            (Engine::cpu(DType::Float32), Layout::default(), ChaCha8Rng::seed_from_u64(0));
        let network = Network::new("field", &layers, shape, &mut layout)?;
        let parameters = engine.tensor(Shape::flat(layout.size()), &layout.draw(&mut rng));
        let mut normal = || {
            engine.tensor(
                shape,
                &(0..shape.size()).map(|_| rng.sample(StandardNormal)).collect::<Vec<_>>(),
            )
        };
        let initial = State::new(normal());
        let cotangents = [
            None,
            Some(State::new(
                normal().scaled(1.0 / (shape.batch as f64 * (shape.features() as f64).sqrt())),
            )),
        ];
        let solver = Solver::adaptive(
            &methods::DOPRI5,
            Control { end: End::Overshoot, ..Control::new(Tolerance::both(tolerance)) },
        );

        for (gradient, norm) in [
            ("adjoint", Some(AdjointNorm::Full)),
            ("seminorm", Some(AdjointNorm::Seminorm)),
            ("backprop", None),
        ] {
            let (ms, [nfe_forward, nfe_backward]) = measure(|| {
                let function = LayerFunction::new(network.bind(&parameters));
                let field = Dynamics::new(
                    Rc::new(function),
                    &Motion::FirstOrder,
                    &layout,
                    &parameters,
                    TIMES,
                );
                let Some(norm) = norm else {
                    let (solution, tape) =
                        solver.record(&field, &initial, &TIMES, Penalties::default())?;
                    return Ok([solution.progress.nfe, tape.backward(&cotangents)?.nfe]);
                };
                let solution = solver.solve(&field, &initial, &TIMES)?;
                Ok([
                    solution.progress.nfe,
                    solver.adjoint(&field, &TIMES, &solution.states, &cotangents, norm)?.nfe,
                ])
            })?;
            let peer = format!("odesweep {gradient}");
            let line = serde_json::json!({"workload": name, "peer": peer, "ms": ms, "nfe_forward": nfe_forward, "nfe_backward": nfe_backward});
            println!("{line}");
        }
    }
    Ok(())
}
