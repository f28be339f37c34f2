//! The tasks. Each is a file here, a line in [`ALL`], and a description in `odesweep_sweeps`.

mod classifier;
mod cnf_circles;
mod ffjord_vae;
mod flow;
mod human_activity;
mod images;
mod mnist_odenet;
mod physionet;
mod pixel_flow;
mod point_cloud;
mod recurrent;
mod silverbox;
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
];

/// A batch's scores, and the gradient of its loss if the pass trains.
pub(crate) type Ran = Result<(Scores, Option<Parameters>), SolveError>;

/// Data, a model around an ODE block, and a loss.
pub(crate) trait Task {
    fn layouts(&self) -> &Layouts;

    fn parts(&self) -> &Parts;

    /// Computes a batch, solving through `pass`, and goes backward if [`Pass::turn`] says so.
    fn run(&self, parameters: &Parameters, batch: &Batch, pass: &mut Pass) -> Ran;

    /// For a policy's costs: whether each case's answer is correct, given the first candidate's answers.
    fn correct(&self, scores: &Scores, reference: &Scores, _: Latent) -> Vec<bool> {
        scores.keeps_up_with(reference)
    }

    /// What its figures need beyond the curves. It is asked for with each `evaluate_every`, and at the end.
    fn series(&self, _: &Parameters, _: &Recorder) -> Result<Vec<Series>, SolveError> {
        Ok(Vec::new())
    }

    /// The hidden widths of DISE's selector.
    fn selector_widths(&self) -> &[usize] {
        &[10, 10, 5, 5]
    }
}

type Built = Result<Box<dyn Task>, TaskError>;

struct Entry {
    name: &'static str,
    dataset: Option<&'static Dataset>,
    /// A task with no dataset is given no arrays.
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
    match data {
        None if entry.dataset.is_some() => Err(TaskError::NoData),
        data => (entry.build)(settings, data.unwrap_or_default()),
    }
}
