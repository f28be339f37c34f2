//! The tasks. Each is a file here, a line in [`ALL`], and a description in `odesweep_sweeps`.

mod cnf_circles;
mod ffjord_vae;
mod flow;
mod human_activity;
mod images;
mod mnist_odenet;
pub(crate) mod own;
mod physionet;
mod pixel_flow;
mod point_cloud;
mod recurrent;
mod silverbox;
pub(crate) mod supervised;
#[cfg(test)]
mod tests;
mod walker2d;

use std::rc::Rc;

use odesweep_ode::SolveError;
use odesweep_sweeps::{Latent, Settings};

use crate::TaskError;
use crate::data::{Arrays, Dataset};
use crate::parameters::{Layouts, Parameters};
use crate::parts::{Batch, Parts};
use crate::pass::Pass;
use crate::scores::Scores;
use crate::series::{Recorder, Series};

const ALL: &[Entry] = &[
    silverbox::ENTRY,
    point_cloud::ENTRY,
    pixel_flow::MNIST,
    pixel_flow::CIFAR10,
    walker2d::ENTRY,
    human_activity::ENTRY,
    ffjord_vae::ENTRY,
    mnist_odenet::ENTRY,
    physionet::ENTRY,
    cnf_circles::ENTRY,
    own::TABLE,
    own::SERIES,
];

/// A batch's scores, and the gradient of its loss if the pass trains.
pub type Ran = Result<(Scores, Option<Parameters>), SolveError>;

/// Data, a model around an ODE block, and a loss.
pub trait Task {
    /// Its parameters' names, shapes and starting values.
    fn layouts(&self) -> &Layouts;

    /// Its samples.
    fn parts(&self) -> &Parts;

    /// Computes a batch, solving through `pass`, and goes backward if [`Pass::turn`] says so.
    fn run(&self, parameters: &Parameters, batch: &Batch, pass: &mut Pass) -> Ran;

    /// For a policy's costs: whether each case's answer is correct, given the first candidate's answers.
    fn correct(&self, scores: &Scores, reference: &Scores, _: Latent) -> Vec<bool> {
        match &scores.correct[..] {
            [] => scores.keeps_up_with(reference),
            correct => correct.to_vec(),
        }
    }

    /// What its figures need beyond the curves. It is asked for with each `evaluate_every`, and at the end.
    fn series(&self, _: &Parameters, _: &Recorder) -> Result<Vec<Series>, SolveError> {
        Ok(Vec::new())
    }

    /// What its checkpoints must hold beside the weights, as JSON.
    fn note(&self) -> Option<String> {
        None
    }

    /// The hidden widths of DISE's selector.
    fn selector_widths(&self) -> &[usize] {
        &[10, 10, 5, 5]
    }
}

/// A task, made for one training.
pub type Built = Result<Box<dyn Task>, TaskError>;

struct Entry {
    name: &'static str,
    dataset: Option<&'static Dataset>,
    /// It makes its networks before it looks at its arrays, so that their shapes can be checked without any.
    build: fn(&Settings, Rc<Arrays>) -> Built,
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|entry| entry.name)
}

pub(crate) fn dataset(task: &str) -> Option<&'static Dataset> {
    ALL.iter().find(|entry| entry.name == task)?.dataset
}

pub(crate) fn build(settings: &Settings, data: Option<Rc<Arrays>>) -> Built {
    let name = &settings.task.name;
    let entry = ALL
        .iter()
        .find(|entry| entry.name == name)
        .ok_or_else(|| TaskError::Unknown { kind: "task", name: name.clone() })?;
    (entry.build)(settings, data.unwrap_or_default())
}
