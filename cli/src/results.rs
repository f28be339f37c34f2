//! A revision's results, and showing them.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use futures::TryStreamExt;
use odesweep_analysis::{Results, Table, printable};
use odesweep_coordinator::Folder;
use odesweep_proto::Client;
use odesweep_proto::v1::{ReadRowsRequest, Revision, Source};
use odesweep_sweeps::{Row, Status, Sweep};

use crate::exit::refusal;
use crate::terminal::{self, counted};
use crate::toolkit;

/// A sweep, and a row for each of its evaluations.
pub(crate) struct SweepResults {
    pub(crate) sweep: Sweep,
    pub(crate) rows: Vec<Row>,
}

impl SweepResults {
    pub(crate) fn new(source: &Source, rows: Vec<Row>) -> anyhow::Result<Self> {
        let sweep = Sweep::parse(&source.yaml, &source.overrides, &toolkit().registry())
            .context("this odesweep cannot read the sweep as it was submitted")?;
        Ok(Self { sweep, rows })
    }

    pub(crate) async fn fetch(client: &Client, revision: &Revision) -> anyhow::Result<Self> {
        let request = ReadRowsRequest { revision: Some(revision.clone()) };
        let mut pages = client.sweeps().read_rows(request).await.map_err(refusal)?.into_inner();
        let (mut source, mut rows) = (None, Vec::new());
        while let Some(page) = pages.try_next().await.map_err(refusal)? {
            source = source.or(page.source);
            for json in &page.rows_json {
                rows.push(serde_json::from_str(json)?);
            }
        }
        Self::new(&source.context("the coordinator sent no sweep")?, rows)
    }

    /// Takes the rows for analysis.
    pub(crate) fn analyse<T>(self, analyse: impl FnOnce(Results<'_>) -> T) -> T {
        analyse(Results::new(&self.sweep, self.rows))
    }

    /// Prints the tables, and writes the report into `reports/NAME/` if there is a folder.
    pub(crate) fn report(self, folder: Option<&Folder>) -> anyhow::Result<()> {
        let destination =
            folder.map(|folder| folder.path().join("reports").join(self.sweep.name()));
        let tables = self.analyse(|results| match &destination {
            Some(destination) => results.write_report(destination),
            None => results.tables(),
        })?;
        print(&tables, destination.as_deref())
    }

    /// Reports a sweep that has ended, and fails if any of it has no result.
    pub(crate) fn conclude(self, folder: Option<&Folder>) -> anyhow::Result<()> {
        let mut failed = self.rows.iter().filter(|row| row.status == Status::Failed);
        let failure = failed.next().map(|first| (first.reason.clone(), 1 + failed.count()));
        let is_cancelled = self.rows.iter().any(|row| row.status == Status::Cancelled);
        let name = self.sweep.name().to_owned();
        let reported = self.report(folder);
        ensure!(!is_cancelled, "the sweep was cancelled, or replaced by a newer revision");
        if let Some((reason, count)) = failure {
            bail!(
                "{} failed, and `odesweep retry {name}` queues them again. The first reason: {}",
                counted(count as u64, "evaluation"),
                printable(&reason.unwrap_or_default()),
            );
        }
        reported
    }
}

fn print(tables: &[Table], destination: Option<&Path>) -> anyhow::Result<()> {
    let tables: Vec<_> = tables.iter().map(Table::terminal).collect();
    terminal::output(|output| Ok(output.write_all(tables.join("\n").as_bytes())?))?;
    if let Some(destination) = destination {
        terminal::note(format_args!("The report is in {}", destination.display()));
    }
    Ok(())
}
