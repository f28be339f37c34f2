//! A GRU that reads a batch from its last time to its first.

use odesweep_nets::{
    Bound, Engine, Init, Layer, Layout, Network, Shape, ShapeError, Tensor, Trace, map,
};

use super::series::{Moment, WIDTH};

pub(super) const HIDDEN: usize = 40;

/// Each network gives the reset gate's, the update gate's and the candidate's share, in that order.
pub(super) struct Encoder {
    /// Its time channel is the gap since the moment before.
    input: Network,
    hidden: Network,
}

/// A pass that keeps only the hidden states. Computing the gates again costs less than fetching them from memory.
pub(super) struct Encoded<'a> {
    input: Bound<'a>,
    hidden: Bound<'a>,
    moments: &'a [Moment],
    /// Before each update, and after the last.
    states: Vec<Tensor>,
}

/// The two networks' passes, and the reset gate, the update gate and the candidate.
struct Cell {
    traces: [Trace; 2],
    gates: [Tensor; 3],
    recurrent_candidate: Tensor,
}

impl Encoder {
    pub(super) fn new(layout: &mut Layout) -> Result<Self, ShapeError> {
        let input = Network::new(
            "encoder.input",
            &[Layer::Time, Layer::Dense(3 * HIDDEN)],
            Shape::rows(1, 2 * WIDTH),
            layout,
        )?;
        let hidden = Network::new(
            "encoder.hidden",
            &[Layer::Dense(3 * HIDDEN)],
            Shape::rows(1, HIDDEN),
            layout,
        )?;
        let init = Init::Uniform((HIDDEN as f64).sqrt().recip());
        layout.set_init("encoder.", init, init);
        Ok(Self { input, hidden })
    }

    pub(super) fn encode<'a>(
        &'a self,
        parameters: &Tensor,
        moments: &'a [Moment],
        patients: usize,
    ) -> Encoded<'a> {
        let states = vec![parameters.engine().zeros(Shape::rows(patients, HIDDEN))];
        let mut pass = Encoded {
            input: self.input.bind(parameters),
            hidden: self.hidden.bind(parameters),
            moments,
            states,
        };
        for moment in (0..moments.len()).rev() {
            let state = pass.output();
            let [_, update, candidate] = pass.cell(state.engine(), moment, state).gates;
            pass.states
                .push(map!(|state, update, candidate| candidate + update * (state - candidate)));
        }
        pass
    }
}

impl Encoded<'_> {
    pub(super) fn output(&self) -> &Tensor {
        &self.states[self.states.len() - 1]
    }

    fn cell(&self, engine: &Engine, moment: usize, state: &Tensor) -> Cell {
        let gap = self.moments[moment].time - self.moments[moment.saturating_sub(1)].time;
        let traces = [
            self.input.forward_at(&gap.into(), &self.moments[moment].inputs(engine)),
            self.hidden.forward(state),
        ];
        let thirds = |trace: &Trace| {
            [0, 1, 2].map(|gate| trace.output().narrow(gate * HIDDEN..(gate + 1) * HIDDEN))
        };
        let [[xr, xu, xn], [hr, hu, hn]] = traces.each_ref().map(thirds);
        let gates = map!(|xr, xu, xn, hr, hu, hn| -> [_; 3] {
            let reset = (xr + hr).sigmoid();
            [reset, (xu + hu).sigmoid(), (xn + reset * hn).tanh()]
        });
        Cell { traces, gates, recurrent_candidate: hn }
    }

    pub(super) fn learn(mut self, mut cotangent: Tensor, gradient: &mut Tensor) {
        self.states.pop();
        for (moment, state) in std::mem::take(&mut self.states).into_iter().rev().enumerate() {
            let Cell {
                traces: [input, hidden],
                gates: [reset, update, candidate],
                recurrent_candidate: hn,
            } = self.cell(state.engine(), moment, &state);
            let [by_r, by_u, by_xn, by_hn, kept] =
                map!(|cotangent, state, reset, update, candidate, hn| -> [_; 5] {
                    let by_xn =
                        cotangent * update.complement() * (candidate * candidate).complement();
                    let by_u = cotangent * (state - candidate) * update * update.complement();
                    [
                        by_xn * hn * reset * reset.complement(),
                        by_u,
                        by_xn,
                        by_xn * reset,
                        cotangent * update,
                    ]
                });
            self.input.learn(input, &Tensor::concat(&[&by_r, &by_u, &by_xn]), gradient);
            cotangent = kept.plus(&self.hidden.backward(
                hidden,
                &Tensor::concat(&[&by_r, &by_u, &by_hn]),
                gradient,
            ));
        }
    }
}
