//! `odesweep launch slurm`.

use std::fs;
use std::io::Write;
use std::net::SocketAddr;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, ensure};
use odesweep_coordinator::Folder;
use odesweep_deploy::slurm::{Job, Role, script};
use odesweep_proto::{Access, blob, private};

use crate::exit::bad_input;
use crate::fleet::Fleet;
use crate::host::own_program;
use crate::machine::{DEFAULT_DIR, DataFolder};
use crate::terminal::{counted, note, output};

#[derive(clap::Args)]
pub(crate) struct Slurm {
    /// The coordinator's folder, which the nodes must see. Jobs write their logs in DIR/slurm
    #[arg(long, default_value = DEFAULT_DIR)]
    dir: PathBuf,

    /// How many worker jobs there should be, counting those already in the queue
    #[arg(long, value_name = "N", default_value_t = 1)]
    jobs: usize,

    /// Have the coordinator keep up to that many queued whenever work waits. `--jobs 0` ends it
    #[arg(long)]
    keep: bool,

    /// Run `odesweep doctor` in one job instead, and wait for it
    #[arg(long, conflicts_with_all = ["jobs", "keep"])]
    check: bool,

    /// Submit the coordinator instead, as a job that requeues itself before its time limit
    #[arg(long, conflicts_with_all = ["jobs", "keep", "check"])]
    coordinator: bool,

    #[command(flatten)]
    data: DataFolder,

    /// A shell file that each job sources first, for `module load` and the like
    #[arg(long, value_name = "FILE")]
    setup: Option<PathBuf>,

    /// An option for the job's own command, as in `--with=--slots=4` (repeatable)
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    with: Vec<String>,

    /// Print the job's script, and submit nothing
    #[arg(long)]
    dry_run: bool,

    /// Options for sbatch, such as `--partition=gpu --gpus=1 --time=4:00:00`
    #[arg(last = true, value_name = "SBATCH OPTIONS")]
    options: Vec<String>,
}

impl Slurm {
    pub(crate) fn execute(self) -> anyhow::Result<()> {
        let folder = Folder::new(path::absolute(&self.dir)?);
        let job = self.job(&folder)?;
        if self.dry_run {
            return output(|output| Ok(output.write_all(job.script.as_bytes())?));
        }
        let address =
            Access::read(&folder.access_file()).ok().and_then(|access| access.address.parse().ok());
        if address.is_some_and(|address: SocketAddr| address.ip().is_loopback())
            && !self.coordinator
        {
            note(
                "The coordinator listens on loopback. For other nodes, start it with `--listen 0.0.0.0`.",
            );
        }
        folder.create()?;
        private::claim_folder(&job.folder)?;
        if self.check {
            return check(&job);
        }
        if self.keep {
            Fleet { job, size: self.jobs }.save(&folder)?;
            let jobs = counted(self.jobs as u64, "job");
            note(format_args!("While work waits, the coordinator will keep up to {jobs} queued."));
            return Ok(());
        }
        let ids = job.top_up(self.jobs)?;
        let submitted = counted(ids.len() as u64, "job");
        note(format_args!(
            "Submitted {submitted} named {}; logs go to {}",
            job.name,
            job.folder.display()
        ));
        output(|output| Ok(ids.iter().try_for_each(|id| writeln!(output, "{id}"))?))
    }

    fn job(&self, folder: &Folder) -> anyhow::Result<Job> {
        let access = format!("--access={}", word(&folder.worker_access_file())?);
        let (role, command, options) = if self.coordinator {
            let (dir, data) = (word(folder.path())?, word(&self.data.path())?);
            let options =
                vec![format!("--dir={dir}"), format!("--data={data}"), "--listen=0.0.0.0".into()];
            (Role::Coordinator, "coordinator", options)
        } else if self.check {
            (Role::Worker, "doctor", vec![access])
        } else {
            (Role::Worker, "worker", vec![access, "--idle=120".into()])
        };
        let words =
            [vec![word(&own_program()?)?, command.into()], options, self.with.clone()].concat();
        if let Some(setup) = self.setup.as_ref().filter(|setup| !setup.is_file()) {
            return Err(bad_input(format!("there is no file {}", setup.display())));
        }
        let setup = self.setup.as_deref().map(word).transpose()?;
        // Each folder's jobs are counted apart.
        let mark = blob::digest(word(folder.path())?.as_bytes()).to_hex();
        Ok(Job {
            name: format!("odesweep-{command}-{}", &mark[..6]),
            script: script(role, setup.as_deref(), &words)?,
            folder: folder.path().join("slurm"),
            options: self.options.clone(),
        })
    }
}

/// A path as a job needs it, which starts in another folder.
fn word(path: &Path) -> anyhow::Result<String> {
    let absolute: PathBuf = path::absolute(path)?.components().collect();
    let text = absolute.into_os_string().into_string();
    text.map_err(|_| bad_input(format!("{} is not UTF-8", path.display())))
}

fn check(job: &Job) -> anyhow::Result<()> {
    note(format_args!("Waiting for the job {}", job.name));
    let ended = job.run()?;
    let log =
        fs::read(&ended.log).with_context(|| format!("the job left no {}", ended.log.display()))?;
    output(|output| Ok(output.write_all(&log)?))?;
    ensure!(ended.has_succeeded, "a worker would not run in such a job");
    Ok(())
}
