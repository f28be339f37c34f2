//! Axes that advance together.

use itertools::Itertools;

use super::Section;
use crate::check::is_axis;
use crate::error::{Checked, Origin, Problem};
use crate::path::Path;
use crate::registry::Registry;
use crate::space::Space;
use crate::yaml::Node;

#[derive(Debug, Clone)]
pub(crate) struct Zip {
    pub(super) keys: Vec<(Path, Origin)>,
    /// Lists with a value for each key. A conditional axis gives its position several.
    pub(super) values: Space,
}

impl Zip {
    pub(crate) fn parse(node: &Node, registry: &Registry) -> Checked<Self> {
        let (entries, mut keys) = (node.entries("zip")?, Vec::new());
        let length = entries.first().map_or(1, |first| first.value.items().len());
        let mut positions = vec![Vec::new(); length];
        for entry in entries {
            let (path, setting) = Section::Grid.admit(&entry.key, entry.origin, registry)?;
            if !is_axis(&entry.value, setting.kind) {
                return Err(entry.value.expected(&entry.key, "a list with a value for each point"));
            }
            let items = entry.value.some_items(&entry.key)?;
            if items.len() != length {
                let message = format!(
                    "zipped lists must be equally long, but `{}` has {length} and `{}` has {}",
                    entries[0].key,
                    entry.key,
                    items.len()
                );
                return Err(Problem::Impossible(message).at(entry.origin));
            }
            for (position, item) in positions.iter_mut().zip(items) {
                position.push(registry.check_alternative(item, setting)?);
            }
            keys.push((path, entry.origin));
        }
        let positions = positions.into_iter().map(|values| Space::list(node.origin, values));
        Ok(Self { keys, values: Space::union(positions.collect_vec()) })
    }
}
