use serde::{Deserialize, Serialize};

use super::Settings;
use crate::identity::digest;

/// What a task reads of the user's own files. Paths are relative to the sweep's file.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub enum Upload {
    /// Columns of a data file.
    Columns(Columns),
    /// A program's files and folders.
    Files(Vec<String>),
}

/// The options of `table` and `series` that decide what is read.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Columns {
    /// CSV, Parquet or NPZ.
    pub file: String,
    /// What is to be learned.
    pub goal: Aim,
    /// What a model sees. A name may end in `*`.
    #[serde(default)]
    pub inputs: Vec<String>,
    /// What it predicts.
    #[serde(default)]
    pub target: Vec<String>,
    /// What tells one series from another.
    pub id: Option<String>,
    /// What orders a series. A table has none.
    pub time: Option<String>,
    /// Given where the file alone leaves it in doubt.
    pub decimal: Option<Decimal>,
    /// Likewise.
    pub dates: Option<DateOrder>,
}

/// What a model of the user's data learns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aim {
    /// The class of a row or of a series.
    Classification,
    /// Some numbers for each.
    Regression,
    /// The density of a table's rows.
    Density,
    /// Each observation of a series, from those before it.
    Forecast,
}

/// The mark before a number's decimals.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// `1.5`.
    Point,
    /// `1,5`.
    Comma,
}

/// How `01/02/2024` is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
}

impl Columns {
    /// The options that say only where and how the values are written. The data's digest stands for them.
    pub(crate) const SPELLING: [&str; 3] = ["file", "decimal", "dates"];
}

impl Upload {
    /// What a submission calls it.
    pub fn key(&self) -> String {
        format!("{:032x}", digest(&serde_json::to_vec(self).expect("it is plain data")))
    }
}

impl Settings {
    /// What it reads of a data file, if the task is `table` or `series`.
    pub fn columns(&self) -> Option<Columns> {
        matches!(self.task.name.as_str(), "table" | "series").then(|| self.task.options().ok())?
    }

    /// What it reads of the user's files.
    pub fn upload(&self) -> Option<Upload> {
        let files = self.task.options.get("files").filter(|_| self.is_program());
        let files = files.and_then(|files| Vec::deserialize(files).ok());
        files.map(Upload::Files).or_else(|| self.columns().map(Upload::Columns))
    }

    /// What a submission calls its data: an upload's key, or else the task's name.
    pub fn data_key(&self) -> String {
        self.upload().map_or_else(|| self.task.name.clone(), |upload| upload.key())
    }
}
