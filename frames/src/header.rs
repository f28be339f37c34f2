//! A file's names, and the columns that a wanted name stands for.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;

use crate::column::composed;
use crate::error::{Problem, shown};

#[derive(Debug, Default)]
pub(crate) struct Header {
    /// One for each column, in the file's order.
    pub(crate) names: Vec<String>,
    /// By folded name: each spelling, and the columns that it stands for.
    spellings: BTreeMap<String, Vec<(String, Range<usize>)>>,
}

impl Header {
    pub(crate) fn of(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut header = Self::default();
        names.into_iter().for_each(|name| header.push(name.as_ref()));
        header
    }

    pub(crate) fn push(&mut self, name: &str) {
        self.spell(name.trim(), 1);
        self.names.push(name.trim().to_owned());
    }

    pub(crate) fn push_matrix(&mut self, name: &str, width: usize) {
        self.spell(name.trim(), width);
        (0..width).for_each(|column| self.push(&format!("{name}.{column}")));
    }

    fn spell(&mut self, name: &str, width: usize) {
        // No pattern may pick up the nameless index that pandas and R write first.
        if !name.is_empty() {
            let columns = self.names.len()..self.names.len() + width;
            self.spellings.entry(fold(name)).or_default().push((name.to_owned(), columns));
        }
    }

    fn matches(&self, wanted: &str) -> Vec<&(String, Range<usize>)> {
        let prefix = wanted.trim().strip_suffix('*');
        let stem = prefix.unwrap_or(wanted.trim());
        let fits = |name: &str, stem: &str| prefix.map_or(name == stem, |_| name.starts_with(stem));
        let folded = fold(stem);
        let near = self.spellings.range(folded.clone()..).take_while(|(key, _)| fits(key, &folded));
        let (exact, loose): (Vec<_>, _) =
            near.flat_map(|(_, spellings)| spellings).partition(|(name, _)| fits(name, stem));
        if exact.is_empty() { loose } else { exact }
    }

    pub(crate) fn holds(&self, wanted: &str) -> bool {
        !self.matches(wanted).is_empty()
    }

    /// The column that has this very name, in which a `*` is no pattern.
    pub(crate) fn exact(&self, name: &str) -> Option<usize> {
        let mut starts = self.spellings.get(&fold(name))?.iter().map(|(_, columns)| columns.start);
        starts.find(|&column| self.names[column] == name)
    }

    /// The columns of one wanted name, in the natural order of their names.
    pub(crate) fn find(&self, wanted: &str) -> Result<Vec<usize>, Problem> {
        let matches = self.matches(wanted);
        let twice = match matches[..] {
            [] => return Err(self.absent(wanted)),
            [(name, _), _, ..] if !wanted.trim().ends_with('*') => Some(name),
            _ => matches.iter().map(|(name, _)| name).duplicates().next(),
        };
        if let Some(name) = twice {
            return Err(Problem::Duplicate(shown(name)));
        }
        let columns = matches.iter().flat_map(|(_, columns)| columns.clone()).unique();
        let order = |&column: &usize| (natural(&fold(&self.names[column])), &self.names[column]);
        Ok(columns.sorted_by_cached_key(order).collect())
    }

    /// The columns of all the wanted names, in the file's order.
    pub(crate) fn select(&self, wanted: &[&str]) -> Result<Vec<usize>, Problem> {
        let found: Vec<_> = wanted.iter().map(|name| self.find(name)).try_collect()?;
        Ok(found.into_iter().flatten().sorted().dedup().collect())
    }

    fn absent(&self, wanted: &str) -> Problem {
        // A matrix is listed once, by its own name.
        let spellings = self.spellings.values().flatten();
        let names = spellings
            .sorted_by_key(|(name, columns)| (columns.start, name.len()))
            .coalesce(|a, b| if a.1.contains(&b.1.start) { Ok(a) } else { Err((a, b)) })
            .map(|(name, _)| name)
            .collect_vec();
        let similarity = |name| strsim::jaro_winkler(&fold(wanted), &fold(name));
        let scored = names.iter().rev().map(|name| (similarity(name), name));
        match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            None => Problem::Empty,
            Some((_, name)) if name.contains(char::REPLACEMENT_CHARACTER) => {
                Problem::Encoding(shown(name))
            }
            Some((_, name)) => {
                let more = (names.len() > 8).then(|| format!("and {} more", names.len() - 8));
                let some = names.iter().take(8).map(|name| shown(name)).chain(more).join(", ");
                Problem::NoColumn { wanted: wanted.to_owned(), nearest: shown(name), some }
            }
        }
    }
}

/// In lower case and with plain spaces, for a spreadsheet's header may wrap or hold hard spaces.
fn fold(name: &str) -> String {
    composed(name).to_lowercase().replace(char::is_whitespace, " ")
}

/// A key under which `x2` sorts before `x10`.
fn natural(name: &str) -> Vec<(Option<u128>, String)> {
    let runs = name.chars().chunk_by(char::is_ascii_digit);
    runs.into_iter()
        .map(|(_, run)| String::from_iter(run))
        .map(|run| (run.parse().ok(), run))
        .collect()
}
