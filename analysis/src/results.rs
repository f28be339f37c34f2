//! A sweep's rows, each in its place.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;
use odesweep_sweeps::{Labels, Row, Sweep};

use crate::{AnalysisError, ExportFormat, Table, export, fill};

/// The results of one sweep, finished or not.
#[derive(Debug)]
pub struct Results<'a> {
    pub(crate) sweep: &'a Sweep,
    /// How many conditions the sweep has.
    pub(crate) conditions: usize,
    /// Each row with its condition, if its labels name one. Sorted by condition and then by seed, so
    /// that no output depends on the order in which work finished.
    pub(crate) rows: Vec<(Option<usize>, Row)>,
}

impl<'a> Results<'a> {
    /// Places each row by its labels. An evaluation that has no row counts as pending.
    pub fn new(sweep: &'a Sweep, rows: Vec<Row>) -> Self {
        let names = sweep.label_names();
        let key = |labels: &Labels| {
            names.iter().map(|name| labels.get(name).map_or("", String::as_str)).join("\n")
        };
        let conditions: HashMap<_, _> =
            sweep.conditions().map(|labels| key(&labels)).zip(0..).collect();
        let mut rows = rows
            .into_iter()
            .map(|row| (conditions.get(&key(&row.labels)).copied(), row))
            .collect_vec();
        rows.sort_by_cached_key(|(condition, row)| (*condition, row.seed));
        Self { sweep, conditions: conditions.len(), rows }
    }

    /// The rows that belong to a condition.
    pub(crate) fn placed(&self) -> impl Iterator<Item = (usize, &Row)> {
        self.rows.iter().filter_map(|(condition, row)| Some(((*condition)?, row)))
    }

    /// Writes one record for each row.
    pub fn export(&self, format: ExportFormat, writer: impl Write) -> Result<(), AnalysisError> {
        export::write(self, format, &mut io::BufWriter::new(writer))
    }

    /// The tables under the sweep's `report`, or else one whose rows follow its axes.
    pub fn tables(&self) -> Result<Vec<Table>, AnalysisError> {
        self.sweep.layouts().into_iter().map(|layout| fill::table(self, layout)).collect()
    }

    /// Writes `report.md`, a `table-N.csv` for each table and `results.parquet` into a folder, which
    /// it makes if need be. Gives back the tables.
    pub fn write_report(&self, folder: &Path) -> Result<Vec<Table>, AnalysisError> {
        let failed = |path: &Path, source| AnalysisError::Report { path: path.to_owned(), source };
        let write = |path: &Path, bytes: &[u8]| {
            fs::write(path, bytes).map_err(|source| failed(path, source))
        };
        let csv_path = |index: usize| folder.join(format!("table-{}.csv", index + 1));

        let tables = self.tables()?;

        fs::create_dir_all(folder).map_err(|source| failed(folder, source))?;
        write(&folder.join("results.parquet"), &export::parquet(self)?)?;
        write(&folder.join("report.md"), tables.iter().map(Table::markdown).join("\n").as_bytes())?;
        for (index, table) in tables.iter().enumerate() {
            write(&csv_path(index), table.csv().as_bytes())?;
        }
        // An earlier revision's further tables would pass for this one's.
        for stale in (tables.len()..).map(csv_path).take_while(|path| path.exists()) {
            fs::remove_file(&stale).map_err(|source| failed(&stale, source))?;
        }
        Ok(tables)
    }
}
