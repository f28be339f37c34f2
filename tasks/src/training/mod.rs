//! The loop over epochs and batches.

mod ledger;

use std::time::Instant;

use itertools::{Either, Itertools};
use odesweep_nets::Engine;
use odesweep_ode::{Number, Solver};
use odesweep_sweeps::{Choice, Metrics, Status, Training};

pub(crate) use ledger::Ledger;
use ledger::Sums;

use crate::error::Stop;
use crate::evaluation::{Evaluator, REPORTED};
use crate::optimizer::{Moments, Update, learning_rate};
use crate::parameters::{Groups, Parameters};
use crate::parts::{Batch, Part};
use crate::pass::Pass;
use crate::random::{Purpose, stream};
use crate::regularizers::Regularizers;
use crate::series::{Recorder, Series};
use crate::tasks::Task;
use crate::toolkit::Penalty;
use crate::{Next, Outcome, Progress, TaskError, Toolkit, checkpoint, policies, solvers};

/// All that a training needs to go on. Its random streams derive from the position in the ledger.
pub(crate) struct Snapshot {
    pub(crate) parameters: Parameters,
    pub(crate) moments: Groups<Moments>,
    pub(crate) ledger: Ledger,
}

impl Snapshot {
    pub(crate) fn start(task: &dyn Task, engine: &Engine, seed: u64) -> Self {
        let parameters = task.layouts().initial(engine, seed);
        Self { moments: parameters.map(Moments::new), parameters, ledger: Ledger::default() }
    }
}

struct Loop<'a> {
    task: &'a dyn Task,
    training: &'a Training,
    regularizers: Regularizers,
    penalties: Vec<(&'a Choice, Penalty)>,
    pause: Option<u32>,
    /// The first of the solvers that it trains with.
    reference: &'a Solver,
    now: &'a mut Snapshot,
}

/// Trains from a snapshot to the last epoch, or leaves it pending at the end of the epoch `pause`.
pub(crate) fn train(
    task: &dyn Task,
    training: &Training,
    toolkit: &Toolkit,
    snapshot: &mut Snapshot,
    pause: Option<u32>,
    on_progress: &mut dyn FnMut(Progress) -> Next,
) -> Result<Outcome, TaskError> {
    let (seed, settings) = (training.seed, &training.settings);
    let solvers =
        settings.solver.candidates().iter().map(|solver| solvers::solver(solver, settings));
    let solvers: Vec<_> = solvers.collect::<Result<_, _>>()?;
    let (penalties, built_in): (_, Vec<_>) = settings.regularizer.iter().partition_map(|choice| {
        toolkit
            .penalty(choice)
            .map_or(Either::Right(choice.clone()), |own| Either::Left((choice, own)))
    });
    let mut run = Loop {
        task,
        training,
        regularizers: Regularizers::new(&built_in)?,
        penalties,
        pause,
        reference: &solvers[0],
        now: snapshot,
    };

    for epoch in run.now.ledger.epochs()..settings.epochs {
        if pause.is_some_and(|pause| epoch >= pause) {
            return Ok(run.outcome(Status::Pending, None));
        }
        let batches = task.parts().batches(Part::Train, epoch, seed, settings);
        let rng = stream(seed, Purpose::Policy, [0, epoch.into()]);
        let choices = policies::for_training(&settings.solver, batches.len(), rng);
        if batches.is_empty() {
            let metrics = run.close_epoch(settings.learning_rate, &choices)?;
            on_progress(Progress::Epoch { epoch: epoch + 1, metrics });
        }
        for (index, batch) in batches.iter().enumerate().skip(run.now.ledger.batches()) {
            let rate = learning_rate(
                &settings.schedule,
                settings.learning_rate,
                epoch,
                run.now.ledger.updates(),
            );
            if let Err(stop) = run.step(batch, &solvers[choices[index]], rate) {
                let reason = format!("in batch {} of epoch {}, {stop}", index + 1, epoch + 1);
                return Ok(run.outcome(stop.status()?, Some(reason)));
            }
            let mut next = Next::Continue;
            if index + 1 == batches.len() {
                let metrics = run.close_epoch(rate, &choices)?;
                next = on_progress(Progress::Epoch { epoch: epoch + 1, metrics });
            }
            let epochs = f64::from(epoch) + (index + 1) as f64 / batches.len() as f64;
            next = next.max(on_progress(Progress::Fraction(epochs / f64::from(settings.epochs))));
            if next == Next::Save {
                next = on_progress(Progress::Checkpoint(checkpoint::save(task, run.now)?));
            }
            if next == Next::Stop {
                return Err(TaskError::Stopped);
            }
        }
    }
    // Any earlier update that did this would have made the next loss non-finite.
    if !run.now.parameters.both().iter().all(|group| group.is_finite()) {
        let reason = "after the last update, a parameter is not finite";
        return Ok(run.outcome(Status::Diverged, Some(reason.to_owned())));
    }
    Ok(run.outcome(Status::Succeeded, None))
}

impl Loop<'_> {
    /// One update. Nothing changes if the loss or its gradient is not finite.
    fn step(&mut self, batch: &Batch, solver: &Solver, rate: f64) -> Result<(), Stop> {
        let (settings, start) = (&self.training.settings, Instant::now());
        let Snapshot { parameters, moments, ledger } = self.now;
        // An evaluation since the last update must not count toward this one's peak.
        parameters.field.engine().take_peak_bytes();
        let mut pass = Pass::training(solver, batch, settings.gradient, self.regularizers);
        let (scores, gradient) = self.task.run(parameters, batch, &mut pass)?;
        let mut gradient = gradient.expect("a pass that trains gives a gradient");
        let mut on_weights = self.regularizers.add_l1(
            &self.task.layouts().field,
            &parameters.field,
            &mut gradient.field,
        );
        for (choice, penalty) in &self.penalties {
            let (value, by_weights) =
                penalty(choice, &self.task.layouts().field, &parameters.field);
            (on_weights, gradient.field) = (on_weights + value, gradient.field.plus(&by_weights));
        }
        if !(scores.loss + pass.tally.penalty).is_finite() {
            return Err(Stop::NonFinite("loss"));
        }
        let norm = gradient.both().iter().map(|group| group.dot(group)).sum::<f64>().sqrt();
        if !norm.is_finite() {
            return Err(Stop::NonFinite("gradient"));
        }

        let scale = settings.clip.map_or(1.0, |clip| (clip / (norm + 1e-6)).min(1.0));
        let update = Update {
            rule: settings.optimizer,
            earlier: ledger.updates(),
            rate,
            scale,
            decay: self.regularizers.l2,
        };
        moments.field.step(&mut parameters.field, &gradient.field, update);
        moments.outer.step(&mut parameters.outer, &gradient.outer, update);

        let (tally, turned) = (pass.tally, pass.turned.unwrap_or(start));
        ledger.add(&Sums {
            batches: 1.0,
            weight: scores.weight,
            loss: scores.loss * scores.weight,
            penalty: (tally.penalty + on_weights) * scores.weight,
            nfe: [tally.nfe_forward as f64, tally.nfe_backward as f64],
            seconds: [turned - start, turned.elapsed()].map(|time| time.as_secs_f64()),
            reconstruction_error: pass.reconstruction_error.read().get(0).min(f64::MAX),
            peak_bytes: parameters.field.engine().take_peak_bytes() as f64,
        });
        Ok(())
    }

    /// Ends an epoch whose last update had this rate, and whose batches went to these solvers.
    fn close_epoch(&mut self, rate: f64, choices: &[usize]) -> Result<Metrics, TaskError> {
        let settings = &self.training.settings;
        let mut metrics = self.now.ledger.close_epoch(settings, rate);
        metrics.extend(
            policies::shares(&settings.solver, choices)
                .into_iter()
                .filter(|(_, share)| share.is_finite()),
        );
        let epochs = self.now.ledger.epochs();
        let evaluates = settings.evaluate_every.is_some_and(|every| epochs.is_multiple_of(every));
        if evaluates || self.pause == Some(epochs) {
            let parts = if evaluates { &REPORTED[..] } else { &[Part::Validation] };
            let mut evaluator = Evaluator::new(self.task, self.training, &self.now.parameters);
            for (name, value) in evaluator.outcome(&settings.solver, parts)?.metrics {
                metrics.insert(
                    if name.starts_with("validation.") { name } else { format!("test.{name}") },
                    value,
                );
            }
        }
        if evaluates || epochs == settings.epochs {
            // A solve that fails costs only its series: the evaluations report such a failure.
            let recorder = Recorder { training: self.training, solver: self.reference };
            let series = self.task.series(&self.now.parameters, &recorder).unwrap_or_default();
            metrics.extend(series.into_iter().flat_map(Series::into_metrics));
        }
        Ok(metrics)
    }

    fn outcome(&self, status: Status, reason: Option<String>) -> Outcome {
        Outcome {
            status,
            reason,
            metrics: self.now.ledger.summary(&self.training.settings, self.task.layouts().size()),
        }
    }
}
