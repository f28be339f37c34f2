//! A grid: settings, each with its values, crossed.

use itertools::Itertools;

use super::{Sample, Zip};
use crate::check::is_axis;
use crate::error::{Checked, Fault, Origin, Problem};
use crate::path::Path;
use crate::registry::{Kind, Registry, Setting};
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
        let (path, setting) = section.admit(key, origin, registry)?;
        // An override has no section to be in, so it may be a list wherever it lands.
        let is_fixed = section == Section::Train && matches!(origin, Origin::File(_));
        let values = match setting.kind {
            Kind::Any if is_fixed => registry.check_one(node, key, Kind::Any)?,
            kind if is_fixed && is_axis(node, kind) => {
                return Err(misplaced(key, "under `grid` when it lists several values", origin));
            }
            _ => registry.check(node, setting)?,
        };
        Ok(Self { values, path, origin })
    }
}

impl Section {
    /// Finds the setting that `key` names, if it belongs here.
    pub(super) fn admit(
        self,
        key: &str,
        origin: Origin,
        registry: &Registry,
    ) -> Checked<(Path, Setting)> {
        let (path, setting) = Path::parse(key, origin, registry)?;
        let place = match (self == Self::Evaluate, path.is_evaluation()) {
            (false, true) => "under `evaluate`; a training has a `solver`",
            (true, false) => {
                "under `train` or `grid`; `evaluate` takes `integrator` and its options, such as `integrator.tolerance`"
            }
            _ => return Ok((path, setting)),
        };
        Err(misplaced(key, place, origin))
    }
}

fn misplaced(key: &str, place: &str, origin: Origin) -> Fault {
    Problem::Misplaced { key: key.to_owned(), place: place.to_owned() }.at(origin)
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Grid {
    pub(crate) axes: Vec<Axis>,
    pub(crate) zips: Vec<Zip>,
    pub(crate) sample: Option<Sample>,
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
        Ok(Self { axes: node.entries(key)?.iter().map(axis).try_collect()?, ..Self::default() })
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
            ..self.clone()
        }
    }

    /// Every setting that it gives, and where.
    pub(crate) fn keys(&self) -> impl Iterator<Item = (&Path, Origin)> {
        let zipped = self.zips.iter().flat_map(|zip| &zip.keys);
        let joint = zipped.chain(self.sample.iter().flat_map(|sample| &sample.keys));
        let own = self.axes.iter().map(|axis| (&axis.path, axis.origin));
        own.chain(joint.map(|(path, origin)| (path, *origin)))
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        self.keys().any(|(own, _)| own == path)
    }

    fn crossed(&self) -> impl Iterator<Item = &Space> {
        self.axes.iter().map(|axis| &axis.values).chain(self.zips.iter().map(|zip| &zip.values))
    }

    fn draws(&self) -> u64 {
        self.sample.as_ref().map_or(1, |sample| sample.count.into())
    }

    /// How many points it has. Saturates.
    pub(crate) fn len(&self) -> u64 {
        product(self.crossed()).saturating_mul(self.draws())
    }

    /// What the point at `index` sets. The last axis changes fastest, and a sample comes last.
    pub(crate) fn point(&self, index: u64) -> Assignments<'_> {
        let mut pick = combination(product(self.crossed()), index / self.draws());
        let mut values = self.axes.iter().map(|axis| pick(&axis.values)).collect_vec();
        self.zips.iter().for_each(|zip| values.extend_from_slice(pick(&zip.values).items()));
        values.extend(self.sample.iter().flat_map(|sample| sample.draw(index % self.draws())));
        let mut values = self.keys().map(|(path, _)| path).zip(values).collect_vec();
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

    /// The axes on which another point has another value, or none.
    pub(super) fn differences(&self, other: &Self) -> Vec<String> {
        let is_shared = |path: &Path, value: &Value| {
            other.0.iter().any(|(at, same)| *at == path && same.to_string() == value.to_string())
        };
        let differing = self.0.iter().filter(|(path, value)| !is_shared(path, value));
        differing.map(|(path, _)| path.to_string()).collect()
    }

    pub(crate) fn apply(&self, point: &mut Value) {
        self.0.iter().for_each(|(path, value)| path.assign(point, value));
    }
}
