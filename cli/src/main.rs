//! The `odesweep` command: arguments, progress, and the wiring between the other crates.

mod commands;
mod exit;
mod machine;
mod progress;
mod reader;
mod results;
mod signals;
mod sweep_file;
mod terminal;
mod trainer;

use std::process::ExitCode;

use clap::Parser;

/// Sweeps of neural ODE trainings, from a YAML file to a paper's table.
#[derive(Parser)]
#[command(name = "odesweep", version)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let Arguments { command } = Arguments::parse();
    terminal::start_logging();
    exit::conclude(command.execute())
}
