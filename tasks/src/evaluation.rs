//! Testing a trained model under any integrator.
//!
//! A policy only picks which solver's result each batch contributes, so results are kept by batch
//! and solver. A table's fourteen rows then cost one pass for each distinct solver.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Instant;

use odesweep_sweeps::{Dise, Integrator, Metrics, Solver, Status, Training};

use crate::error::Stop;
use crate::parameters::Parameters;
use crate::parts::{Batch, Part};
use crate::pass::Pass;
use crate::policies::{self, Selector};
use crate::scores::{Scores, pool};
use crate::tasks::Task;
use crate::{Outcome, TaskError, solvers};

/// The parts that an evaluation measures.
pub(crate) const REPORTED: [Part; 2] = [Part::Test, Part::Validation];

/// One batch under one solver.
pub(crate) struct Run {
    pub(crate) scores: Scores,
    pub(crate) nfe: usize,
    seconds: f64,
    solve_seconds: f64,
}

/// What ends an evaluation early.
pub(crate) enum Interruption {
    Stop(Stop),
    Fault(TaskError),
}

/// A part, a batch of it, a place in [`Evaluator::solvers`] and a draw of the noise.
type RunKey = (Part, usize, usize, usize);

pub(crate) struct Evaluator<'a> {
    pub(crate) task: &'a dyn Task,
    pub(crate) training: &'a Training,
    parameters: &'a Parameters,
    batches: [Vec<Batch>; 3],
    solvers: Vec<Solver>,
    runs: HashMap<RunKey, Result<Rc<Run>, Stop>>,
    pub(crate) selectors: Vec<(Dise, Rc<Selector>)>,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(
        task: &'a dyn Task,
        training: &'a Training,
        parameters: &'a Parameters,
    ) -> Self {
        // The training set gets the order and augmentation of an epoch that training did not reach.
        let epochs =
            [(Part::Train, training.settings.epochs), (Part::Validation, 0), (Part::Test, 0)];
        let batches = epochs.map(|(part, epoch)| {
            task.parts().batches(part, epoch, training.seed, &training.settings)
        });
        Self {
            task,
            training,
            parameters,
            batches,
            solvers: Vec::new(),
            runs: HashMap::new(),
            selectors: Vec::new(),
        }
    }

    pub(crate) fn outcome(
        &mut self,
        integrator: &Integrator,
        parts: &[Part],
    ) -> Result<Outcome, TaskError> {
        let mut metrics = Metrics::new();
        for &part in parts {
            let prefix = if part == Part::Validation { "validation." } else { "" };
            match self.measure(integrator, part) {
                Ok(own) => metrics.extend(
                    own.into_iter().map(|(name, value)| (format!("{prefix}{name}"), value)),
                ),
                Err(Interruption::Fault(error)) => return Err(error),
                Err(Interruption::Stop(stop)) => {
                    return Ok(Outcome {
                        status: stop.status()?,
                        reason: Some(stop.to_string()),
                        metrics: Metrics::new(),
                    });
                }
            }
        }
        metrics.retain(|_, value| value.is_finite());
        Ok(Outcome { status: Status::Succeeded, reason: None, metrics })
    }

    pub(crate) fn batch_count(&self, part: Part) -> usize {
        self.batches[part as usize].len()
    }

    pub(crate) fn run(
        &mut self,
        part: Part,
        batch: usize,
        solver: &Solver,
        draw: usize,
    ) -> Result<Rc<Run>, Interruption> {
        let known = self.solvers.iter().position(|known| known == solver).unwrap_or_else(|| {
            self.solvers.push(solver.clone());
            self.solvers.len() - 1
        });
        let solver =
            solvers::solver(solver, &self.training.settings).map_err(Interruption::Fault)?;
        let run = self.runs.entry((part, batch, known, draw)).or_insert_with(|| {
            let (batch, start) = (&self.batches[part as usize][batch], Instant::now());
            let mut pass = Pass::evaluating(&solver, batch, draw);
            let (scores, _) = self.task.run(self.parameters, batch, &mut pass)?;
            match scores.loss.is_finite() {
                true => Ok(Rc::new(Run {
                    scores,
                    nfe: pass.tally.nfe_forward,
                    seconds: start.elapsed().as_secs_f64(),
                    solve_seconds: pass.tally.solve_seconds,
                })),
                false => Err(Stop::NonFinite("loss")),
            }
        });
        run.clone().map_err(Interruption::Stop)
    }

    fn measure(&mut self, integrator: &Integrator, part: Part) -> Result<Metrics, Interruption> {
        if self.batch_count(part) == 0 {
            return Ok(Metrics::new());
        }
        let choices = policies::for_evaluation(self, integrator, part)?;
        let run = |(batch, &choice): (usize, &usize)| {
            self.run(
                part,
                batch,
                &integrator.candidates()[choice],
                policies::draw_of(integrator, choice),
            )
        };
        let runs: Vec<_> = choices.iter().enumerate().map(run).collect::<Result<_, _>>()?;
        let nfe = runs.iter().map(|run| run.nfe).sum::<usize>() as f64;
        let seconds: f64 = runs.iter().map(|run| run.seconds).sum();
        let mut metrics = pool(&runs.iter().map(|run| &run.scores).collect::<Vec<_>>());
        let costs = [
            ("nfe", nfe / runs.len() as f64),
            ("nfe_total", nfe),
            ("seconds", seconds),
            ("seconds_per_nfe", runs.iter().map(|run| run.solve_seconds).sum::<f64>() / nfe),
        ];
        metrics.extend(costs.map(|(name, value)| (name.to_owned(), value)));
        metrics.extend(policies::shares(integrator, &choices));
        Ok(metrics)
    }
}
