//! The commands, one to a file.

mod archive;
mod cancel;
mod completions;
mod coordinator;
mod dashboard;
mod data;
mod doctor;
mod export;
mod gc;
mod launch;
mod logs;
mod new;
mod plan;
mod predict;
mod report;
mod retry;
mod run;
mod schema;
mod slot;
mod status;
mod submit;
mod weights;
mod worker;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the bundled sweeps, or write one here to start from
    New(new::New),
    /// Run a sweep on this machine and print its table. Run again, it resumes
    Run(run::Run),
    /// Check a sweep and count its work, without data or a coordinator
    Plan(plan::Plan),
    /// Serve a folder's sweeps to workers, and write its access file
    Coordinator(coordinator::Serve),
    /// Take work from a coordinator
    Worker(worker::Work),
    /// Queue a sweep on a coordinator
    Submit(submit::Submit),
    /// Show how far each sweep has come
    Status(status::Status),
    /// Show the attempts at a sweep's trainings, and what they printed
    Logs(logs::Logs),
    /// Stop a sweep, saving its running trainings
    Cancel(cancel::Cancel),
    /// Queue a sweep's failed trials again
    Retry(retry::Retry),
    /// Print a sweep's tables, and write them with its plots in every format
    Report(report::Report),
    /// Write a sweep's results, one row for each evaluation
    Export(export::Export),
    /// Write a sweep's settings, rows and curves as one file, which `report` can read anywhere
    Archive(archive::Archive),
    /// Serve the dashboard here, for a folder or a coordinator elsewhere, and print its link
    Dashboard(dashboard::Show),
    /// Write trained models as safetensors files
    Weights(weights::Weights),
    /// Apply such a model to new data, and write CSV
    Predict(predict::Predict),
    /// List, fetch or verify the tasks' datasets
    Data(data::Data),
    /// Delete the checkpoints and datasets that no sweep uses
    Gc(gc::Gc),
    /// Start workers or a coordinator on Slurm or Kubernetes
    #[command(subcommand)]
    Launch(launch::Launch),
    /// Check that this machine can be a worker
    Doctor(doctor::Doctor),
    /// Print the JSON Schema of a sweep file, for editors
    Schema,
    /// Print a shell's completions
    Completions(completions::Completions),
    /// Be one of a worker's child processes
    #[command(hide = true)]
    Slot(slot::Slot),
}

impl Command {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        match self {
            Self::New(command) => command.execute(),
            Self::Run(command) => command.execute(),
            Self::Plan(command) => command.execute(),
            Self::Coordinator(command) => command.execute(),
            Self::Worker(command) => command.execute(),
            Self::Submit(command) => command.execute(),
            Self::Status(command) => command.execute(),
            Self::Logs(command) => command.execute(),
            Self::Cancel(command) => command.execute(),
            Self::Retry(command) => command.execute(),
            Self::Report(command) => command.execute(),
            Self::Export(command) => command.execute(),
            Self::Archive(command) => command.execute(),
            Self::Dashboard(command) => command.execute(),
            Self::Weights(command) => command.execute(),
            Self::Predict(command) => command.execute(),
            Self::Data(command) => command.execute(),
            Self::Gc(command) => command.execute(),
            Self::Launch(command) => command.execute(),
            Self::Doctor(command) => command.execute(),
            Self::Schema => schema::print(),
            Self::Completions(command) => command.execute(),
            Self::Slot(command) => command.execute(),
        }
    }
}
