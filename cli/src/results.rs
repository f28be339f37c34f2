//! A revision's results: loading them, and showing them.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, bail, ensure};
use odesweep_analysis::{Results, printable};
use odesweep_coordinator::Folder;
use odesweep_proto::Client;
use odesweep_proto::v1::{Curve, Epoch, Revision, Source};
use odesweep_sweeps::{Row, Status, Sweep};

use crate::reader::Reader;
use crate::terminal::{self, counted};
use crate::toolkit;

/// How many pages may wait between the thread that reads them and the one that takes them in.
const PAGES_AHEAD: usize = 16;

/// The rows alone, and the number of their revision.
pub(crate) fn load_rows(
    reader: &Reader,
    revision: &Revision,
) -> anyhow::Result<(Results, Revision)> {
    let (provenance, pages) = reader.rows(revision)?;
    let (sender, received) = mpsc::sync_channel::<Vec<Row>>(PAGES_AHEAD);
    // Pages go back to be freed: the allocator would lock if this thread took what the other gave up.
    let (back, spent) = mpsc::channel();
    let source = provenance.source.unwrap_or_default();
    let results = thread::scope(|scope| {
        let taking = scope.spawn(|| {
            let mut results = start(&source)?;
            for page in received {
                page.iter().try_for_each(|row| results.add(row))?;
                back.send(page).ok();
            }
            anyhow::Ok(results)
        });
        for page in pages {
            spent.try_iter().for_each(drop);
            if sender.send(page?).is_err() {
                break;
            }
        }
        drop(sender);
        taking.join().expect("taking in rows does not panic")
    });
    Ok((results?, provenance.revision.unwrap_or_default()))
}

/// The rows, and the curves that the report needs.
pub(crate) fn load(reader: &Reader, revision: &Revision) -> anyhow::Result<Results> {
    let (mut results, revision) = load_rows(reader, revision)?;
    let wanted = results.wanted_curves()?;
    reader.for_each_curve(&revision, Some(&wanted), |Curve { training, epochs }| {
        extend(results.curve_mut(training.parse()?), epochs);
        Ok(())
    })?;
    Ok(results)
}

/// As [`load`], from within a runtime.
pub(crate) async fn fetch(client: Client, revision: Revision) -> anyhow::Result<Results> {
    tokio::task::spawn_blocking(move || load(&Reader::Remote(client), &revision)).await?
}

/// With no rows yet.
pub(crate) fn start(source: &Source) -> anyhow::Result<Results> {
    let sweep = Sweep::parse(&source.yaml, &source.overrides, &toolkit().registry());
    Ok(Results::new(sweep.context("this odesweep cannot read the sweep as it was submitted")?))
}

pub(crate) fn extend(curve: &mut odesweep_analysis::Curve, epochs: Vec<Epoch>) {
    for epoch in epochs {
        epoch
            .metrics
            .into_iter()
            .for_each(|metric| curve.add(epoch.number, metric.name, metric.value));
    }
}

/// Where a folder keeps a sweep's report.
pub(crate) fn report_folder(folder: &Folder, results: &Results) -> PathBuf {
    folder.path().join("reports").join(results.sweep().name())
}

/// Prints the tables, and writes the whole report if it has a destination.
pub(crate) fn report(results: &Results, destination: Option<&Path>) -> anyhow::Result<()> {
    let report =
        destination.map_or_else(|| results.report(), |folder| results.write_report(folder))?;
    terminal::output(|output| Ok(output.write_all(report.terminal().as_bytes())?))?;
    if let Some(destination) = destination {
        terminal::note(format_args!("The report is in {}", destination.display()));
    }
    Ok(())
}

/// Reports a sweep that has ended, and fails if any of it has no result.
pub(crate) fn conclude(results: &Results, folder: Option<&Folder>) -> anyhow::Result<()> {
    let reported = report(results, folder.map(|folder| report_folder(folder, results)).as_deref());
    let is_cancelled = results.records().any(|row| row.status == Status::Cancelled);
    ensure!(!is_cancelled, "the sweep was cancelled, or replaced by a newer revision");
    let mut failed = results.records().filter(|row| row.status == Status::Failed);
    if let Some(first) = failed.next() {
        bail!(
            "{} failed, and `odesweep retry {}` queues them again. The first reason: {}",
            counted(1 + failed.count() as u64, "evaluation"),
            results.sweep().name(),
            printable(first.reason.as_deref().unwrap_or_default()),
        );
    }
    reported
}
