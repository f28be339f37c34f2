//! `odesweep status`.

use std::io::{self, Write};

use odesweep_analysis::printable;
use odesweep_proto::v1::Progress;

use crate::exit::bad_input;
use crate::progress::standing;
use crate::reader::Origin;
use crate::terminal::{note, output};

#[derive(clap::Args)]
pub(crate) struct Status {
    /// Show only this sweep
    name: Option<String>,

    #[command(flatten)]
    origin: Origin,
}

impl Status {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let mut sweeps = self.origin.sweeps()?;
        if let Some(name) = &self.name {
            sweeps
                .retain(|sweep| sweep.revision.as_ref().is_some_and(|found| found.sweep == *name));
            if sweeps.is_empty() {
                return Err(bad_input(format!("there is no sweep {name}")));
            }
        }
        if sweeps.is_empty() {
            note("No sweep has been submitted.");
        }
        output(|output| Ok(sweeps.iter().try_for_each(|sweep| describe(sweep, output))?))
    }
}

fn describe(sweep: &Progress, output: &mut impl Write) -> io::Result<()> {
    let state = match (sweep.is_finished(), sweep.running.len()) {
        (true, _) => "finished".to_owned(),
        (false, 0) => "waiting for a worker".to_owned(),
        (false, count) => format!("{count} running"),
    };
    let revision = sweep.revision.clone().unwrap_or_default();
    writeln!(output, "{revision}: {}; {state}", standing(sweep))?;
    sweep.running.iter().try_for_each(|running| {
        let (label, worker) = (printable(&running.label), printable(&running.worker));
        writeln!(output, "  {:3.0}%  {label}  on {worker}", 100.0 * running.fraction)
    })
}
