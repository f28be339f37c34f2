//! Turns a command's error into a message and an exit code.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use odesweep_coordinator::StoreError;
use odesweep_proto::{AccessError, describe, is_transient};
use tonic::{Code, Status};

const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
/// What a shell reports for a command that Ctrl-C ended.
pub(crate) const INTERRUPTED: u8 = 130;

/// The ways of ending that are not plain failures.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Exit {
    /// Something that the user wrote or named is wrong.
    #[error("{0}")]
    BadInput(String),
    /// A sweep file is wrong. Editors expect such a message to start with the place.
    #[error("{place}: {message}")]
    BadSweep { place: String, message: String },
    #[error("interrupted; the work so far is saved, and the same command resumes")]
    Interrupted,
    /// Whoever read standard output, such as `head`, has seen enough.
    #[error("standard output was closed")]
    ClosedPipe,
}

/// No coordinator answered.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unreachable(String);

pub(crate) fn bad_input(message: impl Display) -> anyhow::Error {
    Exit::BadInput(message.to_string()).into()
}

/// The error of a call to a coordinator.
pub(crate) fn refusal(status: Status) -> anyhow::Error {
    match status.code() {
        Code::InvalidArgument | Code::FailedPrecondition | Code::NotFound => {
            bad_input(describe(&status))
        }
        _ if is_transient(&status) => Unreachable(describe(&status)).into(),
        _ => anyhow::Error::msg(describe(&status)),
    }
}

pub(crate) fn conclude(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    let (prefix, code) = match error.downcast_ref() {
        Some(Exit::ClosedPipe) => return ExitCode::SUCCESS,
        Some(Exit::Interrupted) => ("", INTERRUPTED),
        Some(Exit::BadSweep { .. }) => ("", BAD_INPUT),
        _ if is_bad_input(&error) => ("error: ", BAD_INPUT),
        _ => ("error: ", FAILED),
    };
    writeln!(io::stderr(), "{prefix}{error:#}").ok();
    ExitCode::from(code)
}

pub(crate) fn is_bad_input(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Exit::BadInput(_)))
        || matches!(
            error.downcast_ref(),
            Some(StoreError::Absent(_) | StoreError::UnknownSweep { .. })
        )
        || error.is::<AccessError>()
}
