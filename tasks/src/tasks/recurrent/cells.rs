//! How an observation changes an ODE-RNN's memory.

use odesweep_nets::{
    Activation, Bound, Layer, Layout, Network, Shape, ShapeError, Tensor, Trace, map,
};

const GATE_WIDTH: usize = 50;

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// The network gives the new memory.
    Replace,
    /// The network gives its change.
    Add,
    /// The Latent ODE's GRU, whose memory is the state and a non-negative spread of the same size.
    Gated,
}

/// Its networks read the memory and then the observation.
pub(in crate::tasks) struct Cell {
    rule: Rule,
    memory: Shape,
    /// Under [`Rule::Gated`]: the update gate, the reset gate and the candidate.
    networks: Vec<Network>,
}

pub(super) struct BoundCell<'a> {
    rule: Rule,
    networks: Vec<Bound<'a>>,
}

/// What an update keeps for its derivative.
pub(super) struct Update {
    memory: Tensor,
    traces: Vec<Trace>,
}

impl Cell {
    /// Tanh layers of these widths, of which the last is the state's. With `skip` they add to the state.
    pub(in crate::tasks) fn perceptron(
        widths: [usize; 3],
        skip: bool,
        inputs: usize,
        layout: &mut Layout,
    ) -> Result<Self, ShapeError> {
        let layers = Layer::perceptron(&widths, Activation::Tanh);
        Ok(Self {
            rule: if skip { Rule::Add } else { Rule::Replace },
            memory: Shape::rows(1, widths[2]),
            networks: vec![Network::new(
                "cell",
                &layers,
                Shape::rows(1, widths[2] + inputs),
                layout,
            )?],
        })
    }

    pub(in crate::tasks) fn gated(
        state: usize,
        inputs: usize,
        layout: &mut Layout,
    ) -> Result<Self, ShapeError> {
        let networks = [
            ("cell.update", state, Activation::Sigmoid),
            ("cell.reset", state, Activation::Sigmoid),
            ("cell.candidate", 2 * state, Activation::Identity),
        ];
        let networks = networks.into_iter().map(|(name, outputs, last)| {
            let mut layers = Layer::perceptron(&[GATE_WIDTH, outputs], Activation::Tanh);
            layers.push(Layer::Activation(last));
            Network::new(name, &layers, Shape::rows(1, 2 * state + inputs), layout)
        });
        Ok(Self {
            rule: Rule::Gated,
            memory: Shape::rows(1, 2 * state),
            networks: networks.collect::<Result<_, _>>()?,
        })
    }

    /// One sample's memory. Its first channels are the state.
    pub(super) fn memory(&self) -> Shape {
        self.memory
    }

    pub(super) fn bind(&self, parameters: &Tensor) -> BoundCell<'_> {
        BoundCell {
            rule: self.rule,
            networks: self.networks.iter().map(|network| network.bind(parameters)).collect(),
        }
    }
}

/// A gate, for both halves of the memory.
fn doubled(gate: &Trace) -> Tensor {
    Tensor::concat(&[gate.output(), gate.output()])
}

fn halves(tensor: &Tensor) -> (Tensor, Tensor) {
    tensor.split(tensor.shape().channels / 2)
}

impl BoundCell<'_> {
    pub(super) fn update(&self, memory: &Tensor, input: &Tensor) -> (Tensor, Update) {
        let joined = Tensor::concat(&[memory, input]);
        let mut traces = vec![self.networks[0].forward(&joined)];
        let updated = match self.rule {
            Rule::Replace => traces[0].output().clone(),
            Rule::Add => memory.plus(traces[0].output()),
            Rule::Gated => {
                traces.push(self.networks[1].forward(&joined));
                let after_reset = memory.times(&doubled(&traces[1]));
                traces.push(self.networks[2].forward(&Tensor::concat(&[&after_reset, input])));
                let (keep, (y, s), (new_y, new_s)) =
                    (traces[0].output(), halves(memory), halves(traces[2].output()));
                let [y, s] = map!(|keep, y, s, new_y, new_s| -> [_; 2] {
                    [new_y + keep * (y - new_y), new_s.abs() + keep * (s - new_s.abs())]
                });
                Tensor::concat(&[&y, &s])
            }
        };
        (updated, Update { memory: memory.clone(), traces })
    }

    /// The cotangent of the memory before the update.
    pub(super) fn backward(
        &self,
        Update { memory, mut traces }: Update,
        cotangent: &Tensor,
        gradient: &mut Tensor,
    ) -> Tensor {
        let gates = (self.rule == Rule::Gated)
            .then(|| (traces[0].output().clone(), doubled(&traces[1]), halves(traces[2].output())));
        // Takes the networks from the last to the first.
        let mut through_next = |cotangent: &Tensor| {
            let trace = traces.pop().expect("each network kept its trace");
            self.networks[traces.len()]
                .backward(trace, cotangent, gradient)
                .narrow(0..memory.shape().channels)
        };
        let Some((keep, reset, (new_y, new_s))) = gates else {
            let by_memory = through_next(cotangent);
            return if self.rule == Rule::Add { by_memory.plus(cotangent) } else { by_memory };
        };
        let ((y, s), (by_y, by_s)) = (halves(&memory), halves(cotangent));
        let [by_keep, by_new_y, by_new_s] =
            map!(|keep, y, s, new_y, new_s, by_y, by_s| -> [_; 3] {
                [
                    by_y * (y - new_y) + by_s * (s - new_s.abs()),
                    by_y * keep.complement(),
                    by_s * keep.complement() * new_s.sign(),
                ]
            });
        let by_after_reset = through_next(&Tensor::concat(&[&by_new_y, &by_new_s]));
        let (first, second) = halves(&by_after_reset.times(&memory));
        let (by_reset_gate, by_update_gate) =
            (through_next(&first.plus(&second)), through_next(&by_keep));
        let keep = Tensor::concat(&[&keep, &keep]);
        map!(|cotangent, keep, by_after_reset, reset, by_reset_gate, by_update_gate| {
            cotangent * keep + by_after_reset * reset + by_reset_gate + by_update_gate
        })
    }
}
