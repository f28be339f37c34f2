//! Finds the conditions behind each row of a table.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use itertools::Itertools;

use super::catalogue::needs_validation;
use super::{Candidate, Catalogue, Layout, LayoutRow, TableSpec};
use crate::error::{Checked, Fault, Origin, Problem};
use crate::expand::{Cell, Expansion};
use crate::path::Path;
use crate::registry::program;
use crate::value::{Data, Value};

/// A condition's label on each axis, with the tuned settings left out. A row's candidates share one.
type Key = Vec<String>;

impl TableSpec {
    pub(crate) fn lay_out(
        self,
        sweep: &str,
        expansion: &Expansion,
        catalogue: &Catalogue,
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
            table: &self,
        };
        let mut first_condition = 0;
        for cell in expansion.cells() {
            (0..cell.evaluations.len())
                .try_for_each(|index| builder.place(&cell, first_condition, index))?;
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
}

impl Builder<'_> {
    /// Adds a cell's evaluation at `index` to every row that shows it.
    fn place(&mut self, cell: &Cell<'_>, first_condition: usize, index: usize) -> Checked<()> {
        let (training, evaluation) = (&cell.point, &cell.evaluations[index].point);
        for row in self.rows_of(training, evaluation)? {
            let settings = self.table.settings.iter();
            let settings = settings
                .filter_map(|path| Some((path.to_string(), label(path, training, evaluation)?)));
            let (condition, judged_at) =
                (first_condition + index, first_condition + self.judged_at(cell, index)?);
            self.rows[row].candidates.push(Candidate {
                condition,
                judged_at,
                settings: settings.collect(),
            });
            self.has_validation |= has_validation(training);
            if self
                .table
                .baseline
                .as_ref()
                .is_some_and(|baseline| baseline.matches(training, evaluation))
            {
                self.baselines.insert(row);
            }
        }
        Ok(())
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
        if let Some(row) = self.rows.iter().position(|row| row.candidates.is_empty()) {
            return Err(Problem::MatchesNothing.at(table.rows[row].selector.origin));
        }
        if let Some(origin) = table.validation_column.filter(|_| !self.has_validation) {
            return Err(no_validation_split(origin));
        }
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
            columns: table.columns.iter().cloned().collect(),
            shows_all_metrics: table.shows_all_metrics,
            spread: table.spread,
            rows: self.rows,
            tuning: table.tune.as_ref().map(|tune| tune.tuning(catalogue)),
        })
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
