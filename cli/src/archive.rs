//! A revision's results as one file, from which its report can be made anywhere: JSON lines, gzipped.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use odesweep_analysis::Results;
use odesweep_proto::v1::{Provenance, Revision, Source};
use odesweep_sweeps::{Labels, Metrics, Row, TrainingId};
use serde::{Deserialize, Serialize};

use crate::exit::bad_input;
use crate::reader::Reader;
use crate::results;

const FORMAT: u32 = 1;

/// The first line.
#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    /// The version that wrote the file.
    odesweep: String,
    numerics_version: u32,
    sweep: String,
    revision: Option<u32>,
    yaml: String,
    overrides: Vec<String>,
    /// The digest of each dataset and upload.
    data: BTreeMap<String, String>,
}

/// Each further line. All rows come before any epoch.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    /// For people: a report takes its settings from the sweep.
    Cell {
        labels: Labels,
        settings: serde_json::Value,
    },
    Row(Row),
    Epoch {
        training: TrainingId,
        number: u32,
        metrics: Metrics,
    },
}

pub(crate) fn write(
    reader: &Reader,
    revision: &Revision,
    writer: impl Write,
) -> anyhow::Result<()> {
    let (Provenance { revision, source, data, numerics_version }, pages) = reader.rows(revision)?;
    let (revision, source) = (revision.unwrap_or_default(), source.unwrap_or_default());
    let results = results::start(&source)?;
    let mut file = BufWriter::new(GzEncoder::new(writer, Compression::default()));
    let manifest = Manifest {
        format: FORMAT,
        odesweep: env!("CARGO_PKG_VERSION").to_owned(),
        numerics_version,
        sweep: revision.sweep.clone(),
        revision: revision.number,
        yaml: source.yaml,
        overrides: source.overrides,
        data: data.into_iter().collect(),
    };
    write_line(&mut file, &manifest)?;
    for cell in results.sweep().trainings().take(results.sweep().plan().cells as usize) {
        let settings = serde_json::to_value(cell.training.settings)?;
        write_line(&mut file, &Line::Cell { labels: cell.labels, settings })?;
    }
    for page in pages {
        page?.into_iter().try_for_each(|row| write_line(&mut file, &Line::Row(row)))?;
    }
    reader.for_each_curve(&revision, None, |curve| {
        let training = curve.training.parse()?;
        curve.epochs.into_iter().try_for_each(|epoch| {
            let metrics = epoch.metrics.into_iter().map(|it| (it.name, it.value)).collect();
            write_line(&mut file, &Line::Epoch { training, number: epoch.number, metrics })
        })
    })?;
    file.into_inner().map_err(|error| error.into_error())?.finish()?;
    Ok(())
}

fn write_line(file: &mut impl Write, line: &impl Serialize) -> anyhow::Result<()> {
    serde_json::to_writer(&mut *file, line)?;
    Ok(file.write_all(b"\n")?)
}

pub(crate) fn read(path: &Path) -> anyhow::Result<Results> {
    parse(path).map_err(|error| bad_input(format!("cannot read {}: {error:#}", path.display())))
}

fn parse(path: &Path) -> anyhow::Result<Results> {
    let mut lines = BufReader::new(GzDecoder::new(File::open(path)?)).lines();
    let first = lines.next().and_then(|line| line.ok()?.parse::<serde_json::Value>().ok());
    let first = first
        .filter(|it| it["odesweep"].is_string())
        .context("`odesweep archive` did not write it")?;
    if first["format"].as_u64() > Some(FORMAT.into()) {
        bail!("a newer odesweep wrote it: upgrade");
    }
    let Manifest { yaml, overrides, .. } = serde_json::from_value(first)?;
    let (mut results, mut wanted) = (results::start(&Source { yaml, overrides })?, None);
    for (line, count) in lines.zip(0..) {
        match serde_json::from_str(&line?)? {
            Line::Cell { .. } => {}
            Line::Row(row) => {
                ensure!(row.condition <= count, "a row names a condition that it lacks");
                results.add(&row)?;
            }
            Line::Epoch { training, number, metrics } => {
                let wanted = match &mut wanted {
                    Some(wanted) => wanted,
                    none => none.insert(HashSet::<_>::from_iter(results.wanted_curves()?)),
                };
                if wanted.contains(&training) {
                    let curve = results.curve_mut(training);
                    metrics.into_iter().for_each(|(name, value)| curve.add(number, name, value));
                }
            }
        }
    }
    Ok(results)
}
