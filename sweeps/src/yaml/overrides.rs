//! `key=value` overrides, applied to the tree so that they are checked like the file itself.

use super::read::{merge, read};
use super::{Content, Entry, Node};
use crate::error::{Checked, Origin, Problem};
use crate::file::SECTIONS;

pub(super) fn apply(root: &mut Node, text: &str, origin: Origin) -> Checked<()> {
    let Some((key, value)) = text.split_once('=').filter(|(_, value)| !value.trim().is_empty())
    else {
        return Err(Problem::Impossible("an override is written `key=value`".to_owned()).at(origin));
    };
    let mut value = read(value, &|_| origin).map_err(|(_, problem)| problem.at(origin))?;
    merge(&mut value)?;
    let entry = |key: &str| Entry { key: key.to_owned(), origin, value: value.clone() };

    let key = key.trim();
    let root = entries_mut(root, "a sweep")?;
    match key.split_once('.').unwrap_or((key, "")) {
        (_, "") if key != "task" && SECTIONS.contains(&key) => {
            set(root, entry(key));
            Ok(())
        }
        // Under `train` a list is one value, which is what an axis of one says anywhere.
        ("train", setting) if matches!(value.content, Content::List(_)) => {
            let value = Node { origin, content: Content::List(vec![value.clone()]) };
            set_everywhere(root, Entry { value, ..entry(setting) })
        }
        ("train" | "grid", setting) => set_everywhere(root, entry(setting)),
        ("evaluate", setting) => set_in(root, "evaluate", entry(setting)),
        (section @ ("resources" | "sample" | "stop_early"), key) => {
            set_in(root, section, entry(key))
        }
        ("integrator", _) => set_in(root, "evaluate", entry(key)),
        _ => set_everywhere(root, entry(key)),
    }
}

/// Makes a setting hold for every training: in `train`, and in any grid that has it as an axis.
fn set_everywhere(root: &mut Vec<Entry>, entry: Entry) -> Checked<()> {
    root.retain(|section| !(section.key == "task" && entry.key == "task"));
    root.iter_mut().for_each(|section| leave_joint_axes(section, &entry.key));
    let has_settings =
        |section: &&mut Entry| matches!(section.key.as_str(), "train" | "grid" | "include");
    for section in root.iter_mut().filter(has_settings) {
        let grids = match &mut section.value {
            Node { content: Content::List(grids), .. } => grids.as_mut_slice(),
            grid => std::slice::from_mut(grid),
        };
        for grid in grids {
            let Content::Map(entries) = &mut grid.content else { continue };
            // Written beside it, these two would win over a tolerance.
            entries.retain(|old| {
                !(entry.key == "tolerance" && matches!(old.key.as_str(), "rtol" | "atol"))
            });
            if entries.iter().any(|old| old.key == entry.key) {
                set(entries, entry.clone());
            }
        }
    }
    set_in(root, "train", entry)
}

/// Takes an axis out of `zip` or `sample`, where it has no single value to replace.
fn leave_joint_axes(section: &mut Entry, key: &str) {
    let mappings = match (section.key.as_str(), &mut section.value) {
        ("zip", Node { content: Content::List(zips), .. }) => zips.iter_mut().collect(),
        ("zip", zip) => vec![zip],
        ("sample", Node { content: Content::Map(sample), .. }) => sample
            .iter_mut()
            .filter(|entry| entry.key == "axes")
            .map(|axes| &mut axes.value)
            .collect(),
        _ => Vec::new(),
    };
    for mapping in mappings {
        if let Content::Map(axes) = &mut mapping.content {
            axes.retain(|axis| axis.key != key);
        }
    }
}

fn set_in(root: &mut Vec<Entry>, section: &str, entry: Entry) -> Checked<()> {
    let index = root.iter().position(|entry| entry.key == section).unwrap_or_else(|| {
        let value = Node { origin: entry.origin, content: Content::Null };
        root.push(Entry { key: section.to_owned(), origin: entry.origin, value });
        root.len() - 1
    });
    set(entries_mut(&mut root[index].value, section)?, entry);
    Ok(())
}

fn set(entries: &mut Vec<Entry>, entry: Entry) {
    match entries.iter_mut().find(|old| old.key == entry.key) {
        Some(old) => *old = entry,
        None => entries.push(entry),
    }
}

fn entries_mut<'a>(node: &'a mut Node, key: &str) -> Checked<&'a mut Vec<Entry>> {
    if node.entries(key)?.is_empty() {
        node.content = Content::Map(Vec::new());
    }
    let Content::Map(entries) = &mut node.content else {
        unreachable!("only a mapping has entries")
    };
    Ok(entries)
}
