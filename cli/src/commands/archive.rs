//! `odesweep archive`.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use odesweep_proto::v1::Revision;

use crate::archive;
use crate::origin::{Origin, RevisionName};
use crate::terminal::note;

#[derive(clap::Args)]
pub(crate) struct Archive {
    #[command(flatten)]
    sweep: RevisionName,
    #[command(flatten)]
    origin: Origin,

    /// Write to this file [default: NAME.jsonl.gz]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Archive {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let revision = Revision::from(self.sweep);
        let path = self.output.unwrap_or_else(|| format!("{}.jsonl.gz", revision.sweep).into());
        let unwritable = || format!("cannot write {}", path.display());
        // An earlier archive stays until this one is whole.
        let file = self.origin.read(|reader| {
            let folder = path.parent().unwrap_or(Path::new(""));
            let mut file = tempfile::Builder::new()
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(folder)
                .with_context(unwritable)?;
            archive::write(&reader, &revision, &mut file).map(|()| file)
        })?;
        file.persist(&path).with_context(unwritable)?;
        note(format_args!("Wrote {}", path.display()));
        Ok(())
    }
}
