//! What a worker's slot calls.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use odesweep_sweeps::{Evaluation, Metrics, Status, Training};

use crate::data::{Arrays, caveat_metrics};
use crate::evaluation::{Evaluator, REPORTED};
use crate::tasks::Task;
use crate::training::Snapshot;
use crate::{Device, TaskError, Toolkit, checkpoint, training};

/// News from a training under way.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// How much is done, from 0 to 1. It comes after every batch.
    Fraction(f64),
    /// An epoch has ended.
    Epoch {
        /// Its number, from 1.
        epoch: u32,
        /// One point of the curves.
        metrics: Metrics,
    },
    /// The answer to [`Next::Save`]: a checkpoint that covers every epoch reported so far.
    Checkpoint(Vec<u8>),
}

/// What a training should do once its batch is finished. Of two answers in one batch, the later variant holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Next {
    /// Go on.
    Continue,
    /// Report a [`Progress::Checkpoint`], and go on unless the answer to that is to stop.
    Save,
    /// End with [`TaskError::Stopped`].
    Stop,
}

/// How a training or an evaluation ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// Succeeded, diverged or over budget. A training that paused is pending.
    pub status: Status,
    /// Why it did not succeed.
    pub reason: Option<String>,
    /// What it measured, all finite.
    pub metrics: Metrics,
}

/// A training that has ended or paused.
#[derive(Clone, Debug, PartialEq)]
pub struct Trained {
    /// How it ended.
    pub outcome: Outcome,
    /// Its last state as safetensors, if it succeeded or paused.
    pub checkpoint: Option<Vec<u8>>,
}

/// Trains and evaluates on one device, keeping the last dataset in memory.
///
/// `data` is always a file that holds what [`prepare_data`](crate::prepare_data) gave. A path must not be reused for other contents.
pub struct Trainer {
    device: Device,
    toolkit: Toolkit,
    data: Option<(PathBuf, Rc<Arrays>)>,
}

impl Trainer {
    /// A trainer with no data loaded.
    pub fn new(device: Device, toolkit: Toolkit) -> Self {
        Self { device, toolkit, data: None }
    }

    /// Trains from the start, or from a checkpoint of this training or of one that differs only by fewer `epochs`.
    /// On one kind of CPU the result has the same bits, however often it was interrupted.
    ///
    /// With a `pause` before its last epoch, it stops there and puts the validation metrics on its curve.
    pub fn train(
        &mut self,
        training: &Training,
        data: Option<&Path>,
        resume: Option<&[u8]>,
        pause: Option<u32>,
        on_progress: &mut dyn FnMut(Progress) -> Next,
    ) -> Result<Trained, TaskError> {
        let (task, engine) = (self.task(training, data)?, self.device.engine(&training.settings)?);
        let mut snapshot = match resume {
            Some(bytes) => checkpoint::load(task.layouts(), &engine, bytes)?,
            None => Snapshot::start(&*task, &engine, training.seed),
        };
        let mut outcome =
            training::train(&*task, training, &self.toolkit, &mut snapshot, pause, on_progress)?;
        outcome.metrics.extend(self.data.iter().flat_map(|(_, arrays)| caveat_metrics(arrays)));
        let checkpoint = matches!(outcome.status, Status::Succeeded | Status::Pending)
            .then(|| checkpoint::save(&*task, &snapshot));
        Ok(Trained { outcome, checkpoint: checkpoint.transpose()? })
    }

    /// Evaluates a checkpoint. The evaluations share their noise, and solve each batch once with each solver.
    pub fn evaluate(
        &mut self,
        training: &Training,
        data: Option<&Path>,
        checkpoint: &[u8],
        evaluations: &[Evaluation],
    ) -> Result<Vec<Outcome>, TaskError> {
        let (task, engine) = (self.task(training, data)?, self.device.engine(&training.settings)?);
        let parameters = checkpoint::load(task.layouts(), &engine, checkpoint)?.parameters;
        let mut evaluator = Evaluator::new(&*task, training, &parameters);
        evaluations
            .iter()
            .map(|evaluation| evaluator.outcome(&evaluation.integrator, &REPORTED))
            .collect()
    }

    fn task(
        &mut self,
        training: &Training,
        data: Option<&Path>,
    ) -> Result<Box<dyn Task>, TaskError> {
        if self.data.as_ref().map(|(path, _)| path.as_path()) != data {
            self.data = None;
            if let Some(path) = data {
                self.data =
                    Some((path.to_owned(), Rc::new(Arrays::from_bytes(&std::fs::read(path)?)?)));
            }
        }
        self.toolkit.build(&training.settings, self.data.as_ref().map(|(_, arrays)| arrays.clone()))
    }
}
