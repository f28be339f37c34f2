//! The folder that a slot's programs work in, one after another.

use std::path::{Path, PathBuf};
use std::{fs, io};

use odesweep_sweeps::Training;
use tokio::process::Command;

use super::archive::Archive;
use super::journal::Journal;

const CHECKPOINT: &str = "checkpoint";
/// In a checkpoint, beside the program's own folder: its metrics so far.
const REPORTED: &str = "metrics.json";

pub(super) struct Folder {
    root: PathBuf,
    work: PathBuf,
    config: PathBuf,
    metrics: PathBuf,
    checkpoint: PathBuf,
}

impl Folder {
    pub(super) fn new(root: &Path) -> Self {
        let [work, config, metrics, checkpoint] =
            ["work", "config.json", "metrics.jsonl", CHECKPOINT].map(|name| root.join(name));
        Self { root: root.into(), work, config, metrics, checkpoint }
    }

    /// Clears away the last program, and lays out the next one's files, settings and checkpoint.
    pub(super) fn prepare(
        &self,
        Training { seed, settings }: &Training,
        files: Option<&Path>,
        resume: Option<&[u8]>,
    ) -> io::Result<Journal> {
        for folder in [&self.work, &self.checkpoint] {
            if !is_empty(folder) {
                unless_absent(fs::remove_dir_all(folder))?;
                fs::create_dir(folder)?;
            }
        }
        // ext4 flushes a file that is overwritten, and not one that is new.
        [&self.config, &self.metrics]
            .into_iter()
            .try_for_each(|file| unless_absent(fs::remove_file(file)))?;
        let mut config = settings.config.clone();
        config.insert("seed".to_owned(), (*seed).into());
        config.extend(settings.is_smoke.then(|| ("smoke".to_owned(), true.into())));
        fs::write(&self.config, serde_json::to_vec(&config)?)?;
        if let Some(files) = files {
            tar::Archive::new(io::BufReader::new(fs::File::open(files)?)).unpack(&self.work)?;
        }
        let Some(resume) = resume else {
            return Ok(Journal::new(&self.metrics, Default::default()));
        };
        tar::Archive::new(resume).unpack(&self.root)?;
        Ok(Journal::new(
            &self.metrics,
            serde_json::from_slice(&fs::read(self.root.join(REPORTED))?)?,
        ))
    }

    pub(super) fn equip<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command
            .current_dir(&self.work)
            .env("PWD", &self.work)
            .env("ODESWEEP_CONFIG", &self.config)
            .env("ODESWEEP_METRICS", &self.metrics)
            .env("ODESWEEP_CHECKPOINT_DIR", &self.checkpoint)
    }

    /// The program's checkpoint, unless it keeps none.
    pub(super) fn pack(&self, journal: &Journal) -> io::Result<Option<Vec<u8>>> {
        if is_empty(&self.checkpoint) || !self.checkpoint.exists() {
            return Ok(None);
        }
        let mut archive = Archive::new();
        archive.add(&self.checkpoint, Path::new(CHECKPOINT))?;
        archive.add_bytes(Path::new(REPORTED), &serde_json::to_vec(journal.reported())?)?;
        archive.into_bytes().map(Some)
    }
}

fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none())
}

fn unless_absent(removal: io::Result<()>) -> io::Result<()> {
    removal
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
