//! `odesweep new`.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::Context;
use clap::builder::PossibleValuesParser;
use odesweep_sweeps::{BUNDLED, Bundled};

use crate::exit::bad_input;
use crate::terminal::{note, output};

#[derive(clap::Args)]
pub(crate) struct New {
    /// The sweep to write as TEMPLATE.yaml [default: list them]
    #[arg(
        value_parser = PossibleValuesParser::new(BUNDLED.iter().map(|bundled| bundled.name)),
        hide_possible_values = true,
    )]
    template: Option<String>,
}

impl New {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        BUNDLED
            .iter()
            .find(|bundled| self.template.as_deref() == Some(bundled.name))
            .map_or_else(list, write)
    }
}

fn list() -> anyhow::Result<()> {
    let width = BUNDLED.iter().map(|bundled| bundled.name.len()).max().unwrap_or(0);
    output(|output| {
        Ok(BUNDLED
            .iter()
            .try_for_each(|it| writeln!(output, "{:width$}  {}", it.name, it.summary()))?)
    })
}

/// Writes nothing if any of its files is there already.
fn write(bundled: &Bundled) -> anyhow::Result<()> {
    let sweep = format!("{}.yaml", bundled.name);
    let files = [&[(sweep.as_str(), bundled.yaml)], bundled.files].concat();
    if let Some((name, _)) = files.iter().find(|(name, _)| Path::new(name).exists()) {
        return Err(bad_input(format!("{name} is there already")));
    }
    for (name, text) in files {
        let written = File::create_new(name).and_then(|mut file| file.write_all(text.as_bytes()));
        written.with_context(|| format!("cannot write {name}"))?;
        note(format_args!("Wrote {name}"));
    }
    Ok(())
}
