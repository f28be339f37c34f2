//! Times one ODE block's forward solve and gradient, on the workloads of `benches/peers/step_time.py`.
//!
//! As there: dopri5 overshooting its end, untrained weights, and a loss that is the final state
//! times fixed noise. The time includes packing the weights. It takes that script's arguments:
//! `--device cuda`, `--float64`, `--avx2`, `--seconds S`, and workloads as `NAME`, `NAME:BATCH` or `dense:BATCH:WIDTH`.

use std::error::Error;
use std::rc::Rc;
use std::time::Instant;

use odesweep_nets::{
    Activation, Api, DType, Dynamics, Engine, Layer, LayerFunction, Layout, Motion, Network,
    Precision, Shape, State, Tensor,
};
use odesweep_ode::{AdjointNorm, Control, End, Penalties, SolveError, Solver, Tolerance, methods};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const WORKLOADS: [&str; 5] = ["pointcloud", "walker", "latent", "odenet", "cifar"];
const GRADIENTS: [(&str, Option<AdjointNorm>); 3] = [
    ("adjoint", Some(AdjointNorm::Full)),
    ("seminorm", Some(AdjointNorm::Seminorm)),
    ("backprop", None),
];
const TIMES: [f64; 2] = [0.0, 1.0];

/// A workload's layers, the shape of its state, and its tolerance.
fn workload(text: &str) -> Option<(Vec<Layer>, Shape, f64)> {
    let mut words = text.split(':');
    let (name, sizes): (_, Vec<usize>) =
        (words.next()?, words.map(|word| word.parse().ok()).collect::<Option<_>>()?);
    let (time, relu, norm) =
        (Layer::Time, Layer::Activation(Activation::Relu), Layer::GroupNorm(32));
    let (conv, tanh) =
        (Layer::conv, |widths: &[usize]| Layer::perceptron(widths, Activation::Tanh));
    let odenet = vec![norm, relu, time, conv(64, 3), norm, relu, time, conv(64, 3), norm];
    let cifar = vec![time, conv(64, 1), relu, time, conv(64, 3), relu, time, conv(13, 1)];
    let (layers, shape, tolerance) = match (name, &sizes[..]) {
        ("pointcloud", _) => {
            (Layer::perceptron(&[20, 20, 2], Activation::Elu), Shape::rows(50, 2), 1e-7)
        }
        ("walker", _) => (tanh(&[24, 24, 24]), Shape::rows(256, 24), 1e-7),
        ("latent", _) => (tanh(&[50, 50, 50, 50, 20]), Shape::rows(150, 20), 1e-5),
        ("odenet", _) => (odenet, Shape::image(128, 64, 6, 6), 1e-3),
        ("cifar", _) => (cifar, Shape::image(64, 13, 32, 32), 1e-5),
        ("dense", &[batch, width]) => (tanh(&[width; 3]), Shape::rows(batch, width), 1e-5),
        _ => return None,
    };
    Some((layers, shape.with_batch(*sizes.first().unwrap_or(&shape.batch)), tolerance))
}

struct Problem {
    network: Network,
    layout: Layout,
    parameters: Tensor,
    initial: State,
    cotangents: [Option<State>; 2],
    solver: Solver,
}

impl Problem {
    fn new(engine: &Engine, name: &str) -> Result<Self, Box<dyn Error>> {
        let (layers, shape, tolerance) = workload(name).ok_or(format!("no workload `{name}`"))?;
        let (mut layout, mut rng) = (Layout::default(), ChaCha8Rng::seed_from_u64(0));
        let network = Network::new("field", &layers, shape, &mut layout)?;
        let parameters = engine.tensor(Shape::flat(layout.size()), &layout.draw(&mut rng));
        let [initial, noise] =
            [1.0, shape.batch as f64 * (shape.features() as f64).sqrt()].map(|divisor| {
                let values: Vec<f64> =
                    (0..shape.size()).map(|_| rng.sample(StandardNormal)).collect();
                State::new(engine.tensor(shape, &values).scaled(1.0 / divisor))
            });
        let control = Control { end: End::Overshoot, ..Control::new(Tolerance::both(tolerance)) };
        let solver = Solver::adaptive(&methods::DOPRI5, control);
        Ok(Self { network, layout, parameters, initial, cotangents: [None, Some(noise)], solver })
    }

    /// Takes one step, and gives its forward and backward NFE.
    fn step(&self, adjoint: Option<AdjointNorm>) -> Result<[usize; 2], SolveError> {
        let Self { layout, parameters, initial, cotangents, solver, .. } = self;
        let function = Rc::new(LayerFunction::new(self.network.bind(parameters)));
        let field = Dynamics::new(function, &Motion::FirstOrder, layout, parameters, TIMES);
        let (forward, gradient) = if let Some(norm) = adjoint {
            let solution = solver.solve(&field, initial, &TIMES)?;
            (solution.progress, solver.adjoint(&field, &TIMES, &solution.states, cotangents, norm)?)
        } else {
            let (solution, tape) = solver.record(&field, initial, &TIMES, Penalties::default())?;
            (solution.progress, tape.backward(cotangents)?)
        };
        // Reading this waits for a GPU to finish.
        assert!(gradient.parameters.values.sum().is_finite());
        Ok([forward.nfe, gradient.nfe])
    }

    fn median_ms(&self, adjoint: Option<AdjointNorm>, seconds: f64) -> Result<f64, SolveError> {
        let (start, mut samples) = (Instant::now(), Vec::new());
        while samples.len() < 3 || start.elapsed().as_secs_f64() < seconds {
            let before = Instant::now();
            self.step(adjoint)?;
            samples.push(before.elapsed());
        }
        samples.sort();
        Ok(samples[samples.len() / 2].as_secs_f64() * 1e3)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments: Vec<_> = std::env::args().skip(1).collect();
    let mut option = |name: &str| {
        let index = arguments.iter().position(|word| word == name)?;
        arguments.drain(index..arguments.len().min(index + 2)).nth(1)
    };
    let seconds = option("--seconds").map_or(Ok(1.5), |seconds| seconds.parse())?;
    let api = match option("--device").as_deref() {
        None | Some("cpu") => None,
        Some("cuda") => Some(Api::Cuda),
        Some("wgpu") => Some(Api::Wgpu),
        Some(other) => return Err(format!("no device `{other}`").into()),
    };
    let (flags, names): (Vec<_>, Vec<_>) =
        arguments.iter().map(String::as_str).partition(|word| word.starts_with('-'));
    let dtype = if flags.contains(&"--float64") { DType::Float64 } else { DType::Float32 };
    for name in if names.is_empty() { &WORKLOADS[..] } else { &names } {
        // On x86 the last two are AVX2 and SSE.
        let mut engines = Engine::every_cpu(dtype);
        let level = if flags.contains(&"--avx2") {
            engines.len().checked_sub(2).ok_or("this CPU has no AVX2")?
        } else {
            0
        };
        let gpu = api.map(|api| Engine::gpu(api, Precision::Float32)).transpose()?;
        let problem = Problem::new(&gpu.unwrap_or_else(|| engines.swap_remove(level)), name)?;
        for (gradient, adjoint) in GRADIENTS {
            let ([forward, backward], ms) =
                (problem.step(adjoint)?, problem.median_ms(adjoint, seconds)?);
            let peer = format!("odesweep {gradient}");
            println!(
                "{}",
                serde_json::json!({"workload": name, "peer": peer, "ms": ms, "nfe_forward": forward, "nfe_backward": backward})
            );
        }
    }
    Ok(())
}
