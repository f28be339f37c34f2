//! `odesweep cancel`.

use crate::origin::Origin;
use crate::progress::standing;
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
        let standing = standing(&self.origin.cancel(&self.name)?);
        note(format_args!(
            "Cancelled {} at {standing}. Submitting it again resumes it.",
            self.name
        ));
        Ok(())
    }
}
