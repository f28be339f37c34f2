//! A table's `tune`: which settings are chosen, and by what.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Catalogue, Tuning};
use crate::error::{Checked, Origin, Problem};
use crate::path::Path;
use crate::registry::Registry;
use crate::selector::Selector;
use crate::yaml::{Content, Node};

/// Keeps the candidates whose mean is within a margin of the best that is left.
#[derive(Debug, Clone, PartialEq)]
pub struct Criterion {
    /// The metric whose means are compared.
    pub metric: String,
    /// Which end is best.
    pub goal: Goal,
    /// How far from the best a candidate may be.
    pub within: Margin,
}

/// Which end of a metric is best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// The lowest.
    Min,
    /// The highest.
    Max,
}

/// A distance from the best mean.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Margin {
    /// In the metric's own unit.
    Absolute(f64),
    /// As a fraction of the best mean's magnitude.
    Relative(f64),
}

#[derive(Debug)]
pub(super) struct TuneSpec {
    pub(super) origin: Origin,
    pub(super) over: Vec<Path>,
    pub(super) at: Option<Selector>,
    pub(super) by: Vec<Criterion>,
}

impl TuneSpec {
    pub(super) fn parse(node: &Node, catalogue: &Catalogue, registry: &Registry) -> Checked<Self> {
        let [over, at, by] = node.fields("tune", ["over", "at", "by"])?;
        let over = over.ok_or_else(|| node.missing("`tune`", "over"))?.some_items("over")?;
        let by = by.ok_or_else(|| node.missing("`tune`", "by"))?.some_items("by")?;
        if let Some(within) = by.last().and_then(|last| last.get("within")) {
            let message = "the last criterion picks the best that is left, so `within` would do nothing there";
            return Err(Problem::Impossible(message.to_owned()).at(within.origin));
        }
        Ok(Self {
            origin: node.origin,
            over: paths(over, registry)?,
            at: at.map(|at| Selector::parse(at, "at", registry)).transpose()?,
            by: by.iter().map(|node| criterion(node, catalogue, registry)).try_collect()?,
        })
    }

    pub(super) fn tuning(&self) -> Tuning {
        Tuning { over: self.over.iter().map(Path::to_string).collect(), by: self.by.clone() }
    }
}

pub(super) fn paths(over: &[Node], registry: &Registry) -> Checked<Vec<Path>> {
    over.iter().map(|node| Ok(Path::parse(&node.text("over")?, node.origin, registry)?.0)).collect()
}

fn criterion(node: &Node, catalogue: &Catalogue, registry: &Registry) -> Checked<Criterion> {
    let [_, _, within] = node.fields("by", ["min", "max", "within"])?;
    let within = within.map_or(Ok(Margin::Absolute(0.0)), margin)?;
    Ok(Criterion { within, ..best_by(node, catalogue, registry)? })
}

/// Reads a mapping's `min` or `max`.
pub(super) fn best_by(
    node: &Node,
    catalogue: &Catalogue,
    registry: &Registry,
) -> Checked<Criterion> {
    let (goal, name) = match (node.get("min"), node.get("max")) {
        (Some(name), None) => (Goal::Min, name),
        (None, Some(name)) => (Goal::Max, name),
        _ => {
            return Err(Problem::Impossible("a criterion has either `min` or `max`".to_owned())
                .at(node.origin));
        }
    };
    let metric = name.text("a criterion")?;
    catalogue.check(&metric, name.origin, &[], registry)?;
    Ok(Criterion { metric, goal, within: Margin::Absolute(0.0) })
}

fn margin(node: &Node) -> Checked<Margin> {
    let percent = match &node.content {
        Content::Text(text) => {
            text.strip_suffix('%').and_then(|percent| percent.trim().parse::<f64>().ok())
        }
        _ => None,
    };
    match (percent, node.as_number()) {
        (Some(percent), _) if (0.0..f64::INFINITY).contains(&percent) => {
            Ok(Margin::Relative(percent / 100.0))
        }
        (_, Some(distance)) if distance >= 0.0 => Ok(Margin::Absolute(distance)),
        _ => Err(node.expected("within", "a distance such as 0.02, or a percentage such as 10%")),
    }
}
