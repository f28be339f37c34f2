//! `odesweep export`.

use std::io::Write;
use std::path::PathBuf;

use clap::ValueEnum;
use odesweep_analysis::ExportFormat;
use odesweep_proto::v1::{Curve, Revision};
use odesweep_sweeps::SeriesPoint;

use crate::origin::{Origin, RevisionName};
use crate::results::load_rows;
use crate::terminal::output_to;

#[derive(clap::Args)]
pub(crate) struct Export {
    #[command(flatten)]
    sweep: RevisionName,
    #[command(flatten)]
    origin: Origin,

    /// The file format
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Write the trainings' curves instead, as CSV with a row for each epoch and metric
    #[arg(long, conflicts_with = "format")]
    curves: bool,

    /// Write the series that they recorded instead, as CSV with a row for each value
    #[arg(long, conflicts_with_all = ["format", "curves"])]
    series: bool,

    /// Write to this file [default: standard output; for Parquet, NAME.parquet]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Csv,
    Parquet,
    Json,
}

impl From<Format> for ExportFormat {
    fn from(format: Format) -> Self {
        match format {
            Format::Csv => Self::Csv,
            Format::Parquet => Self::Parquet,
            Format::Json => Self::Json,
        }
    }
}

impl Export {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let revision = Revision::from(self.sweep);
        if self.curves || self.series {
            return output_to(self.output, |writer| {
                write_curves(&self.origin, &revision, self.series, writer)
            });
        }
        let (results, _) = self.origin.read(|reader| load_rows(&reader, &revision))?;
        let parquet_file = || format!("{}.parquet", revision.sweep).into();
        let path = self.output.or((self.format == Format::Parquet).then(parquet_file));
        output_to(path, |writer| Ok(results.export(self.format.into(), writer)?))
    }
}

/// Writes the epochs' metrics: those that are points of a series, or else the others.
fn write_curves(
    origin: &Origin,
    revision: &Revision,
    series: bool,
    writer: impl Write,
) -> anyhow::Result<()> {
    let mut table = csv::Writer::from_writer(writer);
    let name: &[_] = if series { &["series", "index"] } else { &["metric"] };
    table.write_record([&["training", "epoch"], name, &["value"]].concat())?;
    let mut write = |curve: Curve| {
        for epoch in &curve.epochs {
            for metric in &epoch.metrics {
                let (training, value) = (&curve.training, metric.value);
                match SeriesPoint::parse(&metric.name) {
                    Some(point) if series => table.serialize((
                        training,
                        epoch.number,
                        point.series,
                        point.index,
                        value,
                    ))?,
                    None if !series => {
                        table.serialize((training, epoch.number, &metric.name, value))?
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    };
    origin.read(|reader| reader.for_each_curve(revision, None, &mut write))?;
    Ok(table.flush()?)
}
