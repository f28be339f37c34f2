//! Getting the files that a dataset lacks.

use std::fs;
use std::path::Path;

use anyhow::{Context, bail};
use odesweep_sweeps::Sweep;
use odesweep_tasks::{Dataset, Source};

use crate::download::download;
use crate::exit::bad_input;
use crate::terminal::note;

#[derive(clap::Args)]
pub(crate) struct Fetcher {
    /// Download from URL/DATASET/FILE, not from each dataset's own address
    #[arg(long, env = "ODESWEEP_MIRROR", value_name = "URL")]
    mirror: Option<String>,

    /// Download nothing: missing data is an error
    #[arg(long, env = "ODESWEEP_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    offline: bool,
}

impl Fetcher {
    /// Gets what a sweep cannot run without. Damage is left for the submission to report.
    pub(crate) fn fetch_for(&self, sweep: &Sweep, root: &Path) -> anyhow::Result<()> {
        for task in &sweep.plan().tasks {
            let incomplete =
                Dataset::of_task(task).filter(|dataset| !dataset.absent(root).is_empty());
            let Some(dataset) = incomplete else { continue };
            match dataset.check(root, sweep.samples_needed(task)) {
                Err(error) if error.is_missing => self.fetch(dataset, root)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Gets each of a dataset's files that is absent.
    pub(crate) fn fetch(&self, dataset: &'static Dataset, root: &Path) -> anyhow::Result<()> {
        let folder = root.join(dataset.name);
        let base = match (&self.mirror, dataset.source) {
            (Some(mirror), _) if !self.offline => {
                format!("{}/{}/", mirror.trim_end_matches('/'), dataset.name)
            }
            (None, Source::Address(address)) if !self.offline => address.to_owned(),
            _ => return dataset.check(root, None).map(drop).map_err(bad_input),
        };
        let absent = dataset.absent(root);
        for file in &absent {
            let (address, destination) = (format!("{base}{}", file.name), folder.join(file.name));
            fs::create_dir_all(&folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
            note(format_args!("Fetching {address}"));
            download(&address, &destination, file.checksum)
                .with_context(|| format!("cannot fetch {address} as {}", destination.display()))?;
        }
        // Without a checksum, only decoding shows that a server sent an error page, which would block the next try.
        if let Err(error) = dataset.check(root, None)
            && absent
                .iter()
                .any(|file| file.checksum.is_none() && folder.join(file.name) == error.path)
        {
            fs::remove_file(&error.path)?;
            bail!("what arrived as {} was discarded: {}", error.path.display(), error.problem);
        }
        Ok(())
    }
}
