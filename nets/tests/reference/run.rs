//! Solves a case on an engine, and lists where the result differs from torchdiffeq's.

use std::rc::Rc;

use odesweep_nets::{
    Activation, Coefficient, Divergence, Dynamics, Engine, Form, Init, LayerFunction, Layout,
    Motion, Network, Shape, State, Tensor,
};
use odesweep_ode::{
    AdjointNorm, Control, End, Penalties, SolveError, Solver, Stepping, Tolerance, methods,
};

use crate::case::{self, Case};

pub(crate) struct Outcome {
    /// Each array that is not within the tolerance.
    pub(crate) misses: Vec<String>,
    pub(crate) nfe: [usize; 2],
    /// Forward, then backward.
    pub(crate) step_ends: [Vec<f64>; 2],
}

fn motion(case: &Case, layout: &mut Layout) -> Motion {
    let mut learned =
        |name: &str| Coefficient::Learned(layout.add(name, &[1], Init::Constant(0.0)));
    let sigma = match case.dynamics.sigma.as_deref() {
        Some("tanh") => Activation::Tanh,
        Some("hardtanh") => Activation::Hardtanh(0.5),
        _ => Activation::Identity,
    };
    let form = match case.dynamics.kind.as_str() {
        "node" | "flow" => return Motion::FirstOrder,
        "sonode" => return Motion::SecondOrder,
        "heavy_ball" => None,
        "nesterov_paper" => Some(Form::Paper),
        "nesterov_code" => Some(Form::Code),
        "nesterov_direct" => Some(Form::Direct),
        other => panic!("unknown dynamics {other}"),
    };
    let xi = case.dynamics.xi.as_f64().map_or_else(|| learned("xi"), Coefficient::Fixed);
    match form {
        Some(form) => Motion::Nesterov { form, sigma, xi, r: case.dynamics.r.unwrap() },
        None => Motion::HeavyBall { sigma, xi, gamma: learned("gamma") },
    }
}

fn solver(case: &Case) -> Solver {
    match &case.solver {
        case::Solver::Fixed { method, step } => {
            Solver::fixed(methods::named(method).unwrap(), *step)
        }
        &case::Solver::Adaptive { ref method, rtol, atol, ref end } => {
            let end = if end == "land" { End::Land } else { End::Overshoot };
            Solver::adaptive(
                methods::named(method).unwrap(),
                Control { end, ..Control::new(Tolerance { rtol, atol }) },
            )
        }
    }
}

/// A case's state is one array: `[batch, 2, ..]` with a momentum, and `[batch, n + 1]` for a flow.
struct Packing {
    whole: Shape,
    position: usize,
    is_flow: bool,
    has_penalty: bool,
}

impl Packing {
    fn new(case: &Case) -> Self {
        let (kind, dims) = (case.dynamics.kind.as_str(), &case.y0.shape);
        let halves = if matches!(kind, "node" | "flow") { 1 } else { 2 };
        let sample = [&dims[halves..], &[1, 1]].concat();
        let whole = Shape::image(dims[0], halves * sample[0], sample[1], sample[2]);
        let is_flow = kind == "flow";
        Self {
            whole,
            position: sample[0] - usize::from(is_flow),
            is_flow,
            has_penalty: case.penalty.as_deref() == Some("kinetic"),
        }
    }

    fn unpack(&self, engine: &Engine, values: &[f64], penalty: f64) -> State {
        let whole = engine.tensor(self.whole, values);
        let rest = (self.position < self.whole.channels).then(|| whole.split(self.position).1);
        let (log_density, momentum) = if self.is_flow { (rest, None) } else { (None, rest) };
        let penalty = self.has_penalty.then(|| engine.full(Shape::flat(self.whole.batch), penalty));
        State { momentum, log_density, penalty, ..State::new(whole.narrow(0..self.position)) }
    }

    fn pack(state: &State) -> Vec<f64> {
        let parts = [Some(&state.position), state.momentum.as_ref(), state.log_density.as_ref()];
        Tensor::concat(&parts.into_iter().flatten().collect::<Vec<_>>()).to_vec()
    }
}

pub(crate) fn run(
    case: &Case,
    engine: &Engine,
    replay: Option<&[Vec<f64>; 2]>,
    tolerance: f64,
) -> Result<Outcome, SolveError> {
    let (packing, mut layout, times) = (Packing::new(case), Layout::default(), &case.times[..]);
    let initial = packing.unpack(engine, &case.y0.data, 0.0);
    let input =
        if case.dynamics.kind == "sonode" { packing.whole } else { initial.position.shape() };
    let layers: Vec<_> = case.layers.iter().map(case::CaseLayer::layer).collect();
    let network = Network::new("f", &layers, input, &mut layout).unwrap();
    let motion = motion(case, &mut layout);
    let names: Vec<_> =
        layout.entries().iter().map(|entry| entry.name.trim_start_matches("f.")).collect();
    let values: Vec<_> = names.iter().flat_map(|&name| case.weights[name].data.clone()).collect();
    let parameters = engine.tensor(Shape::flat(layout.size()), &values);

    let divergence = packing.is_flow.then(|| Divergence::exact(&initial.position));
    let function = LayerFunction { divergence, ..LayerFunction::new(network.bind(&parameters)) };
    let mut field = Dynamics::new(
        Rc::new(function),
        &motion,
        &layout,
        &parameters,
        [times[0], times[times.len() - 1]],
    );
    field.kinetic = f64::from(packing.has_penalty);
    let [solver, backward_solver] = [0, 1].map(|way| {
        let mut solver = solver(case);
        if let (Stepping::Adaptive(control), Some(ends)) = (&solver.stepping, replay) {
            solver.stepping = Stepping::Replay(*control, ends[way].clone());
        }
        solver
    });

    let per_sample = 1.0 / packing.whole.batch as f64;
    let at_times = case.cotangent.data.chunks(packing.whole.size()).enumerate();
    let cotangents: Vec<_> = at_times
        .map(|(i, values)| {
            Some(packing.unpack(engine, values, f64::from(i + 1 == times.len()) * per_sample))
        })
        .collect();
    let (solution, gradient) = if case.gradient == "backprop" {
        let step_size = f64::from(case.penalty.as_deref() == Some("step_size"));
        let (solution, tape) = solver.record(
            &field,
            &initial,
            times,
            Penalties { step_size, ..Penalties::default() },
        )?;
        (solution, tape.backward(&cotangents)?)
    } else {
        let norm =
            if case.gradient == "seminorm" { AdjointNorm::Seminorm } else { AdjointNorm::Full };
        let solution = solver.solve(&field, &initial, times)?;
        let gradient =
            backward_solver.adjoint(&field, times, &solution.states, &cotangents, norm)?;
        (solution, gradient)
    };

    let integral =
        solution.states[times.len() - 1].penalty.as_ref().map_or(0.0, Tensor::sum) * per_sample;
    let (expected, by_parameters) = (&case.expected, gradient.parameters.values.to_vec());
    let mut arrays = vec![
        ("y", solution.states.iter().flat_map(Packing::pack).collect(), expected.y.data.clone()),
        ("penalty", vec![solution.penalty + integral], vec![expected.penalty]),
        ("grad_y0", Packing::pack(&gradient.initial), expected.grad_y0.data.clone()),
    ];
    assert_eq!(names.len(), expected.grad_weights.len());
    for (name, entry) in names.iter().zip(layout.entries()) {
        arrays.push((
            name,
            by_parameters[entry.range.clone()].to_vec(),
            expected.grad_weights[*name].data.clone(),
        ));
    }
    let misses = arrays
        .iter()
        .filter_map(|(name, actual, expected)| miss(name, actual, expected, tolerance))
        .collect();
    Ok(Outcome {
        misses,
        nfe: [solution.progress.nfe, gradient.nfe],
        step_ends: [solution.step_ends, gradient.step_ends],
    })
}

fn miss(name: &str, actual: &[f64], expected: &[f64], tolerance: f64) -> Option<String> {
    assert_eq!(actual.len(), expected.len(), "{name}");
    let distance = actual.iter().zip(expected).map(|(a, e)| (a - e).powi(2)).sum::<f64>().sqrt();
    let size = expected.iter().map(|e| e * e).sum::<f64>().sqrt();
    let is_close = distance <= tolerance * size + 1e-12;
    (!is_close).then(|| format!("{name} is off by {:.1e}", distance / size))
}
