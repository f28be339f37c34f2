//! `odesweep predict`.

use std::fs;
use std::path::PathBuf;

use odesweep_analysis::{inert, printable};
use odesweep_sweeps::{DateOrder, Decimal};
use odesweep_tasks::{Model, TaskError};
use serde::de::DeserializeOwned;

use crate::exit::bad_input;
use crate::terminal::output_to;

#[derive(clap::Args)]
pub(crate) struct Predict {
    /// A file that `odesweep weights` wrote, of the task `table` or `series`
    model: PathBuf,

    /// CSV, Parquet or NPZ with the columns that the model was given
    data: PathBuf,

    /// The mark before decimals, where the file leaves it in doubt: point or comma
    #[arg(long, value_name = "MARK", value_parser = parse_word::<Decimal>)]
    decimal: Option<Decimal>,

    /// How 01/02/2024 is meant: day_first or month_first
    #[arg(long, value_name = "ORDER", value_parser = parse_word::<DateOrder>)]
    dates: Option<DateOrder>,

    /// Write to this file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Predict {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let unusable =
            |cause: String| bad_input(format!("cannot use {}: {cause}", self.model.display()));
        let bytes = fs::read(&self.model).map_err(|error| unusable(error.to_string()))?;
        let model = Model::from_bytes(&bytes).map_err(|error| unusable(error.to_string()))?;
        let predictions =
            model.predict(&self.data, self.decimal, self.dates).map_err(|error| match error {
                TaskError::File(_) => bad_input(printable(&error.to_string())),
                TaskError::Model(cause) => unusable(cause),
                other => other.into(),
            })?;
        output_to(self.output, |writer| {
            let mut table = csv::Writer::from_writer(writer);
            for row in [&predictions.header].into_iter().chain(&predictions.rows) {
                table.write_record(row.iter().map(|cell| inert(cell).into_owned()))?;
            }
            Ok(table.flush()?)
        })
    }
}

fn parse_word<T: DeserializeOwned>(word: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(word.into())
}
