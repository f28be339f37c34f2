//! `odesweep cancel`.

use odesweep_proto::v1::CancelRequest;

use crate::progress::standing;
use crate::reader::Origin;
use crate::terminal::note;

#[derive(clap::Args)]
pub(crate) struct Cancel {
    /// The sweep's name
    name: String,
    #[command(flatten)]
    origin: Origin,
}

impl Cancel {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let progress = self.origin.ask(
            |archive| archive.cancel(&self.name),
            async |client| {
                let cancelled =
                    client.sweeps().cancel(CancelRequest { sweep: self.name.clone() }).await?;
                Ok(cancelled.into_inner().progress.unwrap_or_default())
            },
        )?;
        let standing = standing(&progress);
        note(format_args!(
            "Cancelled {} at {standing}. Submitting it again resumes it.",
            self.name
        ));
        Ok(())
    }
}
