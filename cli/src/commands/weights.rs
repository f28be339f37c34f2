//! `odesweep weights`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use itertools::Itertools;
use odesweep_analysis::{Record, printable};
use odesweep_proto::blob::{self, parse_digest};
use odesweep_proto::v1::{ReadWeightsRequest, ReadWeightsResponse};
use odesweep_sweeps::{Labels, Status, Training, TrainingId};
use odesweep_tasks::Model;

use crate::exit::bad_input;
use crate::origin::{Origin, RevisionName};
use crate::results::load_rows;
use crate::terminal::{counted, note, output, short};

#[derive(clap::Args)]
pub(crate) struct Weights {
    #[command(flatten)]
    sweep: RevisionName,
    #[command(flatten)]
    origin: Origin,

    /// Only the trainings with this value in a column of `export`: an axis, `seed` or `training` (repeatable)
    #[arg(long = "where", value_name = "COLUMN=VALUE", value_parser = parse_condition)]
    conditions: Vec<(String, String)>,

    /// The folder to write into or, for one model, a file that ends in .safetensors
    #[arg(long, short, value_name = "PATH", default_value = "weights")]
    output: PathBuf,
}

impl Weights {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let revision = self.sweep.into();
        let (results, _) = self.origin.read(|reader| load_rows(&reader, &revision))?;
        let columns =
            [results.sweep().label_names(), ["seed", "training"].map(str::to_owned).into()]
                .concat();
        if let Some((column, _)) =
            self.conditions.iter().find(|(column, _)| !columns.contains(column))
        {
            return Err(bad_input(format!(
                "`--where` takes one of {}, not `{column}`",
                columns.join(", ")
            )));
        }
        let is_wanted = |row: &&Record| {
            row.status == Status::Succeeded
                && self
                    .conditions
                    .iter()
                    .all(|(column, value)| has(row, results.labels(row), column, value))
        };
        let rows = results.records().filter(is_wanted).unique_by(|row| row.training).collect_vec();
        let is_file = self.output.extension().is_some_and(|extension| extension == "safetensors");
        if rows.is_empty() || (is_file && rows.len() > 1) {
            let count = counted(rows.len() as u64, "finished training");
            return Err(bad_input(format!(
                "that matches {count}; `--where` chooses among {}",
                columns.join(", ")
            )));
        }

        let mut absent = 0;
        for row in &rows {
            let Some((bytes, extension)) = fetch(&self.origin, row.training)? else {
                absent += 1;
                continue;
            };
            let name = format!("{}.{extension}", short(&row.training.to_string()));
            let path = if is_file { self.output.clone() } else { self.output.join(name) };
            let written = path
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(&path, bytes));
            written.with_context(|| format!("cannot write {}", path.display()))?;
            let label = format!("{}, seed {}", results.labels(row).values().join(", "), row.seed);
            output(|output| Ok(writeln!(output, "{}\t{}", path.display(), printable(&label))?))?;
        }
        if absent > 0 {
            let message =
                format!("{} left no checkpoint, or `gc` has freed it", counted(absent, "training"));
            anyhow::ensure!(absent < rows.len() as u64, message);
            note(message);
        }
        Ok(())
    }
}

fn parse_condition(text: &str) -> Result<(String, String), &'static str> {
    let (column, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((column.trim().to_owned(), value.trim().to_owned()))
}

/// A bare name matches whatever its options, and a number however it is spelt.
fn has(row: &Record, labels: &Labels, column: &str, value: &str) -> bool {
    match (labels.get(column), column) {
        (Some(label), _) => {
            let is_same_number =
                value.parse::<f64>().is_ok_and(|number| label.parse() == Ok(number));
            label == value || label.split(' ').next() == Some(value) || is_same_number
        }
        (None, "seed") => value.parse() == Ok(row.seed),
        (None, "training") => row.training.to_string().starts_with(value),
        (None, _) => false,
    }
}

/// A model's file and its extension. A program's checkpoint stays the archive that it is.
fn fetch(origin: &Origin, id: TrainingId) -> anyhow::Result<Option<(Vec<u8>, &'static str)>> {
    let (training, checkpoint) = origin.ask(
        |offline| {
            let (training, path) = offline.weights(id)?;
            anyhow::Ok((training, path.map(fs::read).transpose()?))
        },
        async |client| {
            let found = client
                .sweeps()
                .read_weights(ReadWeightsRequest { training: id.to_string() })
                .await?;
            let ReadWeightsResponse { training_json, digest } = found.into_inner();
            let Some(digest) = digest else { return Ok((training_json, None)) };
            let digest = parse_digest(&digest)?;
            Ok((training_json, Some(blob::collect(digest, client.download(digest).await?).await?)))
        },
    )?;
    let Some(checkpoint) = checkpoint else { return Ok(None) };
    let training: Training = serde_json::from_str(&training)?;
    if training.settings.is_program() {
        return Ok(Some((checkpoint, "tar")));
    }
    Ok(Some((Model::of_checkpoint(training, &checkpoint)?.to_bytes()?, "safetensors")))
}
