//! `odesweep completions`.

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::Arguments;
use crate::terminal::output;

#[derive(clap::Args)]
pub(crate) struct Completions {
    /// The shell that will read them
    shell: Shell,
}

impl Completions {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "odesweep", &mut script);
        output(|output| Ok(output.write_all(&script)?))
    }
}
