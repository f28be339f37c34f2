//! A sweep's `paper`: the settings behind its published numbers, and how a cell departs from them.

use crate::error::{Checked, Origin, Problem};
use crate::expand::{Grid, Section, settle_training};
use crate::path::Path;
use crate::registry::solvers::INHERITED;
use crate::registry::{Range, Registry};
use crate::value::{Data, Value};
use crate::yaml::{Content, Node};

/// These change no published kind of number.
const NEUTRAL: [&str; 3] = ["evaluate_every", "device", "task.record"];

/// A solver takes these from the top level, where a difference shows once.
const REPEATED: [&str; 2] = ["rtol", "atol"];

pub(crate) struct Paper {
    pub(super) seeds: Option<u64>,
    /// Over the task's defaults.
    settings: Grid,
}

impl Paper {
    pub(crate) fn parse(node: &Node, registry: &Registry) -> Checked<Self> {
        if registry.is_for_a_program() {
            let message =
                "`paper` takes a task's settings, and a program has no defaults to compare";
            return Err(Problem::Impossible(message.to_owned()).at(node.origin));
        }
        let seeds =
            node.get("seeds").map(|seeds| Range::COUNT.check(seeds, "seeds")).transpose()?;
        let entries = node.entries("paper")?.iter().filter(|entry| entry.key != "seeds");
        let rest = Node { origin: node.origin, content: Content::Map(entries.cloned().collect()) };
        let settings = Grid::parse(&rest, Section::Train, registry)?;
        Ok(Self { seeds: seeds.map(|seeds| seeds as u64), settings })
    }

    /// Each as `epochs 2` and `10`. What a row itself selects or tunes is in `varied`. That, and the
    /// evaluation, are the paper's as the file has them.
    pub(super) fn departures(
        &self,
        [point, evaluation]: [&Value; 2],
        varied: &[&Path],
        registry: &Registry,
    ) -> Vec<(String, String)> {
        let task = registry.task(point["task"].name());
        let mut theirs = task.defaults(point["model"].name()).clone();
        let options = registry.blank(task.task.description.options).options;
        Path::of("task").assign(&mut theirs, &Value { options, ..point["task"].clone() });
        for path in varied.iter().filter(|path| !path.is_evaluation()) {
            let (key, mut own) = (path.first(), point[path.first()].clone());
            own.walk_mut(&mut forget_override);
            // What a solver only inherited, the paper's inherits too.
            for key in INHERITED {
                if path.first() == "solver" && !own[key].is_written() {
                    own.fill(key, Data::Unset);
                }
            }
            if let Some(value) = theirs.option_mut(key) {
                *value = own;
            }
        }
        self.settings.point(0).apply(&mut theirs);
        settle_training(&mut theirs);
        let mut found = Vec::new();
        let mut their_evaluation = evaluation.clone();
        their_evaluation.walk_mut(&mut forget_override);
        for (ours, theirs) in [(point, &theirs), (evaluation, &their_evaluation)] {
            for (key, ours) in &ours.options {
                compare((*key).to_owned(), ours, &theirs[key], &mut found);
            }
        }
        found
    }
}

fn forget_override(value: &mut Value) {
    if matches!(value.origin, Origin::Override(_)) {
        *value = Value::unwritten(Data::Missing);
    }
}

fn compare(path: String, ours: &Value, theirs: &Value, found: &mut Vec<(String, String)>) {
    let is_inherited = path.contains('.') && !ours.is_written() && path.starts_with("solver");
    if NEUTRAL.contains(&&*path)
        || is_inherited
        || (REPEATED.contains(&&*path) && !ours.is_written())
    {
        return;
    }
    if matches!(theirs.data, Data::Missing) && !matches!(ours.origin, Origin::Override(_)) {
        return;
    }
    let is_list = matches!(ours.data, Data::List(_));
    if ours.data.is(&theirs.data) || (is_list && ours.to_string() == theirs.to_string()) {
        for (key, option) in &ours.options {
            compare(format!("{path}.{key}"), option, &theirs[key], found);
        }
    } else {
        let text = |value: &Value| match value.data {
            Data::Unset => "none".to_owned(),
            Data::Missing => "as in the file".to_owned(),
            _ => value.to_string(),
        };
        found.push((format!("{path} {}", text(ours)), text(theirs)));
    }
}
