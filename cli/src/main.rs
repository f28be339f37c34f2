//! The `odesweep` command: arguments, progress, and the wiring between the other crates.

mod commands;
mod download;
mod exit;
mod fetch;
mod fleet;
mod hardware;
mod host;
mod machine;
mod progress;
mod reader;
mod results;
mod signals;
mod slots;
mod sweep_file;
mod terminal;
mod trainer;
mod units;

use std::process::ExitCode;

use clap::Parser;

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

fn main() -> ExitCode {
    let Arguments { command, log_format } = Arguments::parse();
    terminal::start_logging(log_format);
    exit::conclude(command.execute())
}
