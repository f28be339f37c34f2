//! DISE's selector: a small network that predicts each candidate's cost from a case's initial state.

use odesweep_nets::{
    Activation, DType, Engine, Layer, Layout, Network, Shape, ShapeError, Tensor, map,
};
use odesweep_sweeps::{Optimizer, Schedule};

use super::costs::CostMatrix;
use crate::optimizer::{Moments, Update, learning_rate};
use crate::parameters::flat;
use crate::random::{Purpose, stream};
use crate::scores::Scores;

/// As in the authors' code.
const RATE: f64 = 0.01;
const SCHEDULE: Schedule = Schedule::Exponential { factor: 0.999, every: 1, floor: 0.001 };

pub(crate) struct Selector {
    network: Network,
    parameters: Tensor,
}

fn features(engine: &Engine, scores: &Scores) -> Tensor {
    engine.tensor(
        Shape::rows(scores.answers.len(), scores.features.len() / scores.answers.len()),
        &scores.features,
    )
}

impl Selector {
    /// Minimises the root mean squared error of each batch's costs in turn, with Adamax.
    /// The network is so small that it runs on the CPU whatever the training's device.
    pub(super) fn fit(
        examples: &[CostMatrix],
        hidden: &[usize],
        epochs: u32,
        seed: u64,
    ) -> Result<Self, ShapeError> {
        let (engine, candidates) = (Engine::cpu(DType::Float32), examples[0].candidates);
        let tensors = |example: &CostMatrix| {
            let targets = engine
                .tensor(Shape::rows(example.costs.len() / candidates, candidates), &example.costs);
            (features(&engine, &example.reference.scores), targets)
        };
        let batches: Vec<_> = examples.iter().map(tensors).collect();
        let (layers, mut layout) = (
            Layer::perceptron(&[hidden, &[candidates]].concat(), Activation::Relu),
            Layout::default(),
        );
        let network = Network::new("selector", &layers, batches[0].0.shape(), &mut layout)?;
        let mut parameters =
            flat(&engine, layout.draw(&mut stream(seed, Purpose::Selector, [0, 0])));
        let mut moments = Moments::new(&parameters);

        for (earlier, (inputs, targets)) in (0..).zip((0..epochs).flat_map(|_| &batches)) {
            let (bound, mut gradient) = (network.bind(&parameters), parameters.zeros_like());
            let trace = bound.forward(inputs);
            let predictions = trace.output();
            let errors = map!(|predictions, targets| predictions - targets);
            let norm = (errors.dot(&errors) * targets.shape().size() as f64).sqrt();
            bound.learn(trace, &errors.scaled(1.0 / norm.max(1e-12)), &mut gradient);
            let rate = learning_rate(&SCHEDULE, RATE, 0, earlier);
            let update = Update { rule: Optimizer::Adamax, earlier, rate, scale: 1.0, decay: 0.0 };
            moments.step(&mut parameters, &gradient, update);
        }
        Ok(Self { network, parameters })
    }

    /// `[case, candidate]`.
    pub(super) fn predict(&self, scores: &Scores) -> Vec<f64> {
        self.network
            .bind(&self.parameters)
            .forward(&features(self.parameters.engine(), scores))
            .output()
            .to_vec()
    }
}
