//! The loop over epochs and batches.

use std::time::Instant;

use odesweep_ode::Solver;
use odesweep_sweeps::{Gradient, Metrics, Status, Training};

use crate::error::Stop;
use crate::evaluation::Evaluator;
use crate::optimizer::{Moments, Update, learning_rate};
use crate::parameters::{Groups, Parameters};
use crate::parts::{Batch, Part};
use crate::pass::Pass;
use crate::random::{Purpose, stream};
use crate::regularizers::Regularizers;
use crate::tasks::Task;
use crate::{Outcome, Progress, TaskError, policies, solvers};

/// Sums over some batches.
#[derive(Clone, Copy, Default)]
struct Sums {
    batches: f64,
    weight: f64,
    loss: f64,
    penalty: f64,
    nfe: [f64; 2],
    seconds: [f64; 2],
    reconstruction_error: f64,
}

impl Sums {
    fn add(&mut self, other: &Self) {
        self.batches += other.batches;
        self.weight += other.weight;
        self.loss += other.loss;
        self.penalty += other.penalty;
        self.nfe = [0, 1].map(|way| self.nfe[way] + other.nfe[way]);
        self.seconds = [0, 1].map(|way| self.seconds[way] + other.seconds[way]);
        self.reconstruction_error = self.reconstruction_error.max(other.reconstruction_error);
    }
}

struct Loop<'a> {
    task: &'a dyn Task,
    training: &'a Training,
    regularizers: Regularizers,
    moments: Groups<Moments>,
    total: Sums,
}

pub(crate) fn train(
    task: &dyn Task,
    training: &Training,
    parameters: &mut Parameters,
    on_progress: &mut dyn FnMut(Progress),
) -> Result<Outcome, TaskError> {
    let (seed, settings) = (training.seed, &training.settings);
    let solvers: Vec<_> = settings
        .solver
        .candidates()
        .iter()
        .map(|solver| solvers::solver(solver, settings))
        .collect::<Result<_, _>>()?;
    let regularizers = Regularizers::new(&settings.regularizer)?;
    let moments = parameters.map(|group| Moments::new(settings.optimizer, group));
    let mut state = Loop { task, training, regularizers, moments, total: Sums::default() };

    let mut last = Sums::default();
    for epoch in 0..settings.epochs {
        let batches = task.parts().batches(Part::Train, epoch, seed, settings);
        let choices = policies::for_training(
            &settings.solver,
            batches.len(),
            stream(seed, Purpose::Policy, [0, epoch.into()]),
        );
        let (mut sums, rate) = (Sums::default(), state.rate(epoch));
        for (index, (batch, &choice)) in batches.iter().zip(&choices).enumerate() {
            match state.step(parameters, batch, &solvers[choice]) {
                Ok(own) => {
                    [&mut sums, &mut state.total].into_iter().for_each(|sums| sums.add(&own))
                }
                Err(stop) => {
                    let reason = format!("in batch {} of epoch {}, {stop}", index + 1, epoch + 1);
                    return Ok(Outcome {
                        status: stop.status()?,
                        reason: Some(reason),
                        metrics: state.summary(&last, epoch),
                    });
                }
            }
            on_progress(Progress::Fraction(
                (f64::from(epoch) + sums.batches / batches.len() as f64)
                    / f64::from(settings.epochs),
            ));
        }

        let mut metrics = state.curve_point(&sums, rate);
        metrics.extend(policies::shares(&settings.solver, &choices));
        if settings.evaluate_every.is_some_and(|every| (epoch + 1) % every == 0) {
            let evaluated =
                Evaluator::new(task, training, parameters).outcome(&settings.solver)?.metrics;
            let prefixed = |name: String| {
                if name.starts_with("validation.") { name } else { format!("test.{name}") }
            };
            metrics.extend(evaluated.into_iter().map(|(name, value)| (prefixed(name), value)));
        }
        on_progress(Progress::Epoch { epoch: epoch + 1, metrics });
        last = sums;
    }
    Ok(Outcome {
        status: Status::Succeeded,
        reason: None,
        metrics: state.summary(&last, settings.epochs),
    })
}

impl Loop<'_> {
    fn rate(&self, epoch: u32) -> f64 {
        let settings = &self.training.settings;
        learning_rate(&settings.schedule, settings.learning_rate, epoch, self.total.batches as u64)
    }

    /// One update. The parameters are left as they were if the loss or its gradient is not finite.
    fn step(
        &mut self,
        parameters: &mut Parameters,
        batch: &Batch,
        solver: &Solver,
    ) -> Result<Sums, Stop> {
        let (settings, start) = (&self.training.settings, Instant::now());
        let mut pass = Pass::training(solver, batch, settings.gradient, self.regularizers);
        let (scores, gradient) = self.task.run(parameters, batch, &mut pass)?;
        let mut gradient = gradient.expect("a pass that trains gives a gradient");
        let l1 = self.regularizers.add_l1(
            &self.task.layouts().field,
            &parameters.field,
            &mut gradient.field,
        );
        if !(scores.loss + pass.tally.penalty).is_finite() {
            return Err(Stop::NonFinite("loss"));
        }
        let norm = gradient.both().iter().map(|group| group.dot(group)).sum::<f64>().sqrt();
        if !norm.is_finite() {
            return Err(Stop::NonFinite("gradient"));
        }
        let scale = settings.clip.map_or(1.0, |clip| (clip / (norm + 1e-6)).min(1.0));
        let update = Update { rate: self.rate(batch.epoch), scale, decay: self.regularizers.l2 };
        for ((moments, values), gradient) in
            self.moments.both_mut().into_iter().zip(parameters.both_mut()).zip(gradient.both())
        {
            moments.step(values, gradient, update);
        }

        let (tally, turned) = (pass.tally, pass.turned.unwrap_or(start));
        Ok(Sums {
            batches: 1.0,
            weight: scores.weight,
            loss: scores.loss * scores.weight,
            penalty: (tally.penalty + l1) * scores.weight,
            nfe: [tally.nfe_forward as f64, tally.nfe_backward as f64],
            seconds: [turned - start, turned.elapsed()].map(|time| time.as_secs_f64()),
            reconstruction_error: tally.reconstruction_error,
        })
    }

    fn curve_point(&self, epoch: &Sums, rate: f64) -> Metrics {
        self.finite(
            [
                ("train_loss", epoch.loss / epoch.weight),
                ("train_penalty", epoch.penalty / epoch.weight),
                ("nfe_forward", epoch.nfe[0] / epoch.batches),
                ("nfe_backward", epoch.nfe[1] / epoch.batches),
                ("forward_seconds", epoch.seconds[0]),
                ("backward_seconds", epoch.seconds[1]),
                ("learning_rate", rate),
            ],
            epoch,
        )
    }

    fn summary(&self, last: &Sums, epochs: u32) -> Metrics {
        let total = &self.total;
        self.finite(
            [
                ("parameters", self.task.layouts().size() as f64),
                ("train_loss", last.loss / last.weight),
                ("train_nfe_forward", total.nfe[0] / total.batches),
                ("train_nfe_backward", total.nfe[1] / total.batches),
                ("train_seconds", total.seconds[0] + total.seconds[1]),
                ("epochs", epochs.into()),
            ],
            total,
        )
    }

    /// These metrics, and an adjoint's reconstruction error, without the means of no batch.
    fn finite(
        &self,
        metrics: impl IntoIterator<Item = (&'static str, f64)>,
        sums: &Sums,
    ) -> Metrics {
        let retraces = self.training.settings.gradient != Gradient::Backprop;
        let all = metrics
            .into_iter()
            .chain(retraces.then_some(("reconstruction_error", sums.reconstruction_error)));
        all.filter(|(_, value)| value.is_finite())
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }
}
