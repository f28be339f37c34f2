//! What each candidate costs on each case of a batch (DISE, section 3).

use std::rc::Rc;

use odesweep_sweeps::{Costs, Latent};

use crate::evaluation::{Evaluator, Interruption, Run};
use crate::parts::Part;

pub(super) struct CostMatrix {
    /// The first candidate's run, which holds the selector's features.
    pub(super) reference: Rc<Run>,
    /// `[case, candidate]`.
    pub(super) costs: Vec<f64>,
    pub(super) candidates: usize,
    /// The candidates whose solves succeeded.
    solved: Vec<usize>,
}

pub(super) fn draw_of(costs: &Costs, candidate: usize) -> usize {
    if costs.latent == Latent::Resampled { candidate } else { 0 }
}

impl CostMatrix {
    /// Solves the batch with every candidate. One that fails has missed every case; if the first fails, so does this.
    pub(super) fn measure(
        evaluator: &mut Evaluator,
        rule: &Costs,
        part: Part,
        batch: usize,
    ) -> Result<Self, Interruption> {
        let reference = evaluator.run(part, batch, &rule.candidates[0], 0)?;
        let (candidates, mut solved) = (rule.candidates.len(), Vec::new());
        let mut costs = vec![rule.miss_cost; reference.scores.answers.len() * candidates];
        for (candidate, solver) in rule.candidates.iter().enumerate() {
            let run = match evaluator.run(part, batch, solver, draw_of(rule, candidate)) {
                Err(Interruption::Stop(_)) => continue,
                other => other?,
            };
            solved.push(candidate);
            let correct = evaluator.task.correct(&run.scores, &reference.scores, rule.latent);
            for (row, _) in
                costs.chunks_mut(candidates).zip(correct).filter(|&(_, is_correct)| is_correct)
            {
                row[candidate] = (run.nfe as f64).powf(rule.alpha);
            }
        }
        Ok(Self { reference, costs, candidates, solved })
    }

    pub(super) fn cheapest(&self) -> usize {
        cheapest(&self.costs, self.candidates, self.solved.iter().copied())
    }
}

/// The one of `among` whose costs sum to the least over the cases; the first, in a tie.
pub(super) fn cheapest(
    costs: &[f64],
    candidates: usize,
    among: impl Iterator<Item = usize>,
) -> usize {
    let total = |candidate: &usize| costs.iter().skip(*candidate).step_by(candidates).sum::<f64>();
    among.min_by(|a, b| total(a).total_cmp(&total(b))).unwrap_or(0)
}
