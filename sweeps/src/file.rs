//! The top level of a sweep file.

use itertools::Itertools;

use crate::Resources;
use crate::error::{Checked, Origin, Problem};
use crate::expand::{Axis, Design, Grid, MAX_TRAININGS, Section};
use crate::path::Path;
use crate::registry::{Range, Registry};
use crate::selector::Selector;
use crate::value::number_text;
use crate::yaml::{Content, Node};

/// The keys of a sweep file.
pub(crate) const SECTIONS: [&str; 10] = [
    "name",
    "task",
    "seeds",
    "train",
    "grid",
    "include",
    "exclude",
    "evaluate",
    "report",
    "resources",
];

const MAX_NAME_BYTES: usize = 100;

/// A file whose sections are each valid. Whether they are valid together shows when it is expanded.
pub(crate) struct SweepFile<'a> {
    pub(crate) name: String,
    pub(crate) seeds: Vec<u64>,
    pub(crate) design: Design,
    pub(crate) resources: Resources,
    /// The tables, unchecked: which metrics exist depends on the tasks that the expansion keeps.
    pub(crate) report: &'a [Node],
}

impl<'a> SweepFile<'a> {
    pub(crate) fn parse(root: &'a Node, registry: &Registry) -> Checked<Self> {
        refuse_loose_settings(root, registry)?;
        let [name, task, seeds, train, grid, include, exclude, evaluate, report, resources] =
            root.fields("a sweep", SECTIONS)?;
        let name = parse_name(name.ok_or_else(|| root.missing("a sweep", "name"))?)?;
        let seeds = seeds.map_or(Ok(vec![0]), parse_seeds)?;

        let section = |node: Option<&Node>, section| {
            node.map_or(Ok(Grid::default()), |node| Grid::parse(node, section, registry))
        };
        let items = |node: Option<&'a Node>| node.map_or(&[][..], Node::items);
        let mut train = section(train, Section::Train)?;
        if let Some(task) = task {
            let task = Axis::parse("task", task.origin, task, Section::Grid, registry)?;
            if train.has(&task.path) {
                return Err(Problem::Duplicate { what: "the setting", name: "task".to_owned() }
                    .at(task.origin));
            }
            train.axes.insert(0, task);
        }
        let grids = [grid]
            .into_iter()
            .chain(items(include).iter().map(Some))
            .map(|grid| section(grid, Section::Grid));
        let grids: Vec<_> = grids.try_collect()?;
        refuse_shadowed(&train, &grids)?;
        let evaluate = section(evaluate, Section::Evaluate)?;

        let conditional = train.axes.iter().filter(|axis| axis.values.len() > 1);
        let axes = conditional.chain(grids.iter().chain([&evaluate]).flat_map(|grid| &grid.axes));
        let design = Design {
            axes: axes.map(|axis| axis.path.clone()).unique().collect(),
            grids: grids.iter().map(|grid| grid.over(&train)).collect(),
            exclude: items(exclude)
                .iter()
                .map(|node| Selector::parse(node, "exclude", registry))
                .try_collect()?,
            evaluate,
        };
        if !design.grids.iter().all(|grid| grid.has(&Path::of("task"))) {
            return Err(root.missing("a sweep", "task"));
        }
        let resources = resources.map_or(Ok(Resources::default()), Resources::parse)?;
        Ok(Self { name, seeds, design, resources, report: items(report) })
    }
}

/// A setting at the top level is better told where to go than which section it resembles.
fn refuse_loose_settings(root: &Node, registry: &Registry) -> Checked<()> {
    for entry in
        root.entries("a sweep")?.iter().filter(|entry| !SECTIONS.contains(&entry.key.as_str()))
    {
        if let Ok((path, _)) = Path::parse(&entry.key, entry.origin, registry) {
            let place =
                if path.is_evaluation() { "under `evaluate`" } else { "under `train` or `grid`" };
            return Err(Problem::Misplaced { key: entry.key.clone(), place: place.to_owned() }
                .at(entry.origin));
        }
    }
    Ok(())
}

/// A fixed setting that every grid replaces would do nothing.
fn refuse_shadowed(train: &Grid, grids: &[Grid]) -> Checked<()> {
    let mut in_file = train.axes.iter().filter(|axis| matches!(axis.origin, Origin::File(_)));
    match in_file.find(|axis| grids.iter().all(|grid| grid.has(&axis.path))) {
        Some(axis) => {
            let message = format!(
                "`{}` is fixed here but is also an axis of `grid`; keep one of the two",
                axis.path
            );
            Err(Problem::Impossible(message).at(axis.origin))
        }
        None => Ok(()),
    }
}

/// The name becomes a folder's, and an argument on command lines.
fn parse_name(node: &Node) -> Checked<String> {
    let name = node.text("name")?;
    let is_safe = name.len() <= MAX_NAME_BYTES
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
    if !is_safe {
        let expected = format!(
            "up to {MAX_NAME_BYTES} letters, digits, `-`, `_` and `.`, starting with a letter or a digit"
        );
        return Err(node.expected("name", expected));
    }
    Ok(name)
}

fn parse_seeds(node: &Node) -> Checked<Vec<u64>> {
    if !matches!(node.content, Content::List(_)) {
        return Ok((0..Range::whole(1, MAX_TRAININGS).check(node, "seeds")? as u64).collect());
    }
    let mut seeds = indexmap::IndexSet::new();
    for item in node.some_items("seeds")? {
        let seed = Range::SEED.check(item, "seeds")?;
        if !seeds.insert(seed as u64) {
            return Err(
                Problem::Duplicate { what: "the seed", name: number_text(seed) }.at(item.origin)
            );
        }
    }
    Ok(seeds.into_iter().collect())
}
