//! An ODE-RNN: a cell reads each observation, and the state flows between them.
//!
//! Every solve is over the block's interval, at a rate that gives each sequence its own gap.

mod cells;

use odesweep_nets::{Dynamics, Engine, Motion, Network, State, Tensor, map};
use odesweep_ode::{Samplewise, SolveError};

pub(super) use cells::Cell;

use super::{Ran, Task};
use crate::block::{Block, join};
use crate::parameters::{Layouts, Parameters};
use crate::parts::{Batch, Part, Parts};
use crate::pass::{Pass, Solved};
use crate::scores::Scores;
use crate::series::{Recorder, Series};

/// One observation of each sequence in a batch.
pub(super) struct Step {
    pub(super) input: Tensor,
    /// The time since each sequence's last observation.
    pub(super) gaps: Vec<f64>,
    /// `[batch]`: 1 for a sequence that has nothing here, whose memory the cell leaves alone.
    pub(super) unobserved: Option<Tensor>,
}

/// Sequences of one length, with a target at each step.
pub(super) trait Sequences {
    fn load(&self, engine: &Engine, batch: &Batch) -> Vec<Step>;

    /// Scores the read-outs of all steps, side by side, and gives the loss's gradient by them.
    fn fit(&self, outputs: &Tensor, batch: &Batch) -> (Scores, Tensor);

    /// See [`Task::note`].
    fn note(&self) -> Option<String> {
        None
    }
}

pub(super) struct Recurrent {
    pub(super) sequences: Box<dyn Sequences>,
    pub(super) parts: Parts,
    pub(super) layouts: Layouts,
    /// Makes the block's data from the first observation. Without it the state starts at zero.
    pub(super) stem: Option<Network>,
    pub(super) block: Block,
    pub(super) field: Network,
    pub(super) cell: Cell,
    /// Whether each step solves after its cell, and not before.
    pub(super) solves_last: bool,
    /// Whether a Nesterov model's state goes through its maps around each solve. They scale it alike whatever the gap.
    pub(super) maps_state: bool,
    /// Reads the position at the end of each step.
    pub(super) head: Network,
    pub(super) records_gradient_norms: bool,
}

/// Something that happened to the memory, with what its derivative needs.
enum Move<'f> {
    Solve(Solved<'f>),
    Update(cells::Update, Option<&'f Tensor>),
    Read(odesweep_nets::Trace),
}

impl Recurrent {
    /// The memory with its first channels, which are the state, replaced.
    fn with_state(memory: &Tensor, state: &State) -> Tensor {
        let state = join(state);
        match state.shape().channels..memory.shape().channels {
            rest if rest.is_empty() => state,
            rest => Tensor::concat(&[&state, &memory.narrow(rest)]),
        }
    }

    /// [`Task::run`]. With `norms`, only the last step's loss goes backward, and they receive the
    /// norm of its gradient at each cell's output, from the last to the first.
    fn unroll(
        &self,
        parameters: &Parameters,
        batch: &Batch,
        pass: &mut Pass,
        mut norms: Option<&mut Vec<f64>>,
    ) -> Ran {
        let (engine, size, block) = (parameters.outer.engine(), batch.samples.len(), &self.block);
        let steps = self.sequences.load(engine, batch);
        let (cell, head) = (self.cell.bind(&parameters.outer), self.head.bind(&parameters.outer));
        let field = block.field(&self.field, &self.layouts, parameters, size, pass);
        let field_of = |Step { gaps, .. }: &Step| {
            gaps.iter()
                .any(|&gap| gap != 0.0)
                .then(|| field.at_rate(Samplewise::Each(gaps[..].into())))
        };
        let fields: Vec<Option<Dynamics>> = steps.iter().map(field_of).collect();

        let stem = self.stem.as_ref().map(|stem| stem.apply(&parameters.outer, &steps[0].input));
        let mut memory = engine.zeros(self.cell.memory().with_batch(size));
        if let Some(stem) = &stem {
            memory = Self::with_state(&memory, &block.start(stem.output(), None));
        }
        let (mut moves, mut outputs) = (Vec::new(), Vec::new());
        for (step, field) in steps.iter().zip(&fields) {
            for is_solve in [!self.solves_last, self.solves_last] {
                if !is_solve {
                    let (new, update) = cell.update(&memory, &step.input);
                    memory = match &step.unobserved {
                        Some(kept) => map!(|kept, memory, new| kept.if_positive(memory, new)),
                        None => new,
                    };
                    moves.push(Move::Update(update, step.unobserved.as_ref()));
                } else if let Some(field) = field {
                    let maps = if self.maps_state { &block.motion } else { &Motion::FirstOrder };
                    let solved =
                        pass.solve_with(field, maps, block.unjoin(&memory), &block.interval)?;
                    memory = Self::with_state(&memory, &solved.states[1]);
                    moves.push(Move::Solve(solved));
                }
            }
            let trace = head.forward(&memory.narrow(0..block.position.channels));
            outputs.push(trace.output().clone());
            moves.push(Move::Read(trace));
        }
        let (mut scores, by_outputs) =
            self.sequences.fit(&Tensor::concat(&outputs.iter().collect::<Vec<_>>()), batch);
        let Some(mut gradient) = pass.turn(parameters) else {
            scores.features = steps[0].input.to_vec();
            return Ok((scores, None));
        };

        let width = self.head.output().channels;
        let (first, scale) =
            if norms.is_some() { (steps.len() - 1, steps.len() as f64) } else { (0, 1.0) };
        let mut by_reads = (first..steps.len())
            .rev()
            .map(|step| by_outputs.narrow(step * width..(step + 1) * width));
        let zeros = memory.zeros_like();
        let mut by_memory = zeros.clone();
        for last in moves.into_iter().rev() {
            by_memory = match last {
                Move::Read(trace) => {
                    let Some(by_read) = by_reads.next() else { continue };
                    let by_position =
                        head.backward(trace, &by_read.scaled(scale), &mut gradient.outer);
                    by_memory.plus(&Self::with_state(&zeros, &State::new(by_position)))
                }
                Move::Update(update, unobserved) => {
                    norms.iter_mut().for_each(|norms| norms.push(by_memory.dot(&by_memory).sqrt()));
                    let through =
                        |by_new: &Tensor| cell.backward(update, by_new, &mut gradient.outer);
                    match unobserved {
                        Some(kept) => {
                            let by_new = map!(|kept, by_memory| by_memory * kept.complement());
                            through(&by_new).plus(&by_memory.times(kept))
                        }
                        None => through(&by_memory),
                    }
                }
                Move::Solve(solved) => {
                    let by_state =
                        pass.backward(solved, vec![block.unjoin(&by_memory)], &mut gradient)?;
                    Self::with_state(&by_memory, &by_state)
                }
            };
        }
        if let Some(stem) = stem {
            stem.learn(&by_memory.narrow(0..block.data.channels), &mut gradient.outer);
        }
        Ok((scores, Some(gradient)))
    }
}

impl Task for Recurrent {
    fn layouts(&self) -> &Layouts {
        &self.layouts
    }

    fn parts(&self) -> &Parts {
        &self.parts
    }

    fn run(&self, parameters: &Parameters, batch: &Batch, pass: &mut Pass) -> Ran {
        self.unroll(parameters, batch, pass, None)
    }

    fn note(&self) -> Option<String> {
        self.sequences.note()
    }

    /// How much of the last step's gradient is left so many steps back, as a mean over the training batches.
    fn series(
        &self,
        parameters: &Parameters,
        recorder: &Recorder,
    ) -> Result<Vec<Series>, SolveError> {
        if !self.records_gradient_norms {
            return Ok(Vec::new());
        }
        let (batches, mut norms) = (recorder.batches(self, Part::Train), Vec::new());
        for batch in &batches {
            self.unroll(parameters, batch, &mut recorder.differentiating(batch), Some(&mut norms))?;
        }
        let steps = norms.len() / batches.len();
        let mean =
            |back: usize| norms[back..].iter().step_by(steps).sum::<f64>() / batches.len() as f64;
        Ok(vec![Series::new("gradient_norm", (0..steps).map(mean))])
    }
}
