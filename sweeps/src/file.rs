//! The top level of a sweep file.

use itertools::Itertools;

use crate::Resources;
use crate::error::{Checked, Origin, Problem};
use crate::expand::{Axis, Design, Grid, MAX_TRAININGS, Sample, Section, Zip};
use crate::path::Path;
use crate::registry::{Range, Registry};
use crate::report::Paper;
use crate::selector::Selector;
use crate::value::number_text;
use crate::yaml::{Content, Node};

/// The keys of a sweep file.
pub(crate) const SECTIONS: [&str; 16] = [
    "name",
    "task",
    "seeds",
    "nets",
    "train",
    "grid",
    "zip",
    "sample",
    "include",
    "exclude",
    "evaluate",
    "stop_early",
    "report",
    "paper",
    "resources",
    "smoke",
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
    /// Unchecked too.
    pub(crate) stop_early: Option<&'a Node>,
    pub(crate) paper: Option<Paper>,
    pub(crate) is_smoke: bool,
}

impl<'a> SweepFile<'a> {
    pub(crate) fn parse(root: &'a Node, registry: &Registry) -> Checked<Self> {
        refuse_loose_settings(root, registry)?;
        root.fields("a sweep", SECTIONS)?;
        // A section whose lines are all commented out is absent.
        let given = |key| root.get(key).filter(|node| !matches!(node.content, Content::Null));
        let [name, task, seeds] = ["name", "task", "seeds"].map(|key| root.get(key));
        let name = parse_name(name.ok_or_else(|| root.missing("a sweep", "name"))?)?;
        let seeds = seeds.map_or(Ok(vec![0]), parse_seeds)?;

        let section = |node: Option<&Node>, section| {
            node.map_or(Ok(Grid::default()), |node| Grid::parse(node, section, registry))
        };
        let items = |key| root.get(key).map_or(&[][..], Node::items);
        let mut train = section(given("train"), Section::Train)?;
        if let Some(task) = task {
            let task = Axis::parse("task", task.origin, task, Section::Grid, registry)?;
            if train.has(&task.path) {
                return Err(Problem::Duplicate { what: "the setting", name: "task".to_owned() }
                    .at(task.origin));
            }
            train.axes.insert(0, task);
        }
        let first = Grid {
            zips: items("zip").iter().map(|zip| Zip::parse(zip, registry)).try_collect()?,
            sample: given("sample").map(|sample| Sample::parse(sample, registry)).transpose()?,
            ..section(given("grid"), Section::Grid)?
        };
        if let Some((path, origin)) = first.keys().duplicates_by(|(path, _)| *path).next() {
            return Err(Problem::Duplicate { what: "the axis", name: path.to_string() }.at(origin));
        }
        let included = items("include").iter().map(|grid| section(Some(grid), Section::Grid));
        let grids: Vec<_> = [Ok(first)].into_iter().chain(included).try_collect()?;
        refuse_shadowed(&train, &grids)?;
        let evaluate = section(given("evaluate"), Section::Evaluate)?;

        let conditional = train.axes.iter().filter(|axis| axis.values.len() > 1);
        let varied = grids.iter().chain([&evaluate]).flat_map(Grid::keys);
        let axes = conditional.map(|axis| &axis.path).chain(varied.map(|(path, _)| path));
        let design = Design {
            axes: axes.unique().cloned().collect(),
            grids: grids.iter().map(|grid| grid.over(&train)).collect(),
            exclude: items("exclude")
                .iter()
                .map(|node| Selector::parse(node, "exclude", registry))
                .try_collect()?,
            evaluate,
        };
        if !design.grids.iter().all(|grid| grid.has(&Path::of("task"))) {
            return Err(root.missing("a sweep", "task"));
        }
        Ok(Self {
            name,
            seeds,
            design,
            resources: given("resources").map_or(Ok(Resources::default()), Resources::parse)?,
            report: items("report"),
            stop_early: given("stop_early"),
            paper: root.get("paper").map(|node| Paper::parse(node, registry)).transpose()?,
            is_smoke: given("smoke").map_or(Ok(false), |node| node.flag("smoke"))?,
        })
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
            let message =
                format!("`{}` is fixed here but is also an axis; keep one of the two", axis.path);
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
