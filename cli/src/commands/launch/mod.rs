//! `odesweep launch`.

mod kubernetes;
mod slurm;

#[derive(clap::Subcommand)]
pub(crate) enum Launch {
    /// Submit workers, or the coordinator, as Slurm jobs
    Slurm(slurm::Slurm),
    /// Install a coordinator and workers on Kubernetes
    Kubernetes(kubernetes::Kubernetes),
}

impl Launch {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        match self {
            Self::Slurm(command) => command.execute(),
            Self::Kubernetes(command) => command.execute(),
        }
    }
}
