//! `odesweep logs`.

use std::io::{self, Write};

use odesweep_analysis::printable;
use odesweep_proto::v1::Attempt;

use crate::origin::{Origin, RevisionName};
use crate::terminal::{note, output, short};

#[derive(clap::Args)]
pub(crate) struct Logs {
    #[command(flatten)]
    sweep: RevisionName,
    /// The start of a training's identity [default: every attempt with a fault or some output]
    training: Option<String>,
    #[command(flatten)]
    origin: Origin,
}

impl Logs {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let attempts = self.origin.attempts(&self.sweep.into(), self.training.as_deref())?;
        match (&attempts[..], &self.training) {
            ([], None) => note("No attempt has had a fault or printed anything."),
            ([], Some(_)) => note("No training of the sweep starts so and has been attempted."),
            _ => {}
        }
        output(|output| Ok(attempts.iter().try_for_each(|attempt| describe(attempt, output))?))
    }
}

fn describe(attempt: &Attempt, output: &mut impl Write) -> io::Result<()> {
    let Attempt { lease, label, worker, started, ending, fault, log } = attempt;
    let lease = lease.clone().unwrap_or_default();
    let ending = fault.as_deref().or(ending.as_deref()).unwrap_or("under way");
    let (training, number) = (short(&lease.training), lease.attempt);
    let heading = format!("{started} {training} ({label}), attempt {number} on {worker}: {ending}");
    writeln!(output, "{}", printable(&heading))?;
    log.lines().try_for_each(|line| writeln!(output, "    {}", printable(line)))
}
