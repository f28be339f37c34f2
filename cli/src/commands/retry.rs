//! `odesweep retry`.

use crate::origin::Origin;
use crate::terminal::{counted, note};

#[derive(clap::Args)]
pub(crate) struct Retry {
    /// The sweep's name
    name: String,
    #[command(flatten)]
    origin: Origin,
}

impl Retry {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let trials = self.origin.retry(&self.name)?;
        note(format_args!("{}: {} queued again", self.name, counted(trials, "failed trial")));
        Ok(())
    }
}
