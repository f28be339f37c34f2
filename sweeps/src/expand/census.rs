//! The one pass over a design's points that checks, counts and removes repeats.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::settle::Context;
use super::{Demands, Design, Expansion, Place};
use crate::error::{Checked, Origin, Problem};
use crate::identity::digest;
use crate::registry::{Registry, nets, policies, settings};
use crate::value::Value;
use crate::{Dtype, Labels, Settings};

pub(crate) const MAX_TRAININGS: u64 = 10_000_000;
const MAX_EVALUATIONS: u64 = 100_000_000;
const MAX_EVALUATIONS_EACH: u64 = 10_000;

/// Points of the grids that repeat an earlier one, because some of their axes have no effect there.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Collapse {
    /// The axes on which they differ from it. None, if they repeat it as written.
    pub axes: Vec<String>,
    /// How many.
    pub points: u64,
    /// One of the cells that they became.
    pub example: Labels,
}

/// What one seed of a sweep comes to.
#[derive(Debug, Default)]
pub(crate) struct Counts {
    pub(crate) cells: u64,
    pub(crate) evaluations: u64,
    /// By their axes.
    pub(crate) collapses: IndexMap<Vec<String>, Collapse>,
    pub(crate) excluded: u64,
    pub(crate) demands: Demands,
}

impl Design {
    /// Refuses a sweep that is too large, from its written size alone.
    fn check_size(&self, seeds: u64) -> Checked<()> {
        let points =
            self.grids.iter().fold(0_u64, |points, grid| points.saturating_add(grid.len()));
        let trainings = points.saturating_mul(seeds);
        let limits = [
            ("trainings", trainings, MAX_TRAININGS),
            ("evaluations of each training", self.evaluate.len(), MAX_EVALUATIONS_EACH),
            ("evaluations", trainings.saturating_mul(self.evaluate.len()), MAX_EVALUATIONS),
        ];
        let Some((what, count, limit)) = limits.into_iter().find(|(_, count, limit)| count > limit)
        else {
            return Ok(());
        };
        let axes = self.grids.iter().chain([&self.evaluate]).flat_map(|grid| &grid.axes);
        let longest =
            axes.max_by_key(|axis| axis.values.len()).map_or(Origin::Default, |axis| axis.origin);
        Err(Problem::TooMany { what, count, limit }.at(longest))
    }

    pub(crate) fn expand(self, seeds: u64, registry: &Registry) -> Checked<(Expansion, Counts)> {
        self.check_size(seeds)?;
        let sizes = self.grids.iter().map(|grid| grid.len()).collect_vec();
        let mut census = Census {
            matched: vec![false; self.exclude.len()],
            expansion: Expansion::empty(self, registry),
            counts: Counts::default(),
            seen: HashMap::new(),
            checked: HashSet::new(),
        };
        for (grid, size) in sizes.into_iter().enumerate() {
            (0..size).try_for_each(|index| census.visit(Place { grid, index }))?;
        }
        census.finish()
    }
}

struct Census {
    expansion: Expansion,
    counts: Counts,
    /// For each selector of `exclude`, whether it has matched.
    matched: Vec<bool>,
    /// By the digest of a cell's settings, its position among the cells.
    seen: HashMap<u128, usize>,
    /// Whether an evaluation resolves depends only on its context and on what `as_trained` names,
    /// and whether its tolerance can be met on the dtype.
    checked: HashSet<(Context, usize, &'static str, Dtype)>,
}

impl Census {
    fn visit(&mut self, place: Place) -> Checked<()> {
        let (point, context) = self.expansion.training_point(place);
        let exclusions = self.expansion.exclusions(place);
        if mark(
            &mut self.matched,
            exclusions.iter().map(|selector| selector.matches_training(&point)),
        ) {
            self.counts.excluded += 1;
            return Ok(());
        }
        let settings = settings::resolve(&point, &self.expansion.registry)?;
        let identity = digest(&serde_json::to_vec(&settings).expect("settings are plain data"));
        let cell = *self.seen.entry(identity).or_insert(self.expansion.cells.len());
        if let Some(&earlier) = self.expansion.cells.get(cell) {
            self.note_collapse([earlier, place], &point);
            let contexts = [self.expansion.training_point(earlier).1, context];
            return self.check_same_evaluations(contexts, &settings);
        }
        nets::check_shapes(&point, &settings, &self.expansion.registry)?;
        self.counts.evaluations += self.count_evaluations(place, &point, context, &settings)?;
        self.counts.cells += 1;
        self.counts.demands.add(&self.expansion.registry.task(context.task).task, &settings);
        self.expansion.cells.push(place);
        Ok(())
    }

    fn note_collapse(&mut self, places: [Place; 2], point: &Value) {
        let Expansion { design, .. } = &self.expansion;
        let [earlier, later] = places.map(|place| design.grids[place.grid].point(place.index));
        let first = |axes: &Vec<String>| {
            let mut example = self.expansion.labels(point);
            example.retain(|name, _| design.axes.iter().any(|axis| axis.to_string() == *name));
            Collapse { axes: axes.clone(), points: 0, example }
        };
        self.counts
            .collapses
            .entry(later.differences(&earlier))
            .or_insert_with_key(first)
            .points += 1;
    }

    /// Points that are one training must also be evaluated alike, or the first would silently stand for both.
    fn check_same_evaluations(
        &mut self,
        contexts: [Context; 2],
        settings: &Settings,
    ) -> Checked<()> {
        if contexts[0] == contexts[1] {
            return Ok(());
        }
        let [first, second] = contexts.map(|context| {
            self.prepare_evaluations(context);
            let points = self.expansion.evaluations[&context].iter();
            points
                .map(|evaluation| {
                    policies::resolve(&evaluation.point["integrator"], Some(&settings.solver)).ok()
                })
                .collect_vec()
        });
        if first == second {
            return Ok(());
        }
        let key = contexts[0].differs_by(contexts[1]);
        let mut axes = self.expansion.design.grids.iter().flat_map(|grid| &grid.axes);
        let origin = axes
            .rfind(|axis| axis.path.to_string() == key)
            .map_or(Origin::Default, |axis| axis.origin);
        let message = format!(
            "`{key}` has no effect on a fixed-step training, but would change its adaptive evaluations; \
             write `integrator.{key}` under `evaluate`"
        );
        Err(Problem::Impossible(message).at(origin))
    }

    fn prepare_evaluations(&mut self, context: Context) {
        if !self.expansion.evaluations.contains_key(&context) {
            let points = self.expansion.evaluation_points(context);
            self.expansion.evaluations.insert(context, points);
        }
    }

    fn count_evaluations(
        &mut self,
        place: Place,
        point: &Value,
        context: Context,
        settings: &Settings,
    ) -> Checked<u64> {
        self.prepare_evaluations(context);
        let exclusions = self.expansion.exclusions(place);
        let evaluations = &self.expansion.evaluations[&context];
        let mut count = 0;
        for (index, evaluation) in evaluations.iter().enumerate() {
            if mark(
                &mut self.matched,
                exclusions.iter().map(|selector| selector.matches(point, &evaluation.point)),
            ) {
                continue;
            }
            if self.checked.insert((context, index, point["solver"].name(), settings.dtype)) {
                let integrator =
                    policies::resolve(&evaluation.point["integrator"], Some(&settings.solver))?;
                self.counts.demands.add_integrator(
                    &self.expansion.registry.task(context.task).task,
                    &integrator,
                    settings,
                );
            }
            count += 1;
        }
        match exclusions
            .iter()
            .find(|selector| count == 0 && selector.matches(point, &evaluations[0].point))
        {
            Some(selector) => {
                let message = "this leaves a training with no evaluation; to drop the training, name no `evaluate` axis";
                Err(Problem::Impossible(message.to_owned()).at(selector.origin))
            }
            None => Ok(count),
        }
    }

    fn finish(self) -> Checked<(Expansion, Counts)> {
        let exclude = &self.expansion.design.exclude;
        if self.counts.cells == 0 {
            return Err(Problem::Impossible("`exclude` leaves nothing to train".to_owned())
                .at(exclude[0].origin));
        }
        match self.matched.iter().position(|matched| !matched) {
            Some(index) => Err(Problem::MatchesNothing.at(exclude[index].origin)),
            None => Ok((self.expansion, self.counts)),
        }
    }
}

/// Records which selectors match, and says whether any does.
fn mark(matched: &mut [bool], matches: impl Iterator<Item = bool>) -> bool {
    matched.iter_mut().zip(matches).fold(false, |any, (matched, matches)| {
        *matched |= matches;
        any || matches
    })
}
