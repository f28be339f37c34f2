//! Why a sweep is refused, and where.

use itertools::Itertools;

/// Why a sweep was refused. It displays as its problem alone: only the caller knows the file's name.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{problem}")]
pub struct SweepError {
    /// Where.
    pub location: Location,
    /// What is wrong.
    pub problem: Box<Problem>,
}

/// Where in its input a sweep is wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    /// In the file. Both count from 1.
    File {
        /// The line.
        line: usize,
        /// The column, in characters.
        column: usize,
    },
    /// In this `key=value` override.
    Override(String),
}

/// What is wrong with a sweep.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message shows what its fields are")]
pub enum Problem {
    /// The text is not YAML.
    #[error("invalid YAML: {0}")]
    Syntax(String),
    /// The text is longer than [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES).
    #[error("a sweep file can be at most 1 MiB")]
    FileTooLarge,
    /// Aliases of aliases multiply the text beyond any real sweep.
    #[error("the aliases expand to far more than a sweep file may hold")]
    AliasBomb,
    /// A key, a seed or the like appears twice.
    #[error("{what} `{name}` is given twice")]
    Duplicate { what: &'static str, name: String },
    /// A key or a name is none of those that are valid in its place.
    #[error("unknown {what} `{name}`{}", suggest(name, nearest.as_deref(), valid))]
    Unknown { what: String, name: String, nearest: Option<String>, valid: Vec<String> },
    /// A valid key is in the wrong section.
    #[error("`{key}` belongs {place}")]
    Misplaced { key: String, place: String },
    /// A required key is absent.
    #[error("{owner} needs `{key}`")]
    Missing { owner: String, key: &'static str },
    /// A value has the wrong type, or is out of range.
    #[error("`{key}` must be {expected}, not {found}")]
    Expected { key: String, expected: String, found: String },
    /// The sweep is too large to expand.
    #[error("the sweep has up to {count} {what}, and the limit is {limit}")]
    TooMany { what: &'static str, count: u64, limit: u64 },
    /// A point pairs a regulariser with a setting under which it cannot work.
    #[error(
        "`{regularizer}` needs {needs}, but is paired with `{setting}: {value}`; drop the pair with \
         `exclude: [{{regularizer: {written}, {setting}: {value}}}]`, or keep the two apart with a conditional axis \
         or `include`"
    )]
    Conflict {
        regularizer: String,
        written: &'static str,
        needs: &'static str,
        setting: &'static str,
        value: String,
    },
    /// A selector matches no point.
    #[error(
        "this selector matches nothing (a setting that has no effect on a point does not match there)"
    )]
    MatchesNothing,
    /// A selector must pick one thing and picks several.
    #[error("{what} matches several points, which differ in {axes}; {advice}")]
    Ambiguous { what: String, axes: String, advice: &'static str },
    /// Values that are each valid make no sense together.
    #[error("{0}")]
    Impossible(String),
}

impl Problem {
    pub(crate) fn unknown<S: Into<String>>(
        what: &str,
        name: &str,
        valid: impl IntoIterator<Item = S>,
    ) -> Self {
        let valid = valid.into_iter().map(Into::into).unique().collect_vec();
        let nearest = valid
            .iter()
            .rev()
            .max_by(|a, b| similarity(name, a).total_cmp(&similarity(name, b)))
            .cloned();
        Self::Unknown { what: what.to_owned(), name: name.to_owned(), nearest, valid }
    }

    pub(crate) fn at(self, origin: Origin) -> Fault {
        Fault { origin, problem: Box::new(self) }
    }
}

fn similarity(a: &str, b: &str) -> f64 {
    strsim::jaro_winkler(&a.to_lowercase(), b)
}

fn suggest(name: &str, nearest: Option<&str>, valid: &[String]) -> String {
    match nearest {
        None => "; there are none".to_owned(),
        Some(nearest) if similarity(name, nearest) > 0.8 => format!("; did you mean `{nearest}`?"),
        Some(nearest) => format!("; the nearest is `{nearest}`, of: {}", valid.join(", ")),
    }
}

/// Where a value comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The file's node with this number, counting in reading order.
    File(u32),
    /// The override with this index.
    Override(u32),
    /// A description or a task: the user did not write it.
    Default,
}

/// A problem whose origin has not yet been turned into a line and a column.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) origin: Origin,
    pub(crate) problem: Box<Problem>,
}

pub(crate) type Checked<T> = Result<T, Fault>;
