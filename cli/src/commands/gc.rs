//! `odesweep gc`.

use indicatif::HumanBytes;
use odesweep_proto::v1::CollectGarbageRequest;

use crate::origin::Origin;
use crate::terminal::{counted, note};

#[derive(clap::Args)]
pub(crate) struct Gc {
    /// Also delete the weights of all finished work. A new evaluation then has to train again
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    origin: Origin,
}

impl Gc {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let request = CollectGarbageRequest { all: self.all };
        let freed = self.origin.ask(
            |offline| offline.collect_garbage(self.all),
            async |client| Ok(client.sweeps().collect_garbage(request).await?.into_inner()),
        )?;
        note(format_args!("Freed {} in {}", HumanBytes(freed.bytes), counted(freed.blobs, "file")));
        Ok(())
    }
}
