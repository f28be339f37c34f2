//! `odesweep report`.

use std::path::PathBuf;

use clap::ValueEnum;
use odesweep_proto::v1::Revision;

use crate::origin::Origin;
use crate::terminal::output_to;
use crate::{archive, results};

#[derive(clap::Args)]
pub(crate) struct Report {
    /// The sweep's name
    #[arg(required_unless_present = "archive")]
    name: Option<String>,

    /// An earlier revision of the sweep, counted from 1 [default: the newest]
    #[arg(long, value_name = "N")]
    revision: Option<u32>,

    #[command(flatten)]
    origin: Origin,

    /// Read a file that `odesweep archive` wrote
    #[arg(long, value_name = "FILE", conflicts_with_all = ["name", "revision", "dir", "access"])]
    archive: Option<PathBuf>,

    /// Write only this one document
    #[arg(long, value_enum)]
    format: Option<Format>,

    /// The document's file, or without --format the folder for every format and plot [default: DIR/reports/NAME]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Terminal,
    Markdown,
    Latex,
    Html,
}

impl Report {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let revision = Revision { sweep: self.name.unwrap_or_default(), number: self.revision };
        let (results, folder) = match &self.archive {
            Some(path) => (archive::read(path)?, None),
            None => (
                self.origin.read(|reader| results::load(&reader, &revision))?,
                self.origin.folder(),
            ),
        };
        let Some(format) = self.format else {
            let usual = folder.map(|folder| results::report_folder(&folder, &results));
            return results::report(&results, self.output.or(usual).as_deref());
        };
        let report = results.report()?;
        let text = match format {
            Format::Terminal => report.terminal(),
            Format::Markdown => report.markdown(),
            Format::Latex => report.latex(),
            Format::Html => report.html(),
        };
        output_to(self.output, |writer| Ok(writer.write_all(text.as_bytes())?))
    }
}
