//! The `odesweep` command: arguments, progress, and the wiring between the other crates.
//!
//! A crate with tasks or regularisers of its own calls [`main`] to be the whole command, with those added.

mod archive;
mod commands;
mod dashboard;
mod download;
mod exit;
mod fetch;
mod fleet;
mod hardware;
mod host;
mod machine;
mod origin;
mod progress;
mod reader;
mod results;
mod signals;
mod slots;
mod sweep_file;
mod terminal;
mod trainer;
mod units;
mod uploads;

use std::process::ExitCode;
use std::sync::OnceLock;

use clap::Parser;
pub use odesweep_tasks::Toolkit;

static TOOLKIT: OnceLock<Toolkit> = OnceLock::new();

/// Sweeps of neural ODE trainings, from a YAML file to a paper's table.
#[derive(Parser)]
#[command(name = "odesweep", version, args_override_self = true)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,

    /// The form of the log on standard error
    #[arg(long, global = true, env = "ODESWEEP_LOG_FORMAT", value_enum, default_value_t)]
    log_format: terminal::LogFormat,
}

/// Runs the command in this process's arguments. A worker's slots are this same program.
pub fn main(toolkit: Toolkit) -> ExitCode {
    TOOLKIT.get_or_init(|| toolkit);
    let Arguments { command, log_format } = Arguments::parse();
    terminal::start_logging(log_format);
    exit::conclude(command.execute())
}

fn toolkit() -> &'static Toolkit {
    TOOLKIT.get_or_init(Toolkit::builtin)
}
