//! From grids to cells: the distinct settings that a sweep trains, each with its evaluations.

mod census;
mod demands;
mod grid;
mod sample;
mod settle;
mod zip;

pub use census::Collapse;
pub(crate) use census::MAX_TRAININGS;
pub(crate) use demands::Demands;
pub(crate) use grid::{Axis, Grid, Section};
pub(crate) use sample::Sample;
pub(crate) use settle::{settle_training, spread_tolerance};
pub(crate) use zip::Zip;

use std::collections::HashMap;

use itertools::Itertools;

use crate::Labels;
use crate::path::Path;
use crate::registry::{Registry, settings};
use crate::selector::Selector;
use crate::value::Value;
use settle::Context;

/// The axes that every export has, whether or not a sweep varies them.
const ALWAYS_LABELLED: [&str; 5] = ["model", "solver", "tolerance", "regularizer", "integrator"];

/// What a sweep asks for, before any point is looked at.
#[derive(Debug, Clone)]
pub(crate) struct Design {
    /// `grid` and then each of `include`, all over `train`.
    pub(crate) grids: Vec<Grid>,
    pub(crate) evaluate: Grid,
    pub(crate) exclude: Vec<Selector>,
    /// The settings that are meant to vary, in the order written.
    pub(crate) axes: Vec<Path>,
}

/// A point's place in a design. Only this is stored for a cell: the rest is quick to work out again.
#[derive(Debug, Clone, Copy)]
struct Place {
    grid: usize,
    index: u64,
}

/// A design whose every point has been checked.
#[derive(Debug, Clone)]
pub(crate) struct Expansion {
    pub(crate) registry: Registry,
    pub(crate) design: Design,
    /// The columns of labels.
    pub(crate) labelled: Vec<Path>,
    cells: Vec<Place>,
    evaluations: HashMap<Context, Vec<EvaluationPoint>>,
}

/// Settings to train, and the evaluations that `exclude` has left them.
pub(crate) struct Cell<'a> {
    pub(crate) point: Value,
    pub(crate) evaluations: Vec<&'a EvaluationPoint>,
}

/// A settled point of `evaluate`.
#[derive(Debug, Clone)]
pub(crate) struct EvaluationPoint {
    pub(crate) point: Value,
    pub(crate) labels: Labels,
}

impl Expansion {
    fn empty(design: Design, registry: &Registry) -> Self {
        let labelled = ALWAYS_LABELLED
            .into_iter()
            .filter(|_| !registry.is_for_a_program())
            .map(Path::of)
            .chain(design.axes.iter().cloned())
            .unique()
            .collect();
        Self {
            registry: registry.clone(),
            design,
            labelled,
            cells: Vec::new(),
            evaluations: HashMap::new(),
        }
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = Cell<'_>> + Send {
        self.cells.iter().map(|&place| {
            let (point, context) = self.training_point(place);
            let kept = |evaluation: &&EvaluationPoint| {
                !self
                    .exclusions(place)
                    .iter()
                    .any(|selector| selector.matches(&point, &evaluation.point))
            };
            let evaluations = self.evaluations[&context].iter().filter(kept).collect();
            Cell { point, evaluations }
        })
    }

    /// Keeps the cells that `is_kept` accepts.
    pub(crate) fn retain(&mut self, mut is_kept: impl FnMut(&Value) -> bool) {
        let mut cells = std::mem::take(&mut self.cells);
        cells.retain(|&place| is_kept(&self.training_point(place).0));
        self.cells = cells;
    }

    pub(crate) fn labels(&self, training: &Value) -> Labels {
        self.labels_on(false, training)
    }

    fn labels_on(&self, is_evaluation: bool, point: &Value) -> Labels {
        let paths = self.labelled.iter().filter(|path| path.is_evaluation() == is_evaluation);
        paths.filter_map(|path| path.label(point).map(|label| (path.to_string(), label))).collect()
    }

    /// `include` is added after `exclude`, which therefore applies to the first grid alone.
    fn exclusions(&self, place: Place) -> &[Selector] {
        if place.grid == 0 { &self.design.exclude } else { &[] }
    }

    fn training_point(&self, place: Place) -> (Value, Context) {
        let written = self.design.grids[place.grid].point(place.index);
        if self.registry.is_for_a_program() {
            let mut point = self.registry.blank(self.registry.settings());
            written.apply(&mut point);
            return (point, Context::PROGRAM);
        }
        let task = self
            .registry
            .task(written.name("task").expect("every grid was checked to have a task"));
        let mut point =
            task.defaults(written.name("model").unwrap_or(settings::DEFAULT_MODEL)).clone();
        written.apply(&mut point);
        let context = settle::settle_training(&mut point);
        (point, context)
    }

    /// Points are told apart by their labels and not by what they resolve to, so that `as_trained`
    /// and the same solver by name each keep their row in a table.
    fn evaluation_points(&self, context: Context) -> Vec<EvaluationPoint> {
        let blank = self.registry.blank(settings::EVALUATION);
        let point = |index| {
            let mut point = blank.clone();
            self.design.evaluate.point(index).apply(&mut point);
            settle::settle_evaluation(&mut point, context, self.registry.task(context.task));
            EvaluationPoint { labels: self.labels_on(true, &point), point }
        };
        let points = (0..self.design.evaluate.len()).map(point);
        points.unique_by(|evaluation| evaluation.labels.clone().into_iter().collect_vec()).collect()
    }
}
