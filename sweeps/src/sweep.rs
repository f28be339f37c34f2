//! A checked sweep and its trainings.

use itertools::Itertools;
use serde::Serialize;

use crate::error::Checked;
use crate::expand::{Cell, Demands, Expansion};
use crate::file::SweepFile;
use crate::registry::{policies, settings};
use crate::report::{Catalogue, Layout, TableSpec};
use crate::yaml::{Node, Source};
use crate::{Evaluation, Labels, Needs, Registry, Resources, SweepError, Training};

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
    /// Points of the grid that `exclude` removed.
    pub excluded: u64,
    /// The names of the tasks that it trains on.
    pub tasks: Vec<String>,
    /// What will run as written, and may not be what was meant.
    pub notes: Vec<String>,
}

/// A training in its place in a sweep. No two of a sweep have the same identity.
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
        let SweepFile { name, seeds, design, resources, report } =
            SweepFile::parse(root, registry)?;
        let seed_count = seeds.len() as u64;
        let (expansion, counts) = design.expand(seed_count, registry)?;
        let catalogue =
            Catalogue::new(counts.demands.samples.keys().map(|task| &registry.task(task).task));
        let lay_out =
            |table| TableSpec::parse(table, &catalogue, registry)?.lay_out(&name, &expansion);
        let layouts = report.iter().map(lay_out).try_collect()?;
        let plan = Plan {
            name,
            trainings: counts.cells * seed_count,
            evaluations: counts.evaluations * seed_count,
            cells: counts.cells,
            seeds: seed_count,
            collapsed: counts.collapsed,
            excluded: counts.excluded,
            tasks: counts.demands.samples.keys().map(|&task| task.to_owned()).collect(),
            notes: counts.demands.notes(),
        };
        Ok(Self { plan, seeds, resources, expansion, demands: counts.demands, catalogue, layouts })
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

    /// What its settings oblige a table of these metrics to say.
    pub fn cautions(&self, metrics: &[&str]) -> Vec<&'static str> {
        self.demands.cautions(metrics)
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
        let table = TableSpec::following_axes(&self.catalogue);
        vec![
            table
                .lay_out(self.name(), &self.expansion)
                .expect("a table with no selectors fits any sweep"),
        ]
    }
}
