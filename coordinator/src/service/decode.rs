//! Turns workers' messages into checked values.

use odesweep_proto::blob::parse_digest;
use odesweep_proto::v1::{
    AcquireRequest, Device, FinishRequest, LeaseProgress, Metric, Outcome, Verdict,
};
use odesweep_sweeps::{self as sweeps, DeviceKind, Metrics};
use tonic::Status;

use crate::engine::Heartbeat;
use crate::scheduler::{Lease, Offer};
use crate::store::{Finding, Findings};

/// Names and reasons are cut to this many bytes.
const MAX_TEXT_BYTES: usize = 2000;

/// The worker's name, and what its slot can do.
pub(super) fn offer(request: AcquireRequest) -> (String, Offer) {
    let device = match request.device() {
        Device::Cuda => DeviceKind::Cuda,
        Device::Cpu | Device::Unspecified => DeviceKind::Cpu,
    };
    (shorten(request.worker), Offer { numerics_version: request.numerics_version, device })
}

pub(super) fn heartbeat(progress: LeaseProgress) -> Result<Heartbeat, Status> {
    let lease = progress.lease.unwrap_or_default();
    let training = lease
        .training
        .parse()
        .map_err(|_| Status::invalid_argument("a lease names no training"))?;
    let epochs = progress.epochs.into_iter().map(|epoch| (epoch.number, metrics(epoch.metrics)));
    Ok(Heartbeat {
        lease: Lease { training, attempt: lease.attempt },
        fraction: progress.fraction.clamp(0.0, 1.0),
        epochs: epochs.collect(),
    })
}

pub(super) fn finish(request: FinishRequest) -> Result<(Heartbeat, Findings), Status> {
    let findings = Findings {
        training: request.training.map(finding).transpose()?,
        checkpoint: request.checkpoint_digest.as_deref().map(parse_digest).transpose()?,
        evaluations: request.evaluations.into_iter().map(finding).collect::<Result<_, _>>()?,
        fault: request.fault.map(shorten),
    };
    let training_status = findings.training.as_ref().map(|training| training.status);
    if (training_status == Some(sweeps::Status::Succeeded)) != findings.checkpoint.is_some() {
        return Err(Status::invalid_argument("a checkpoint comes with a success, and only then"));
    }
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

fn shorten(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    text
}
