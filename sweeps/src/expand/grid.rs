//! A grid: settings, each with its values, crossed.

use itertools::Itertools;

use crate::check::is_axis;
use crate::error::{Checked, Origin, Problem};
use crate::path::Path;
use crate::registry::Registry;
use crate::space::{Space, combination, product};
use crate::value::Value;
use crate::yaml::{Entry, Node};

/// Where a mapping of settings stands in a sweep.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Train,
    /// `grid`, or one of `include`.
    Grid,
    Evaluate,
}

#[derive(Debug, Clone)]
pub(crate) struct Axis {
    pub(crate) path: Path,
    /// The key's.
    pub(crate) origin: Origin,
    pub(crate) values: Space,
}

impl Axis {
    pub(crate) fn parse(
        key: &str,
        origin: Origin,
        node: &Node,
        section: Section,
        registry: &Registry,
    ) -> Checked<Self> {
        let (path, setting) = Path::parse(key, origin, registry)?;
        let misplaced = |place: &str| {
            Err(Problem::Misplaced { key: key.to_owned(), place: place.to_owned() }.at(origin))
        };
        match section {
            Section::Train | Section::Grid if path.is_evaluation() => {
                misplaced("under `evaluate`; a training has a `solver`")
            }
            Section::Evaluate if !path.is_evaluation() => misplaced(
                "under `train` or `grid`; `evaluate` takes `integrator` and its options, such as `integrator.tolerance`",
            ),
            // An override has no section to be in, so it may be a list wherever it lands.
            Section::Train if is_axis(node, setting.kind) && matches!(origin, Origin::File(_)) => {
                misplaced("under `grid` when it lists several values")
            }
            _ => Ok(Self { values: registry.check(node, setting)?, path, origin }),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Grid {
    pub(crate) axes: Vec<Axis>,
}

impl Grid {
    pub(crate) fn parse(node: &Node, section: Section, registry: &Registry) -> Checked<Self> {
        let key = match section {
            Section::Train => "train",
            Section::Grid => "grid",
            Section::Evaluate => "evaluate",
        };
        let axis =
            |entry: &Entry| Axis::parse(&entry.key, entry.origin, &entry.value, section, registry);
        Ok(Self { axes: node.entries(key)?.iter().map(axis).collect::<Checked<_>>()? })
    }

    /// This grid, with the settings of `base` that it does not have itself.
    pub(crate) fn over(&self, base: &Self) -> Self {
        Self {
            axes: base
                .axes
                .iter()
                .filter(|axis| !self.has(&axis.path))
                .chain(&self.axes)
                .cloned()
                .collect(),
        }
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        self.axes.iter().any(|axis| axis.path == *path)
    }

    /// How many points it has. Saturates.
    pub(crate) fn len(&self) -> u64 {
        product(self.axes.iter().map(|axis| &axis.values))
    }

    /// What the point at `index` sets. The last axis changes fastest.
    pub(crate) fn point(&self, index: u64) -> Assignments<'_> {
        let mut pick = combination(self.len(), index);
        let mut values =
            self.axes.iter().map(|axis| (&axis.path, pick(&axis.values))).collect_vec();
        // A choice must be in place before a dotted path can reach its options.
        values.sort_by_key(|(path, _)| path.depth());
        Assignments(values)
    }
}

/// The values that one point of a grid gives to its axes.
pub(crate) struct Assignments<'a>(Vec<(&'a Path, Value)>);

impl Assignments<'_> {
    /// The name of the choice under a top-level key.
    pub(crate) fn name(&self, key: &str) -> Option<&'static str> {
        self.0.iter().find(|(path, _)| path.is(key)).map(|(_, value)| value.name())
    }

    pub(crate) fn apply(&self, point: &mut Value) {
        self.0.iter().for_each(|(path, value)| path.assign(point, value));
    }
}
