//! Integrator policies: which of its candidates each batch goes to.

mod costs;
mod random;
mod selector;

use std::rc::Rc;

use odesweep_sweeps::{Dise, Distribution, Integrator, Metrics, Random, candidate_names};

use costs::{CostMatrix, cheapest};
pub(crate) use selector::Selector;

use crate::evaluation::{Evaluator, Interruption};
use crate::parts::Part;
use crate::random::{Purpose, Stream, stream};

/// The candidate of each batch of an epoch. A training's solver is one solver, or random with given probabilities.
pub(crate) fn for_training(integrator: &Integrator, batches: usize, mut rng: Stream) -> Vec<usize> {
    match integrator {
        Integrator::Random(Random { distribution: Distribution::Given(shares), draw, .. }) => {
            random::assign(shares, *draw, batches, &mut rng)
        }
        _ => vec![0; batches],
    }
}

/// The candidate of each batch of a part.
pub(crate) fn for_evaluation(
    evaluator: &mut Evaluator,
    integrator: &Integrator,
    part: Part,
) -> Result<Vec<usize>, Interruption> {
    let batches = evaluator.batch_count(part);
    match integrator {
        Integrator::Solver(_) => Ok(vec![0; batches]),
        Integrator::Oracle(costs) => (0..batches)
            .map(|batch| Ok(CostMatrix::measure(evaluator, costs, part, batch)?.cheapest()))
            .collect(),
        Integrator::Dise(dise) => select(evaluator, dise, part),
        Integrator::Random(Random { candidates, distribution, draw }) => {
            let shares = match distribution {
                Distribution::Given(shares) => shares.clone(),
                Distribution::Dise(dise) => {
                    fractions(candidates.len(), &select(evaluator, dise, part)?)
                }
            };
            let mut rng = stream(evaluator.training.seed, Purpose::Policy, [part as u64, 0]);
            Ok(random::assign(&shares, *draw, batches, &mut rng))
        }
    }
}

/// Which draw of the batch's noise a candidate is solved on.
pub(crate) fn draw_of(integrator: &Integrator, candidate: usize) -> usize {
    match integrator {
        Integrator::Dise(Dise { costs, .. }) | Integrator::Oracle(costs) => {
            costs::draw_of(costs, candidate)
        }
        Integrator::Solver(_) | Integrator::Random(_) => 0,
    }
}

/// The share of the batches that went to each of a policy's candidates.
pub(crate) fn shares(integrator: &Integrator, choices: &[usize]) -> Metrics {
    let candidates =
        if let Integrator::Solver(_) = integrator { &[] } else { integrator.candidates() };
    let names = candidate_names(candidates).into_iter().map(|name| format!("share.{name}"));
    names.zip(fractions(candidates.len(), choices)).collect()
}

fn fractions(candidates: usize, choices: &[usize]) -> Vec<f64> {
    let count = |candidate| choices.iter().filter(|&&choice| choice == candidate).count();
    (0..candidates).map(|candidate| count(candidate) as f64 / choices.len() as f64).collect()
}

/// DISE's choices. Its selector learns once, from the training set alone. Without one it keeps to the reference.
fn select(evaluator: &mut Evaluator, dise: &Dise, part: Part) -> Result<Vec<usize>, Interruption> {
    if evaluator.batch_count(Part::Train) == 0 {
        return Ok(vec![0; evaluator.batch_count(part)]);
    }
    let selector = match evaluator.selectors.iter().find(|(known, _)| known == dise) {
        Some((_, selector)) => selector.clone(),
        None => {
            let batches = 0..evaluator.batch_count(Part::Train);
            let examples: Vec<_> = batches
                .map(|batch| CostMatrix::measure(evaluator, &dise.costs, Part::Train, batch))
                .collect::<Result<_, _>>()?;
            let selector = Selector::fit(
                &examples,
                evaluator.task.selector_widths(),
                dise.epochs,
                evaluator.training.seed,
            );
            let selector = Rc::new(selector.map_err(|error| Interruption::Fault(error.into()))?);
            evaluator.selectors.push((dise.clone(), selector.clone()));
            selector
        }
    };
    // The features precede the solve, so any candidate's run has them.
    let batches = 0..evaluator.batch_count(part);
    let choose = |batch| {
        let run = evaluator.run(part, batch, &dise.costs.candidates[0], 0)?;
        let count = dise.costs.candidates.len();
        Ok(cheapest(&selector.predict(&run.scores), count, 0..count))
    };
    batches.map(choose).collect()
}
