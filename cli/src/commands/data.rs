//! `odesweep data`.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use odesweep_tasks::{DATASETS, Dataset, Source};

use crate::exit::bad_input;
use crate::fetch::Fetcher;
use crate::machine::DataFolder;
use crate::terminal::{note, output};

#[derive(clap::Args)]
pub(crate) struct Data {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    folder: DataFolder,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each dataset, whether it is here, and where it comes from
    List,
    /// Download the files that datasets lack. Run again, it resumes
    Fetch {
        /// Which datasets
        #[arg(required = true, value_parser = dataset_parser())]
        datasets: Vec<&'static Dataset>,
        #[command(flatten)]
        fetcher: Fetcher,
    },
    /// Decode datasets, and compare their files with the published checksums
    Verify {
        /// Which datasets [default: those that are here]
        #[arg(value_parser = dataset_parser())]
        datasets: Vec<&'static Dataset>,
    },
}

fn dataset_parser() -> impl TypedValueParser<Value = &'static Dataset> {
    let named = |name: String| {
        *DATASETS.iter().find(|dataset| dataset.name == name).expect("clap checked the name")
    };
    PossibleValuesParser::new(DATASETS.iter().map(|dataset| dataset.name)).map(named)
}

impl Data {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let root = &self.folder.path();
        match self.action {
            Action::List => list(root),
            Action::Fetch { datasets, fetcher } => {
                let is_whole = |dataset: &'static Dataset| {
                    dataset.check(root, None).is_ok_and(|caveats| caveats.is_empty())
                };
                datasets
                    .iter()
                    .filter(|dataset| !is_whole(dataset))
                    .try_for_each(|dataset| fetcher.fetch(dataset, root))?;
                verify_all(&datasets, root)
            }
            Action::Verify { mut datasets } => {
                if datasets.is_empty() {
                    datasets.extend(DATASETS.iter().filter(|dataset| has_files(dataset, root)));
                }
                ensure!(
                    !datasets.is_empty(),
                    bad_input(format!("{} holds no dataset", root.display()))
                );
                verify_all(&datasets, root)
            }
        }
    }
}

/// Whether its folder holds anything but unfinished downloads.
fn has_files(dataset: &Dataset, root: &Path) -> bool {
    let mut entries = root.join(dataset.name).read_dir().into_iter().flatten().flatten();
    entries.any(|entry| entry.path().extension().is_none_or(|extension| extension != "part"))
}

fn list(root: &Path) -> anyhow::Result<()> {
    note(format_args!("The data folder is {}", root.display()));
    output(|output| {
        for &dataset in DATASETS {
            let state = match dataset.check(root, None) {
                Ok(caveats) if caveats.is_empty() => "whole",
                Ok(_) if has_files(dataset, root) => "subset",
                Ok(_) => "stand-in",
                Err(error) if !error.is_missing => "damaged",
                Err(_) if has_files(dataset, root) => "partial",
                Err(_) => "absent",
            };
            let (Source::Address(source) | Source::Instructions(source)) = dataset.source;
            let tasks = dataset.tasks().collect::<Vec<_>>().join(", ");
            writeln!(output, "{:16} {state:9} {tasks:20} {source}", dataset.name)?;
        }
        Ok(())
    })
}

fn verify_all(datasets: &[&'static Dataset], root: &Path) -> anyhow::Result<()> {
    let mut faults = Vec::new();
    for dataset in datasets {
        match verify(dataset, root) {
            Ok(finding) => output(|output| Ok(writeln!(output, "{}: {finding}", dataset.name)?))?,
            Err(fault) => faults.push(format!("{fault:#}")),
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(bad_input(faults.join("\n"))) }
}

/// What was found, unless it is damage.
fn verify(dataset: &'static Dataset, root: &Path) -> anyhow::Result<String> {
    let caveats = match dataset.check(root, None) {
        Ok(caveats) => caveats.into_iter().map(|(caveat, value)| caveat.describe(value)).collect(),
        Err(error) if error.is_missing && dataset.check(root, Some(1)).is_ok() => {
            vec![format!(
                "The data is a subset, which serves only a train_limit: {} is missing.",
                error.path.display()
            )]
        }
        Err(error) => return Err(error.into()),
    };
    let mut matched = 0;
    for (file, path) in dataset.present(root) {
        let Some(checksum) = file.checksum else { continue };
        let matches =
            checksum.matches(&path).with_context(|| format!("cannot read {}", path.display()))?;
        // A file that is known to hold fewer records cannot have the whole one's checksum.
        let is_excused = !caveats.is_empty() && dataset.members.is_empty();
        ensure!(
            matches || is_excused,
            "{}: the file does not have its published checksum",
            path.display()
        );
        matched += usize::from(matches);
    }
    let finding = format!("it decodes. Files that match a published checksum: {matched}.");
    Ok([vec![finding], caveats].concat().join(" "))
}
