//! Whole trainings and evaluations, through [`Trainer`].

mod datasets;
mod golden;
mod gpu;
mod policies;
mod records;
mod trainings;

use odesweep_sweeps::{Metrics, PlannedTraining};

use crate::fixtures::{Data, planned};
use crate::{Device, Next, Outcome, Progress, Trained, Trainer};

/// All that a worker would report of a training, without the times and the memory.
#[derive(Debug, PartialEq)]
struct Report {
    training: Outcome,
    curve: Vec<Metrics>,
    evaluations: Vec<Outcome>,
}

fn untimed(mut metrics: Metrics) -> Metrics {
    metrics.retain(|name, _| !name.contains("seconds") && name != "peak_memory_gib");
    metrics
}

/// Trains and evaluates, starting again from a checkpoint after every `interval` batches.
fn report_with(device: Device, data: &Data, plan: &PlannedTraining, interval: usize) -> Report {
    let (mut trainer, path) =
        (Trainer::new(device, crate::Toolkit::builtin()), data.prepared(&plan.training));
    let (mut curve, mut saved) = (Vec::new(), None::<Vec<u8>>);
    let Trained { outcome, checkpoint } = loop {
        let (resume, mut batches) = (saved.take(), 0);
        let result = trainer.train(
            &plan.training,
            path.as_deref(),
            resume.as_deref(),
            None,
            &mut |progress| {
                match progress {
                    Progress::Fraction(_) => batches += 1,
                    Progress::Epoch { metrics, .. } => curve.push(untimed(metrics)),
                    Progress::Checkpoint(bytes) => saved = Some(bytes),
                }
                match saved {
                    Some(_) => Next::Stop,
                    None if batches == interval => Next::Save,
                    None => Next::Continue,
                }
            },
        );
        if saved.is_none() {
            break result.unwrap();
        }
    };
    let evaluations: Vec<_> =
        plan.evaluations.iter().map(|planned| planned.evaluation.clone()).collect();
    let evaluate = |checkpoint: Vec<u8>| {
        trainer.evaluate(&plan.training, path.as_deref(), &checkpoint, &evaluations).unwrap()
    };
    let strip = |outcome: Outcome| Outcome { metrics: untimed(outcome.metrics), ..outcome };
    Report {
        training: strip(outcome),
        curve,
        evaluations: checkpoint.into_iter().flat_map(evaluate).map(strip).collect(),
    }
}

fn report(task: &str, train: &str, integrators: &str) -> Report {
    report_with(Device::Cpu(None), &Data::new(), &planned(task, train, integrators), usize::MAX)
}
