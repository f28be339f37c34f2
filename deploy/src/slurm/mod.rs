//! Jobs on Slurm, through `sbatch` and `squeue`.

mod script;

use std::env;
use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};

pub use self::script::{Role, script};
use crate::DeployError;
use crate::program::{feed, refusal, run, text};

/// A job that can be submitted any number of times.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// Its name in the queue, by which its copies are counted.
    pub name: String,
    /// What [`script`] gave.
    pub script: String,
    /// The folder in which it starts, and writes its log.
    pub folder: PathBuf,
    /// The user's own options for `sbatch`, which win over the script's.
    pub options: Vec<String>,
}

/// How a job that was waited for ended.
#[derive(Debug)]
pub struct Ended {
    /// Whether its command exited with 0.
    pub has_succeeded: bool,
    /// What it printed.
    pub log: PathBuf,
}

impl Job {
    /// Submits copies until `wanted` are queued or running. Returns the new ones' ids.
    pub fn top_up(&self, wanted: usize) -> Result<Vec<String>, DeployError> {
        let mut squeue = Command::new("squeue");
        squeue.args([
            "--me",
            "--all",
            "--noheader",
            "--array",
            "--format=%i",
            "--name",
            &self.name,
        ]);
        let present = run(&mut squeue, "")?.lines().count();
        (present..wanted).map(|_| Ok(id(&run(&mut self.sbatch(), &self.script)?))).collect()
    }

    /// Submits one copy, and waits until it has run.
    pub fn run(&self) -> Result<Ended, DeployError> {
        let mut sbatch = self.sbatch();
        let output = feed(sbatch.args(["--wait", "--output=%x-%j.log"]), &self.script)?;
        match id(&text(&output.stdout)) {
            id if id.is_empty() => Err(refusal(&sbatch, &output)),
            id => {
                let log = self.folder.join(format!("{}-{id}.log", self.name));
                Ok(Ended { has_succeeded: output.status.success(), log })
            }
        }
    }

    fn sbatch(&self) -> Command {
        let mut sbatch = Command::new("sbatch");
        sbatch.args(&self.options).args(["--parsable", "--job-name", &self.name]);
        sbatch.arg("--chdir").arg(&self.folder);
        // A job inherits the submitter's environment, which must not pass for what it was granted.
        let inherited = env::vars_os().map(|(name, _)| name);
        for name in inherited.filter(|name| name.to_str().is_some_and(describes_a_grant)) {
            sbatch.env_remove(name);
        }
        sbatch
    }
}

fn describes_a_grant(variable: &str) -> bool {
    ["CUDA_VISIBLE_DEVICES", "SLURM_CPUS_", "SLURM_MEM_"]
        .iter()
        .any(|start| variable.starts_with(start))
}

/// `--parsable` prints `ID` or `ID;CLUSTER`.
fn id(printed: &str) -> String {
    printed.split(';').next().unwrap_or_default().to_owned()
}
