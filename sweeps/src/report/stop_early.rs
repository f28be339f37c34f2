//! A sweep's `stop_early`. Its cells compete only where a table would choose one of them.

use std::iter;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::catalogue::needs_validation;
use super::layout::no_validation_split;
use super::tune::{TuneSpec, best_by, paths};
use super::{Catalogue, Criterion, Goal, Layout, LayoutRow, TableSpec};
use crate::error::{Checked, Origin, Problem};
use crate::expand::{Demands, Expansion};
use crate::path::Path;
use crate::registry::{Range, Registry};
use crate::yaml::Node;

pub(crate) const KEYS: [&str; 5] = ["min", "max", "after", "factor", "over"];

/// Successive halving: at each rung, one in `factor` of a row's candidates goes on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StopEarly {
    /// The metric of the curves whose mean over the seeds is compared.
    pub metric: String,
    /// Which end is best.
    pub goal: Goal,
    /// The epoch of the first rung.
    pub after: u32,
    /// At least 2.
    pub factor: u32,
    /// The cells that are candidates for each row of the tables, by their positions in the sweep.
    pub rows: Vec<Vec<u32>>,
}

impl StopEarly {
    /// The epoch of each rung.
    pub fn rungs(&self) -> impl Iterator<Item = u32> {
        iter::successors(Some(self.after), |epoch| epoch.checked_mul(self.factor))
    }
}

pub(crate) struct StopEarlySpec {
    origin: Origin,
    criterion: Criterion,
    after: u32,
    factor: u32,
    over: Option<Vec<Path>>,
}

impl StopEarlySpec {
    pub(crate) fn parse(
        node: &Node,
        catalogue: &Catalogue,
        demands: &Demands,
        registry: &Registry,
    ) -> Checked<Self> {
        let [_, _, after, factor, over] = node.fields("stop_early", KEYS)?;
        let criterion = best_by(node, catalogue, registry)?;
        let metric = &criterion.metric;
        if catalogue.is_of_the_test_set(metric) || !(catalogue.is_open || needs_validation(metric))
        {
            let message = format!("`stop_early` needs a validation metric, and `{metric}` is none");
            return Err(Problem::Impossible(message).at(node.origin));
        }
        if demands.lacks_validation {
            return Err(no_validation_split(node.origin));
        }
        let after = after.ok_or_else(|| node.missing("`stop_early`", "after"))?;
        let factor = factor.map_or(Ok(3.0), |node| Range::whole(2, 1000).check(node, "factor"))?;
        Ok(Self {
            origin: node.origin,
            after: Range::COUNT.check(after, "after")? as u32,
            factor: factor as u32,
            over: over.map(|over| paths(over.some_items("over")?, registry)).transpose()?,
            criterion,
        })
    }

    /// Gives a sweep with no `report` a table that chooses over `over`, or else over the sampled axes.
    pub(crate) fn complete(
        &self,
        tables: &mut Vec<TableSpec>,
        expansion: &Expansion,
        catalogue: &Catalogue,
    ) -> Checked<()> {
        if tables.is_empty() {
            let sampled = expansion.design.grids[0].sample.iter().flat_map(|sample| &sample.keys);
            let sampled = || sampled.map(|(path, _)| path.clone()).collect();
            let (over, by) =
                (self.over.clone().unwrap_or_else(sampled), vec![self.criterion.clone()]);
            let tune = TuneSpec { origin: self.origin, over, at: None, by };
            tables.push(TableSpec::following_axes(catalogue).tuned(tune));
        } else if self.over.is_some() {
            let message = "a sweep with a `report` takes its candidates from each table's `tune`; put `over` there";
            return Err(Problem::Impossible(message.to_owned()).at(self.origin));
        }
        Ok(())
    }

    pub(crate) fn among(self, layouts: &[Layout], expansion: &Expansion) -> Checked<StopEarly> {
        let cells = expansion.cells().zip(0..);
        let cell_of = cells.flat_map(|(cell, at)| iter::repeat_n(at, cell.evaluations.len()));
        let cell_of = cell_of.collect_vec();
        let cells = |row: &LayoutRow| {
            row.candidates
                .iter()
                .map(|candidate| cell_of[candidate.condition])
                .dedup()
                .collect_vec()
        };
        let rows = layouts.iter().flat_map(|layout| &layout.rows).map(cells).unique().collect_vec();
        let alone = rows.iter().filter_map(|row| row.iter().exactly_one().ok()).counts();
        if rows.iter().flatten().all(|cell| alone.contains_key(cell)) {
            let message = "nothing can be stopped early, since every cell has a row of its own; \
                           name the axes to choose among in `over`, or in each table's `tune`";
            return Err(Problem::Impossible(message.to_owned()).at(self.origin));
        }
        let Self { criterion: Criterion { metric, goal, .. }, after, factor, .. } = self;
        Ok(StopEarly { metric, goal, after, factor, rows })
    }
}
