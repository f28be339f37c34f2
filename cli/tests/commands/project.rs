//! A user's folder, and running `odesweep` in it.

use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// Four trainings of a few milliseconds each.
pub(crate) const SMALL: &str = "\
name: small
task: point_cloud
seeds: 2
train:
  epochs: 3
grid:
  model: [node, gnesterov]
";

/// One training that ends at once, and one that outlasts any test.
pub(crate) const ENDLESS: &str = "\
name: endless
task: point_cloud
train: {solver: rk4, learning_rate: 1e-6}
grid:
  epochs: [2, 1000000]
";

/// Only a test that has already failed waits this long.
const TIME_LIMIT: Duration = Duration::from_secs(120);

#[track_caller]
pub(crate) fn until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < TIME_LIMIT, "the condition never held");
        thread::sleep(Duration::from_millis(5));
    }
}

/// A temporary folder with `sweep.yaml` in it. It is also the home and the cache of its commands.
pub(crate) struct Project(TempDir);

impl Project {
    pub(crate) fn with(sweep: &str) -> Self {
        let project = Self(TempDir::new().unwrap());
        fs::write(project.path("sweep.yaml"), sweep).unwrap();
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `arguments` are separated by spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_odesweep"));
        self.prepare(command.args(arguments.split(' ')));
        command
    }

    pub(crate) fn prepare<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.current_dir(self.0.path());
        command.env("HOME", self.0.path()).env("XDG_CACHE_HOME", self.path("cache"));
        command.env_remove("ODESWEEP_DATA").env_remove("ODESWEEP_LOG");
        command.env("ODESWEEP_OFFLINE", "1").env_remove("ODESWEEP_MIRROR");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped())
    }

    pub(crate) fn start(&self, arguments: &str) -> Process {
        Process::start(&mut self.command(arguments))
    }

    pub(crate) fn odesweep(&self, arguments: &str) -> Ended {
        self.start(arguments).wait()
    }

    /// Runs the sweep on the CPU, whose results are the same on every attempt.
    #[track_caller]
    pub(crate) fn run(&self, options: &str) -> Ended {
        self.odesweep(format!("run sweep.yaml --device cpu {options}").trim_end()).exits(0)
    }

    #[track_caller]
    pub(crate) fn rows(&self, sweep: &str) -> Vec<Value> {
        let export = self.odesweep(&format!("export {sweep} --format json")).exits(0);
        serde_json::from_str(&export.stdout).unwrap()
    }

    /// Compares all that the two export of a sweep, but for times, memory and counts of attempts.
    #[track_caller]
    pub(crate) fn assert_same_bits(&self, other: &Self, sweep: &str) {
        let is_exact =
            |text: &str| !["seconds", "memory", "attempts"].iter().any(|word| text.contains(word));
        let [ours, theirs] = [self, other].map(|project| {
            let mut rows = project.rows(sweep);
            for row in &mut rows {
                assert!(row["loss"].is_f64(), "{row}");
                row.as_object_mut().unwrap().retain(|column, _| is_exact(column));
            }
            let curves = project.odesweep(&format!("export {sweep} --curves")).exits(0).stdout;
            (
                rows,
                curves.lines().filter(|line| is_exact(line)).map(String::from).collect::<Vec<_>>(),
            )
        });
        assert_eq!(ours.0, theirs.0);
        assert_eq!(ours.1.iter().zip(&theirs.1).find(|(ours, theirs)| ours != theirs), None);
        assert_eq!(ours.1.len(), theirs.1.len());
    }

    /// How many processes, slots included, are at work in this folder. Only Linux can tell.
    pub(crate) fn processes(&self) -> usize {
        let folder = self.0.path().canonicalize().unwrap();
        let is_ours = |process: &fs::DirEntry| {
            fs::read_link(process.path().join("cwd")).is_ok_and(|found| found == folder)
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter(is_ours).count()
    }

    #[track_caller]
    pub(crate) fn status(&self) -> Value {
        serde_json::from_str(&self.odesweep("status --json").exits(0).stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn wait_for_status(&self, text: &str) {
        until(|| self.odesweep("status").stdout.contains(text));
    }
}

/// A running command, which is killed if the test ends first.
pub(crate) struct Process {
    child: Child,
    outputs: Vec<JoinHandle<String>>,
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let outputs = vec![collect(child.stdout.take()), collect(child.stderr.take())];
        Self { child, outputs }
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub(crate) fn signal(self, signal: Signal) -> Ended {
        kill_process(self.pid(), signal).unwrap();
        self.wait()
    }

    /// As `kill -9` does.
    pub(crate) fn kill(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }

    pub(crate) fn wait(mut self) -> Ended {
        until(|| self.outputs.iter().all(JoinHandle::is_finished));
        let code = self.child.wait().unwrap().code();
        let mut outputs = self.outputs.drain(..).map(|output| output.join().unwrap());
        Ended { code, stdout: outputs.next().unwrap(), stderr: outputs.next().unwrap() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> JoinHandle<String> {
    thread::spawn(|| pipe.map(|pipe| io::read_to_string(pipe).unwrap()).unwrap_or_default())
}

#[derive(Debug)]
pub(crate) struct Ended {
    code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ended {
    pub(crate) fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} on standard output: {self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} on standard error: {self:#?}");
        self
    }
}
