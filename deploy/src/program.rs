//! Running the cluster's own programs.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};
use std::thread;

/// Why something was not deployed.
#[derive(Debug, thiserror::Error)]
pub enum DeployError {
    /// The program is not installed, or did not start.
    #[error("cannot run `{program}`: {cause}")]
    Start {
        /// Its name.
        program: String,
        /// What the operating system said.
        cause: io::Error,
    },
    /// The program ran and failed.
    #[error("`{program}` failed: {message}")]
    Refused {
        /// Its name.
        program: String,
        /// What it printed on standard error.
        message: String,
    },
    /// A word of a command has a NUL in it.
    #[error("cannot write a job's script: {0}")]
    Quoting(#[from] shlex::QuoteError),
}

/// Runs a program to its end, however it ends. `input` may be secret, so it goes through a pipe.
pub(crate) fn feed(command: &mut Command, input: &str) -> Result<Output, DeployError> {
    let output =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let output = output.and_then(|mut child| {
        let stdin = child.stdin.take();
        thread::scope(|scope| {
            // A program that stops reading says why itself.
            scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
            child.wait_with_output()
        })
    });
    output.map_err(|cause| DeployError::Start { program: name(command), cause })
}

/// Runs a program that must succeed, and gives what it printed.
pub(crate) fn run(command: &mut Command, input: &str) -> Result<String, DeployError> {
    let output = feed(command, input)?;
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(refusal(command, &output)) }
}

pub(crate) fn refusal(command: &Command, output: &Output) -> DeployError {
    DeployError::Refused { program: name(command), message: text(&output.stderr) }
}

pub(crate) fn text(printed: &[u8]) -> String {
    String::from_utf8_lossy(printed).trim().to_owned()
}

fn name(command: &Command) -> String {
    command.get_program().to_string_lossy().into_owned()
}
