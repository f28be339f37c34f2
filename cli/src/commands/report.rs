//! `odesweep report`.

use crate::reader::{Origin, RevisionName};

#[derive(clap::Args)]
pub(crate) struct Report {
    #[command(flatten)]
    sweep: RevisionName,
    #[command(flatten)]
    origin: Origin,
}

impl Report {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let results = self.origin.results(&self.sweep.into())?;
        results.report(self.origin.folder().as_ref())
    }
}
