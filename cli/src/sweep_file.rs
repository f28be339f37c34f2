//! Reading the sweep file that a command names.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use odesweep_analysis::printable;
use odesweep_proto::v1::Source;
use odesweep_sweeps::{Location, MAX_FILE_BYTES, Sweep};

use crate::exit::{Exit, bad_input};
use crate::toolkit;

#[derive(clap::Args)]
pub(crate) struct SweepFile {
    /// The sweep, in YAML
    file: PathBuf,

    /// Change the sweep without editing its file, as in `--set train.epochs=5` (repeatable)
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,

    /// Take each distinct path through the code for a few steps, as the sweep NAME.smoke
    #[arg(long)]
    smoke: bool,
}

impl SweepFile {
    /// The file as it is sent to a coordinator, and what it means.
    pub(crate) fn load(&self) -> anyhow::Result<(Source, Sweep)> {
        let mut overrides = self.overrides.clone();
        overrides.extend(self.smoke.then(|| "smoke=true".to_owned()));
        let path = self.file.display();
        let yaml =
            self.read().map_err(|error| bad_input(format!("cannot read {path}: {error}")))?;
        let sweep = Sweep::parse(&yaml, &overrides, &toolkit().registry()).map_err(|error| {
            let place = match &error.location {
                Location::File { line, column } => format!("{path}:{line}:{column}"),
                Location::Override(text) => format!("--set {text}"),
            };
            Exit::BadSweep { place, message: printable(&error.to_string()).into_owned() }
        })?;
        Ok((Source { yaml, overrides }, sweep))
    }

    /// What the sweep's own paths are relative to.
    pub(crate) fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }

    /// Stops at the limit, in case the path names a dataset or a device.
    fn read(&self) -> io::Result<String> {
        let mut bytes = Vec::new();
        File::open(&self.file)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(io::Error::other(format!("a sweep may not be larger than {limit} MiB")));
        }
        String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text"))
    }
}
