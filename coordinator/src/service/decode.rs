//! Turns workers' messages into checked values.

use odesweep_proto::MAX_LOG_BYTES;
use odesweep_proto::blob::parse_digest;
use odesweep_proto::v1::{
    self, AcquireRequest, Fault, FinishRequest, LeaseProgress, Metric, Outcome, Verdict,
};
use odesweep_sweeps::{self as sweeps, Metrics, TrainingId};
use tonic::Status;

use crate::scheduler::{Capacity, Lease, Offer, Worker};
use crate::store::{Checkpoint, Finding, Findings, Heartbeat};

/// Names and reasons are cut to this many bytes.
const MAX_TEXT_BYTES: usize = 2000;

pub(super) fn offer(request: AcquireRequest) -> Offer {
    let AcquireRequest { memory_mib, allows_commands, .. } = request;
    let capacity = Capacity { kind: request.device().into(), memory_mib, allows_commands };
    let [name, hardware] = [request.worker, request.hardware].map(|text| shorten(text).into());
    let worker = Worker { name, hardware, capacity };
    Offer { worker, numerics_version: request.numerics_version }
}

pub(super) fn heartbeat(progress: LeaseProgress) -> Result<Heartbeat, Status> {
    let lease = progress.lease.unwrap_or_default();
    let training = training(&lease.training)?;
    let epochs = progress.epochs.into_iter().map(|epoch| (epoch.number, metrics(epoch.metrics)));
    Ok(Heartbeat {
        lease: Lease { training, attempt: lease.attempt },
        fraction: progress.fraction.clamp(0.0, 1.0),
        epochs: epochs.collect(),
        checkpoint: progress.checkpoint.map(checkpoint).transpose()?,
        log: progress.log.map(|log| cut(log, MAX_LOG_BYTES)),
    })
}

pub(super) fn training(identity: &str) -> Result<TrainingId, Status> {
    identity.parse().map_err(|_| Status::invalid_argument("that is no training's identity"))
}

fn checkpoint(
    v1::Checkpoint { digest, epochs, serial }: v1::Checkpoint,
) -> Result<Checkpoint, Status> {
    Ok(Checkpoint { digest: parse_digest(&digest)?, epochs, serial })
}

pub(super) fn finish(request: FinishRequest) -> Result<(Heartbeat, Findings), Status> {
    let findings = Findings {
        is_unstarted: request.is_unstarted,
        training: request.training.map(finding).transpose()?,
        evaluations: request.evaluations.into_iter().map(finding).collect::<Result<_, _>>()?,
        fault: request.fault.map(|fault| Fault { reason: shorten(fault.reason), ..fault }),
    };
    Ok((heartbeat(request.progress.unwrap_or_default())?, findings))
}

fn finding(outcome: Outcome) -> Result<Finding, Status> {
    let status = match outcome.verdict() {
        Verdict::Succeeded => sweeps::Status::Succeeded,
        Verdict::Diverged => sweeps::Status::Diverged,
        Verdict::OverBudget => sweeps::Status::OverBudget,
        Verdict::Unspecified => return Err(Status::invalid_argument("an outcome has no verdict")),
    };
    Ok(Finding { status, reason: outcome.reason.map(shorten), metrics: metrics(outcome.metrics) })
}

/// JSON has no infinities, and to a table such a value is a missing one.
fn metrics(metrics: Vec<Metric>) -> Metrics {
    let finite = metrics.into_iter().filter(|metric| metric.value.is_finite());
    finite.map(|metric| (metric.name, metric.value)).collect()
}

fn shorten(text: String) -> String {
    cut(text, MAX_TEXT_BYTES)
}

fn cut(mut text: String, bytes: usize) -> String {
    text.truncate(text.floor_char_boundary(bytes));
    text
}
