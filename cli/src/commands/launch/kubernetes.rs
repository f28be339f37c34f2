//! `odesweep launch kubernetes`.

use std::io::Write;
use std::path::PathBuf;

use odesweep_coordinator::{Credentials, Folder};
use odesweep_deploy::kubernetes::{self, HOST, Installation, PORT};

use crate::terminal::{note, output};

#[derive(clap::Args)]
pub(crate) struct Kubernetes {
    /// An image built from deploy/Dockerfile
    #[arg(long, required_unless_present = "secrets_only")]
    image: Option<String>,

    /// How many worker pods
    #[arg(long, value_name = "N", default_value_t = 1)]
    workers: u32,

    /// The GPUs of each; with 0 they train on their cores
    #[arg(long, value_name = "N", default_value_t = 1)]
    gpus: u32,

    /// The size of the coordinator's volume
    #[arg(long, value_name = "QUANTITY", default_value = "50Gi")]
    storage: String,

    /// The folder on this machine for the installation's credentials and your access file
    #[arg(long, default_value = ".odesweep-kubernetes")]
    dir: PathBuf,

    /// Apply only the Secrets, for an installation that kustomize manages
    #[arg(long, conflicts_with_all = ["image", "workers", "gpus", "storage", "dry_run"])]
    secrets_only: bool,

    /// Print the manifests without the Secrets, and apply nothing
    #[arg(long)]
    dry_run: bool,

    /// Options for `kubectl apply`, such as `--namespace=sweeps`
    #[arg(last = true, value_name = "KUBECTL OPTIONS")]
    options: Vec<String>,
}

impl Kubernetes {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let Self { image, workers, gpus, storage, .. } = self;
        let installation = image.map(|image| Installation { image, workers, gpus, storage });
        let manifests = installation.as_ref().map(Installation::manifests).unwrap_or_default();
        if self.dry_run {
            return output(|output| {
                Ok(output.write_all(kubernetes::document(&manifests).as_bytes())?)
            });
        }
        let folder = Folder::new(self.dir);
        let credentials = Credentials::of(&folder)?;
        let worker_access = credentials.worker_access(&format!("{HOST}:{PORT}"));
        let secrets = kubernetes::secrets(
            &serde_json::to_string(&credentials)?,
            &serde_json::to_string(&worker_access)?,
        );
        let applied = kubernetes::apply(&[secrets, manifests].concat(), &self.options)?;
        credentials.write_access(&folder, &format!("127.0.0.1:{PORT}"))?;
        output(|output| Ok(writeln!(output, "{applied}")?))?;
        note(format_args!(
            "To reach it, run `kubectl port-forward service/{HOST} {PORT}` in its namespace, and pass `--access {}`",
            folder.access_file().display(),
        ));
        Ok(())
    }
}
