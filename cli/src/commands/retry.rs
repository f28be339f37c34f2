//! `odesweep retry`.

use odesweep_proto::v1::RetryRequest;

use crate::reader::Origin;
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
        let trials = self.origin.ask(
            |archive| archive.retry(&self.name),
            async |client| {
                let retried =
                    client.sweeps().retry(RetryRequest { sweep: self.name.clone() }).await?;
                Ok(retried.into_inner().trainings)
            },
        )?;
        note(format_args!("{}: {} queued again", self.name, counted(trials, "failed trial")));
        Ok(())
    }
}
