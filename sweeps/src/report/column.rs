//! A column of a table.

use itertools::Itertools;

use super::{Catalogue, Goal};
use crate::error::Checked;
use crate::path::Path;
use crate::registry::{Range, Registry, settings};
use crate::yaml::{Content, Node};

pub(crate) const KEYS: [&str; 4] = ["name", "label", "digits", "best"];
pub(crate) const BEST: [(&str, Option<Goal>); 3] =
    [("min", Some(Goal::Min)), ("max", Some(Goal::Max)), ("none", None)];

/// The words in a metric's name that tell which end of it is best.
const LOW_IS_BEST: [&str; 9] =
    ["loss", "error", "mse", "mae", "nll", "negative", "nfe", "seconds", "memory"];
const HIGH_IS_BEST: [&str; 4] = ["accuracy", "acc", "auc", "f1"];

/// A metric or a setting, and how it is shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    /// The metric, or the setting's dotted path.
    pub name: String,
    /// Whether it shows statistics, and not a setting's value.
    pub is_metric: bool,
    /// Its heading.
    pub label: String,
    /// Its decimals, unless they follow from its numbers.
    pub digits: Option<u8>,
    /// Which end is marked as the best.
    pub best: Option<Goal>,
}

impl Column {
    /// A metric under its own name.
    pub fn of_metric(name: &str) -> Self {
        Self { is_metric: true, best: Goal::of(name), ..Self::of_setting(name) }
    }

    /// A setting under its own path.
    pub fn of_setting(path: &str) -> Self {
        Self { name: path.into(), is_metric: false, label: path.into(), digits: None, best: None }
    }

    /// Its metric, if it is not a setting.
    pub fn metric(&self) -> Option<&str> {
        self.is_metric.then_some(&self.name)
    }

    /// Also gives the path of a setting.
    pub(super) fn parse(
        node: &Node,
        catalogue: &Catalogue,
        registry: &Registry,
    ) -> Checked<(Self, Option<Path>)> {
        let [name, label, digits, best] = match node.content {
            Content::Map(_) => node.fields("columns", KEYS)?,
            _ => [Some(node), None, None, None],
        };
        let name = name.ok_or_else(|| node.missing("a column", "name"))?;
        let (origin, name) = (name.origin, name.text("columns")?);
        let keys = registry.settings().iter().chain(settings::EVALUATION);
        let keys = keys.map(|setting| setting.name).collect_vec();
        let is_setting =
            catalogue.is_open || name.split('.').next().is_some_and(|key| keys.contains(&key));
        let (plain, path) = match catalogue.check(&name, origin, &keys, registry) {
            Ok(()) => (Self::of_metric(&name), None),
            Err(_) if is_setting => {
                (Self::of_setting(&name), Some(Path::parse(&name, origin, registry)?.0))
            }
            Err(unknown) => return Err(unknown),
        };
        let digits =
            digits.map(|digits| Range::whole(0, 15).check(digits, "digits")).transpose()?;
        let column = Self {
            label: label.map_or(Ok(name), |label| label.text("label"))?,
            digits: digits.map(|digits| digits as u8),
            best: best.map_or(Ok(plain.best), |best| best.one_of("best", &BEST))?,
            ..plain
        };
        Ok((column, path))
    }
}

impl Goal {
    /// A value, signed so that lower is better.
    pub fn as_loss(self, value: f64) -> f64 {
        if self == Self::Min { value } else { -value }
    }

    /// Which end of a metric is best, if its name tells.
    pub fn of(metric: &str) -> Option<Self> {
        let has = |words: &[&str]| metric.split(['.', '_', '/']).any(|word| words.contains(&word));
        has(&LOW_IS_BEST).then_some(Self::Min).or(has(&HIGH_IS_BEST).then_some(Self::Max))
    }
}
