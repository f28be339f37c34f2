//! Where a training stands, and what its batches have added up to.

use bytemuck::{Pod, Zeroable};
use odesweep_sweeps::{Gradient, Metrics, Settings};

/// Sums over some batches.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Sums {
    pub(super) batches: f64,
    /// What the losses and penalties were multiplied by.
    pub(super) weight: f64,
    pub(super) loss: f64,
    pub(super) penalty: f64,
    /// Forward, then backward.
    pub(super) nfe: [f64; 2],
    pub(super) seconds: [f64; 2],
    /// The largest, not the sum.
    pub(super) reconstruction_error: f64,
    /// Also the largest. 0 on an engine that does not count.
    pub(super) peak_bytes: f64,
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
        self.peak_bytes = self.peak_bytes.max(other.peak_bytes);
    }

    /// These metrics and an adjoint's reconstruction error, without the means over no batch.
    fn with<const N: usize>(&self, settings: &Settings, metrics: [(&str, f64); N]) -> Metrics {
        let retraced = (settings.gradient != Gradient::Backprop)
            .then_some(("reconstruction_error", self.reconstruction_error));
        let finite = metrics.into_iter().chain(retraced).filter(|(_, value)| value.is_finite());
        finite.map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

/// A checkpoint stores it as one array of floats, so its layout is part of that format.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Ledger {
    epochs: f64,
    current: Sums,
    last: Sums,
    total: Sums,
}

impl Ledger {
    /// Epochs finished.
    pub(super) fn epochs(&self) -> u32 {
        self.epochs as u32
    }

    /// Batches finished in the epoch under way.
    pub(super) fn batches(&self) -> usize {
        self.current.batches as usize
    }

    pub(super) fn updates(&self) -> u64 {
        self.total.batches as u64
    }

    pub(super) fn add(&mut self, batch: &Sums) {
        self.current.add(batch);
        self.total.add(batch);
    }

    /// Ends the epoch, and gives its point of the curves.
    pub(super) fn close_epoch(&mut self, settings: &Settings, rate: f64) -> Metrics {
        let epoch = std::mem::take(&mut self.current);
        (self.epochs, self.last) = (self.epochs + 1.0, epoch);
        epoch.with(
            settings,
            [
                ("train_loss", epoch.loss / epoch.weight),
                ("train_penalty", epoch.penalty / epoch.weight),
                ("nfe_forward", epoch.nfe[0] / epoch.batches),
                ("nfe_backward", epoch.nfe[1] / epoch.batches),
                ("forward_seconds", epoch.seconds[0]),
                ("backward_seconds", epoch.seconds[1]),
                ("learning_rate", rate),
            ],
        )
    }

    /// The training's metrics.
    pub(super) fn summary(&self, settings: &Settings, parameters: usize) -> Metrics {
        let Self { epochs, last, total, .. } = self;
        let mut metrics = total.with(
            settings,
            [
                ("parameters", parameters as f64),
                ("train_loss", last.loss / last.weight),
                ("train_nfe_forward", total.nfe[0] / total.batches),
                ("train_nfe_backward", total.nfe[1] / total.batches),
                ("train_seconds", total.seconds[0] + total.seconds[1]),
                ("epochs", *epochs),
            ],
        );
        if total.peak_bytes > 0.0 {
            metrics.insert("peak_memory_gib".to_owned(), total.peak_bytes / f64::from(1 << 30));
        }
        metrics
    }
}
