//! Selectors: `{dotted.path: value or list}`, the same under `exclude` and in a report.

use crate::error::{Checked, Origin};
use crate::path::Path;
use crate::registry::{Kind, Registry, Setting};
use crate::space::Space;
use crate::value::Value;
use crate::yaml::{Entry, Node};

/// Matches the points at which every path has one of its values, written or by default.
#[derive(Debug, Clone)]
pub(crate) struct Selector {
    pub(crate) origin: Origin,
    terms: Vec<(Path, Space)>,
}

impl Selector {
    pub(crate) fn parse(node: &Node, key: &str, registry: &Registry) -> Checked<Self> {
        let term = |entry: &Entry| {
            let (path, setting) = Path::parse(&entry.key, entry.origin, registry)?;
            // A list is matched by any one of its items.
            let kind = if let Kind::List(item) = setting.kind { *item } else { setting.kind };
            Ok((path, registry.check(&entry.value, Setting { kind, ..setting })?))
        };
        match node.entries(key)? {
            [] => Err(node.expected(key, "a selector, such as `{model: node}`")),
            entries => Ok(Self {
                origin: node.origin,
                terms: entries.iter().map(term).collect::<Checked<_>>()?,
            }),
        }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.terms.iter().map(|(path, _)| path)
    }

    pub(crate) fn names_evaluation(&self) -> bool {
        self.paths().any(Path::is_evaluation)
    }

    /// Whether it matches a training as a whole, which it cannot if it names an evaluation's axis.
    pub(crate) fn matches_training(&self, training: &Value) -> bool {
        !self.names_evaluation() && self.matches(training, training)
    }

    pub(crate) fn matches(&self, training: &Value, evaluation: &Value) -> bool {
        self.terms.iter().all(|(path, space)| {
            let wanted = |value: &Value| {
                space.contains(value) || value.items().iter().any(|item| space.contains(item))
            };
            path.find(if path.is_evaluation() { evaluation } else { training }, &wanted).is_some()
        })
    }
}
