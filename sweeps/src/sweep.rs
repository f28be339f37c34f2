//! A checked sweep and its trainings.

use std::collections::HashSet;

use itertools::Itertools;
use serde::Serialize;

use crate::error::Checked;
use crate::expand::{Cell, Collapse, Demands, Expansion};
use crate::file::SweepFile;
use crate::registry::{policies, settings};
use crate::report::{Catalogue, Layout, StopEarly, StopEarlySpec, TableSpec};
use crate::yaml::{Node, Source};
use crate::{Evaluation, Labels, Needs, Registry, Resources, SweepError, Training, Upload, smoke};

const CHECKED: &str = "every point was checked when the sweep was read";

/// A sweep file, checked and counted.
#[derive(Debug, Clone)]
pub struct Sweep {
    plan: Plan,
    seeds: Vec<u64>,
    resources: Resources,
    expansion: Expansion,
    demands: Demands,
    catalogue: Catalogue,
    /// The tables under `report`.
    layouts: Vec<Layout>,
    stop_early: Option<StopEarly>,
    is_smoke: bool,
}

/// How much work a sweep is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Plan {
    /// The sweep's name.
    pub name: String,
    /// Cells times seeds.
    pub trainings: u64,
    /// Rows of its export.
    pub evaluations: u64,
    /// Distinct settings to train.
    pub cells: u64,
    /// Seeds of each cell.
    pub seeds: u64,
    /// Points of the grids that repeat an earlier one once settings with no effect are dropped.
    pub collapsed: u64,
    /// Those points, by the axes that had no effect.
    pub collapses: Vec<Collapse>,
    /// Points of the grid that `exclude` removed.
    pub excluded: u64,
    /// The names of the tasks that it trains on.
    pub tasks: Vec<String>,
    /// What will run as written, and may not be what was meant.
    pub notes: Vec<String>,
}

/// A training in its place in a sweep. Two share an identity only if two files hold the same data.
#[derive(Debug, Clone, PartialEq)]
pub struct PlannedTraining {
    /// What to train.
    pub training: Training,
    /// Where it can run.
    pub needs: Needs,
    /// `model`, `solver`, `tolerance`, `regularizer`, and every other axis over trainings.
    pub labels: Labels,
    /// At least one. Two can share an identity, as when `as_trained` stands beside the same solver
    /// by name: that is one piece of work, and two rows.
    pub evaluations: Vec<PlannedEvaluation>,
}

/// An evaluation in its place in a sweep.
#[derive(Debug, Clone, PartialEq)]
pub struct PlannedEvaluation {
    /// What to evaluate.
    pub evaluation: Evaluation,
    /// `integrator`, and every other axis of `evaluate`.
    pub labels: Labels,
}

impl Sweep {
    /// Reads and checks the text of a sweep file, after applying `overrides` of the form `key=value`.
    pub fn parse(
        text: &str,
        overrides: &[String],
        registry: &Registry,
    ) -> Result<Self, SweepError> {
        let source = Source::new(text, overrides);
        Self::check(&source.read()?, registry).map_err(|fault| source.locate(fault))
    }

    fn check(root: &Node, registry: &Registry) -> Checked<Self> {
        let registry = &registry.clone().with_nets_of(root)?.with_program_of(root)?;
        let SweepFile { name, seeds, design, resources, report, stop_early, paper, is_smoke } =
            SweepFile::parse(root, registry)?;
        let seed_count = seeds.len() as u64;
        let (expansion, counts) = design.expand(seed_count, registry)?;
        let catalogue = Catalogue::new(&counts.demands, registry);

        let parse = |node| StopEarlySpec::parse(node, &catalogue, &counts.demands, registry);
        let stop_early = stop_early.map(parse).transpose()?;
        let tables = report.iter().map(|table| TableSpec::parse(table, &catalogue, registry));
        let mut tables: Vec<_> = tables.try_collect()?;
        if let Some(stop_early) = &stop_early {
            stop_early.complete(&mut tables, &expansion, &catalogue)?;
        }
        TableSpec::draw_something(&mut tables, &catalogue);
        let layouts = tables
            .into_iter()
            .map(|table| table.lay_out(&name, &expansion, &catalogue, paper.as_ref()));
        let layouts: Vec<_> = layouts.try_collect()?;
        let stop_early = stop_early.map(|spec| spec.among(&layouts, &expansion)).transpose()?;

        let plan = Plan {
            name,
            trainings: counts.cells * seed_count,
            evaluations: counts.evaluations * seed_count,
            cells: counts.cells,
            seeds: seed_count,
            collapsed: counts.collapses.values().map(|collapse| collapse.points).sum(),
            collapses: counts.collapses.into_values().collect(),
            excluded: counts.excluded,
            tasks: counts.demands.samples.keys().map(|&task| task.to_owned()).collect(),
            notes: counts.demands.notes(),
        };
        let demands = counts.demands;
        let sweep = Self {
            plan,
            seeds,
            resources,
            expansion,
            demands,
            catalogue,
            layouts,
            stop_early,
            is_smoke,
        };
        Ok(if is_smoke { sweep.cut_down() } else { sweep })
    }

    /// One seed of one cell for each path through the code, under a name of its own.
    fn cut_down(mut self) -> Self {
        let (registry, mut paths) = (self.expansion.registry.clone(), HashSet::new());
        self.expansion.retain(|point| {
            paths.insert(smoke::path(settings::resolve(point, &registry).expect(CHECKED)))
        });
        self.seeds.truncate(1);
        let cells = paths.len() as u64;
        self.plan = Plan {
            name: format!("{}.smoke", self.plan.name),
            trainings: cells,
            evaluations: self.expansion.cells().map(|cell| cell.evaluations.len() as u64).sum(),
            cells,
            seeds: 1,
            ..self.plan
        };
        Self { layouts: Vec::new(), stop_early: None, ..self }
    }

    /// Its name, which is safe to use as the name of a file.
    pub fn name(&self) -> &str {
        &self.plan.name
    }

    /// Its counts.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// What its trials need of a worker.
    pub fn resources(&self) -> Resources {
        self.resources
    }

    /// The most training samples that it needs of a task's dataset, unless it needs them all.
    pub fn samples_needed(&self, task: &str) -> Option<usize> {
        *self.demands.samples.get(task)?
    }

    /// What it reads of the user's own files.
    pub fn uploads(&self) -> impl Iterator<Item = &Upload> {
        self.demands.uploads.iter()
    }

    /// How it prunes its weaker candidates, if it does.
    pub fn stop_early(&self) -> Option<&StopEarly> {
        self.stop_early.as_ref()
    }

    /// Whether its trials are programs, whose metrics can have any name.
    pub fn is_of_programs(&self) -> bool {
        self.expansion.registry.is_for_a_program()
    }

    /// Whether it leaves out some of its data.
    pub fn is_limited(&self) -> bool {
        self.demands.is_limited
    }

    /// What its settings oblige a table of these metrics to say.
    pub fn cautions(&self, metrics: &[&str]) -> Vec<&'static str> {
        let smoke = self.is_smoke.then_some(smoke::CAUTION);
        smoke.into_iter().chain(self.demands.cautions(metrics)).collect()
    }

    /// Its trainings, resolved as they are asked for. The first seed of every cell comes before
    /// any second one, so that a table fills evenly.
    pub fn trainings(&self) -> impl Iterator<Item = PlannedTraining> + Send + '_ {
        self.seeds.iter().flat_map(move |&seed| {
            self.expansion.cells().map(move |cell| self.planned(&cell, seed))
        })
    }

    fn planned(&self, cell: &Cell<'_>, seed: u64) -> PlannedTraining {
        let settings = settings::resolve(&cell.point, &self.expansion.registry).expect(CHECKED);
        let settings = if self.is_smoke { smoke::shorten(settings) } else { settings };
        let evaluations = cell.evaluations.iter().map(|evaluation| {
            let integrator =
                policies::resolve(&evaluation.point["integrator"], Some(&settings.solver))
                    .expect(CHECKED);
            PlannedEvaluation {
                evaluation: Evaluation { integrator },
                labels: evaluation.labels.clone(),
            }
        });
        let evaluations = evaluations.collect();
        PlannedTraining {
            needs: Needs::of(&settings, &self.expansion.registry),
            training: Training { seed, settings },
            labels: self.expansion.labels(&cell.point),
            evaluations,
        }
    }

    /// The labels of its conditions, which are all different. A condition is one evaluation of one
    /// cell: what a table averages over seeds. A [`Layout`] refers to them by their position here.
    pub fn conditions(&self) -> impl Iterator<Item = Labels> + '_ {
        self.expansion.cells().flat_map(|cell| {
            let labels = self.expansion.labels(&cell.point);
            let extend = move |evaluation: &Labels| {
                labels.clone().into_iter().chain(evaluation.clone()).collect()
            };
            cell.evaluations.into_iter().map(move |evaluation| extend(&evaluation.labels))
        })
    }

    /// The names that its labels can have, in the order of an export's columns.
    pub fn label_names(&self) -> Vec<String> {
        self.expansion.labelled.iter().map(ToString::to_string).collect()
    }

    /// The metrics of its tasks, in the order of an export's columns. A validation split and a
    /// policy add others.
    pub fn metric_names(&self) -> impl Iterator<Item = &'static str> + '_ {
        self.catalogue.metrics()
    }

    /// Its tables: those under `report`, or else one whose rows follow the axes.
    pub fn layouts(&self) -> Vec<Layout> {
        if !self.layouts.is_empty() {
            return self.layouts.clone();
        }
        let mut tables = [TableSpec::following_axes(&self.catalogue)];
        TableSpec::draw_something(&mut tables, &self.catalogue);
        let layouts =
            tables.map(|it| it.lay_out(self.name(), &self.expansion, &self.catalogue, None));
        layouts.map(|layout| layout.expect("a table with no selectors fits any sweep")).into()
    }
}
