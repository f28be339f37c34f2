//! Lets a slot, which knows only messages, run the tasks.

use std::path::Path;

use odesweep_proto::v1::{Epoch, Metric, Outcome, Trained, Trial, Verdict};
use odesweep_sweeps::{Evaluation, Metrics, Status};
use odesweep_tasks::{self as tasks, Next, Progress};
use odesweep_worker::{Reporter, Trainer, TrainerError};

pub(crate) struct TaskTrainer(pub(crate) tasks::Trainer);

impl Trainer for TaskTrainer {
    fn train(
        &mut self,
        trial: &Trial,
        data: Option<&Path>,
        resume: Option<&[u8]>,
        reporter: &mut Reporter,
    ) -> Result<Trained, TrainerError> {
        let training = serde_json::from_str(&trial.training_json)?;
        let mut report = |progress| {
            match progress {
                Progress::Fraction(fraction) => reporter.fraction(fraction),
                Progress::Epoch { epoch, metrics } => {
                    reporter.epoch(Epoch { number: epoch, metrics: encode_metrics(metrics) });
                }
                Progress::Checkpoint(state) => reporter.checkpoint(state),
            }
            if reporter.wants_checkpoint() { Next::Save } else { Next::Continue }
        };
        let pause = trial.pause.as_ref().map(|pause| pause.epoch);
        let trained = self.0.train(&training, data, resume, pause, &mut report)?;
        Ok(Trained {
            outcome: (trained.outcome.status != Status::Pending)
                .then(|| encode_outcome(trained.outcome)),
            checkpoint: trained.checkpoint.map(Into::into),
        })
    }

    fn evaluate(
        &mut self,
        trial: &Trial,
        data: Option<&Path>,
        checkpoint: &[u8],
    ) -> Result<Vec<Outcome>, TrainerError> {
        let training = serde_json::from_str(&trial.training_json)?;
        let evaluations = trial.evaluations_json.iter().map(|json| serde_json::from_str(json));
        let evaluations: Vec<Evaluation> = evaluations.collect::<Result<_, _>>()?;
        let outcomes = self.0.evaluate(&training, data, checkpoint, &evaluations)?;
        Ok(outcomes.into_iter().map(encode_outcome).collect())
    }
}

fn encode_outcome(outcome: tasks::Outcome) -> Outcome {
    let verdict = match outcome.status {
        Status::Succeeded => Verdict::Succeeded,
        Status::Diverged => Verdict::Diverged,
        Status::OverBudget => Verdict::OverBudget,
        // Only a coordinator gives these. It refuses an outcome without a verdict, as a fault.
        Status::Pending | Status::Running | Status::Failed | Status::Pruned | Status::Cancelled => {
            Verdict::Unspecified
        }
    };
    let metrics = encode_metrics(outcome.metrics);
    Outcome { verdict: verdict.into(), reason: outcome.reason, metrics }
}

fn encode_metrics(metrics: Metrics) -> Vec<Metric> {
    metrics.into_iter().map(Metric::from).collect()
}
