//! Finds the conditions behind each row of a table.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use itertools::Itertools;

use super::catalogue::needs_validation;
use super::{Candidate, Catalogue, Column, Epoch, Layout, LayoutRow, Paper, PlotLayout, TableSpec};
use crate::error::{Checked, Fault, Origin, Problem};
use crate::expand::{Cell, Expansion};
use crate::path::Path;
use crate::registry::{Registry, program};
use crate::selector::Selector;
use crate::value::{Data, Value};

/// A condition's label on each axis, with the tuned settings left out. A row's candidates share one.
type Key = Vec<String>;

impl TableSpec {
    pub(crate) fn lay_out(
        self,
        sweep: &str,
        expansion: &Expansion,
        catalogue: &Catalogue,
        paper: Option<&Paper>,
    ) -> Checked<Layout> {
        let axes = &expansion.design.axes;
        let mut builder = Builder {
            // A choice's label shows its options already.
            axes: axes
                .iter()
                .filter(|axis| !axes.iter().any(|other| axis.is_within(other)))
                .collect(),
            rows: self.rows.iter().map(|spec| spec.row.clone()).collect(),
            keys_of_written: vec![None; self.rows.len()],
            keys: IndexSet::new(),
            baselines: BTreeSet::new(),
            has_validation: false,
            evaluates_on_the_way: false,
            drawn: vec![BTreeSet::new(); self.plots.len()],
            paper,
            registry: &expansion.registry,
            table: &self,
        };
        let mut first_condition = 0;
        for (position, cell) in expansion.cells().enumerate() {
            (0..cell.evaluations.len())
                .try_for_each(|index| builder.place(&cell, position, first_condition, index))?;
            first_condition += cell.evaluations.len();
        }
        builder.finish(sweep, catalogue)
    }
}

struct Builder<'a> {
    table: &'a TableSpec,
    axes: Vec<&'a Path>,
    rows: Vec<LayoutRow>,
    /// Of each row under `rows`, once it has a candidate.
    keys_of_written: Vec<Option<Key>>,
    /// Of each row, where rows follow the axes.
    keys: IndexSet<Key>,
    /// The rows that `baseline` matches.
    baselines: BTreeSet<usize>,
    has_validation: bool,
    /// Whether some candidate has `evaluate_every`.
    evaluates_on_the_way: bool,
    /// The rows of each plot.
    drawn: Vec<BTreeSet<usize>>,
    paper: Option<&'a Paper>,
    registry: &'a Registry,
}

impl Builder<'_> {
    /// Adds a cell's evaluation at `index` to every row that shows it.
    fn place(
        &mut self,
        cell: &Cell<'_>,
        position: usize,
        first_condition: usize,
        index: usize,
    ) -> Checked<()> {
        let (table, training, evaluation) =
            (self.table, &cell.point, &cell.evaluations[index].point);
        let matches = |selector: &Selector| selector.matches(training, evaluation);
        if !table.selector.as_ref().is_none_or(matches) {
            return Ok(());
        }
        for row in self.rows_of(training, evaluation)? {
            let judged_at = self.judged_at(cell, index)?;
            [index, judged_at]
                .iter()
                .try_for_each(|&it| self.check_epoch(&cell.evaluations[it].point))?;
            let settings = table.settings.iter();
            let settings = settings
                .filter_map(|path| Some((path.to_string(), label(path, training, evaluation)?)));
            let candidate = Candidate {
                condition: first_condition + index,
                judged_at: first_condition + judged_at,
                cell: position,
                settings: settings.collect(),
                departures: self.departures(row, [training, evaluation]),
            };
            self.rows[row].candidates.push(candidate);
            self.has_validation |= has_validation(training);
            self.evaluates_on_the_way |= training["evaluate_every"].is_set();
            self.baselines.extend(table.baseline.as_ref().is_some_and(matches).then_some(row));
            for (plot, rows) in table.plots.iter().zip(&mut self.drawn) {
                rows.extend(plot.selector.as_ref().is_none_or(matches).then_some(row));
            }
        }
        Ok(())
    }

    /// Only the last weights are kept, so only the training's own solver has seen the others.
    fn check_epoch(&self, evaluation: &Value) -> Checked<()> {
        let (epoch, origin) = &self.table.epoch;
        if *epoch == Epoch::Last || ["as_trained", ""].contains(&evaluation["integrator"].name()) {
            return Ok(());
        }
        let message = "an epoch before the last has no other evaluation than `as_trained`; \
                       add `where: {integrator: as_trained}`";
        Err(Problem::Impossible(message.to_owned()).at(*origin))
    }

    fn departures(&self, row: usize, points: [&Value; 2]) -> Vec<(String, String)> {
        let compared = self.table.rows.get(row).filter(|spec| !spec.row.published.is_empty());
        let Some((paper, spec)) = self.paper.zip(compared) else { return Vec::new() };
        let selected = self.table.selector.iter().chain([&spec.selector]).flat_map(Selector::paths);
        let varied = selected.chain(self.table.tune.iter().flat_map(|tune| &tune.over));
        paper.departures(points, &varied.collect_vec(), self.registry)
    }

    fn rows_of(&mut self, training: &Value, evaluation: &Value) -> Checked<Vec<usize>> {
        if self.table.rows.is_empty() {
            let (row, _) = self.keys.insert_full(self.key(training, evaluation));
            self.rows.resize_with(self.keys.len(), LayoutRow::default);
            return Ok(vec![row]);
        }
        let rows = self
            .table
            .rows
            .iter()
            .positions(|spec| spec.selector.matches(training, evaluation))
            .collect_vec();
        for &row in &rows {
            let key = self.key(training, evaluation);
            let first = self.keys_of_written[row].get_or_insert_with(|| key.clone());
            if *first != key {
                let differing =
                    self.axes.iter().zip(first.iter().zip(&key)).filter(|(_, (a, b))| a != b);
                let axes = differing.map(|(axis, _)| format!("`{axis}`")).join(" and ");
                let what = format!("the row `{}`", self.rows[row].labels[0]);
                let advice = "narrow its `where`, or choose among them with `tune`";
                return Err(Problem::Ambiguous { what, axes, advice }
                    .at(self.table.rows[row].selector.origin));
            }
        }
        Ok(rows)
    }

    fn key(&self, training: &Value, evaluation: &Value) -> Key {
        let labels = |training: &Value, evaluation: &Value| {
            self.axes
                .iter()
                .map(|axis| label(axis, training, evaluation).unwrap_or_default())
                .collect()
        };
        let Some(tune) = &self.table.tune else { return labels(training, evaluation) };
        let untuned = |point: &Value| {
            let mut point = point.clone();
            tune.over
                .iter()
                .for_each(|path| path.assign(&mut point, &Value::unwritten(Data::Unset)));
            point
        };
        labels(&untuned(training), &untuned(evaluation))
    }

    /// Which of a cell's evaluations decides whether the one at `index` is chosen.
    fn judged_at(&self, cell: &Cell<'_>, index: usize) -> Checked<usize> {
        let Some(tune) = &self.table.tune else { return Ok(index) };
        if tune.by.iter().any(|criterion| needs_validation(&criterion.metric))
            && !has_validation(&cell.point)
        {
            return Err(no_validation_split(tune.origin));
        }
        let Some(at) = &tune.at else { return Ok(index) };
        let matching = cell
            .evaluations
            .iter()
            .positions(|evaluation| at.matches(&cell.point, &evaluation.point));
        match matching.collect_vec()[..] {
            ref several if several.contains(&index) => Ok(index),
            [only] => Ok(only),
            [] => {
                Err(Problem::Impossible("`at` matches no evaluation of some candidates".to_owned())
                    .at(at.origin))
            }
            _ => {
                let (what, axes) = ("`at`".to_owned(), "`integrator`".to_owned());
                Err(Problem::Ambiguous { what, axes, advice: "narrow it to one evaluation" }
                    .at(at.origin))
            }
        }
    }

    fn finish(mut self, sweep: &str, catalogue: &Catalogue) -> Checked<Layout> {
        let table = self.table;
        if let Some(selector) = table.selector.as_ref().filter(|_| self.rows.is_empty()) {
            return Err(Problem::MatchesNothing.at(selector.origin));
        }
        if let Some(row) = self.rows.iter().position(|row| row.candidates.is_empty()) {
            return Err(Problem::MatchesNothing.at(table.rows[row].selector.origin));
        }
        if let Some(origin) = table.validation_column.filter(|_| !self.has_validation) {
            return Err(no_validation_split(origin));
        }
        self.check_curves(catalogue)?;
        let plots = self.plots()?;
        let baseline =
            table.baseline.as_ref().map(|selector| match self.baselines.iter().at_most_one() {
                Ok(row) => row.copied().ok_or_else(|| Problem::MatchesNothing.at(selector.origin)),
                Err(_) => {
                    let message = format!(
                        "`baseline` matches {} rows; narrow it to one",
                        self.baselines.len()
                    );
                    Err(Problem::Impossible(message).at(selector.origin))
                }
            });
        Ok(Layout {
            title: table.title.clone().unwrap_or_else(|| sweep.to_owned()),
            baseline: baseline.transpose()?,
            headings: if table.rows.is_empty() {
                self.label_by_axes()
            } else {
                vec![String::new()]
            },
            columns: table.columns.clone(),
            shows_all_metrics: table.shows_all_metrics,
            spread: table.spread,
            rows: self.rows,
            tuning: table.tune.as_ref().map(|tune| tune.tuning()),
            epoch: table.epoch.0.clone(),
            order: table.order.clone(),
            uses_test_data: table.criteria().any(|it| catalogue.is_of_the_test_set(&it.metric)),
            paper_seeds: self.paper.and_then(|paper| paper.seeds),
            plots,
        })
    }

    /// Refuses what needs more of the curves than the trainings put there.
    fn check_curves(&self, catalogue: &Catalogue) -> Checked<()> {
        let (table, (epoch, origin)) = (self.table, &self.table.epoch);
        if matches!(epoch, Epoch::Best(it) if needs_validation(&it.metric)) && !self.has_validation
        {
            return Err(no_validation_split(*origin));
        }
        let shown = table.columns.iter().filter_map(Column::metric);
        let mut metrics = shown.chain(table.criteria().map(|it| it.metric.as_str()));
        let of_rows = *epoch != Epoch::Last && metrics.any(|it| catalogue.is_evaluated(it));
        let asked = of_rows.then_some(*origin).or(table.plots.iter().find_map(|it| it.evaluated));
        match asked.filter(|_| !self.evaluates_on_the_way) {
            Some(origin) => {
                let message =
                    "this needs an evaluation's metrics on the curves; set `evaluate_every`";
                Err(Problem::Impossible(message.to_owned()).at(origin))
            }
            None => Ok(()),
        }
    }

    fn plots(&self) -> Checked<Vec<PlotLayout>> {
        let plots =
            self.table.plots.iter().zip(&self.drawn).map(|(spec, rows)| match &spec.selector {
                Some(selector) if rows.is_empty() => {
                    Err(Problem::MatchesNothing.at(selector.origin))
                }
                _ => Ok(PlotLayout { rows: rows.iter().copied().collect(), ..spec.plot.clone() }),
            });
        plots.collect()
    }

    /// Labels each row by the axes that tell rows apart, and gives their names.
    fn label_by_axes(&mut self) -> Vec<String> {
        let varying = (0..self.axes.len())
            .filter(|&axis| !self.keys.iter().map(|key| &key[axis]).all_equal())
            .collect_vec();
        for (row, key) in self.rows.iter_mut().zip(&self.keys) {
            row.labels = varying.iter().map(|&axis| key[axis].clone()).collect();
        }
        varying.into_iter().map(|axis| self.axes[axis].to_string()).collect()
    }
}

fn label(path: &Path, training: &Value, evaluation: &Value) -> Option<String> {
    path.label(if path.is_evaluation() { evaluation } else { training })
}

fn has_validation(training: &Value) -> bool {
    let task = &training["task"];
    task.name() == program::NAME || task["split"]["validation"].as_number() > Some(0.0)
}

pub(super) fn no_validation_split(origin: Origin) -> Fault {
    let message =
        "this needs a validation split; give the task the option `split: {validation: 0.2}`";
    Problem::Impossible(message.to_owned()).at(origin)
}
