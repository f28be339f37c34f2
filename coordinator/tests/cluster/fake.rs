//! A trainer that computes nothing, and misbehaves as its seed tells it to.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process, thread};

use odesweep_proto::blob::CHUNK_BYTES;
use odesweep_proto::v1::{Epoch, Metric, Outcome, Trained, Trial, Verdict};
use odesweep_sweeps::Training;
use odesweep_worker::{Reporter, Trainer, TrainerError, serve_slot};

pub(crate) const DIVERGES: u64 = 1001;
pub(crate) const CRASHES_ONCE: u64 = 1002;
pub(crate) const FAILS_UNTIL_RELEASED: u64 = 1003;
pub(crate) const EVALUATION_PANICS_ONCE: u64 = 1004;
pub(crate) const WAITS_UNTIL_RELEASED: u64 = 1005;
pub(crate) const HAS_A_LARGE_CHECKPOINT: u64 = 1006;
pub(crate) const HANGS_ONCE: u64 = 1007;
pub(crate) const RUNS_OUT_OF_MEMORY_ONCE: u64 = 1008;
pub(crate) const ALWAYS_CRASHES: u64 = 1009;

const AFTER_FIRST_EPOCH: &[u8] = b"saved";
const SCRIPT_VARIABLE: &str = "FAKE_SLOT_SCRIPT";

/// A folder through which a test steers its slots and sees what they did.
pub(crate) struct Script(pub(crate) PathBuf);

impl Script {
    /// Makes `sh` run [`slot`] from this test program, without the test harness's chatter.
    pub(crate) fn shell_arguments(&self) -> Vec<OsString> {
        let line = format!(r#"{SCRIPT_VARIABLE}="$1" exec "$0" --ignored fake::slot >/dev/null"#);
        vec!["-c".into(), line.into(), env::current_exe().unwrap().into(), self.0.clone().into()]
    }

    pub(crate) fn release(&self) {
        File::create(self.0.join("released")).unwrap();
    }

    /// The process id of every training that was started.
    pub(crate) fn trainings(&self) -> Vec<u32> {
        let journal = fs::read_to_string(self.0.join("journal")).unwrap_or_default();
        journal.lines().map(|pid| pid.parse().unwrap()).collect()
    }

    fn is_released(&self) -> bool {
        self.0.join("released").exists()
    }

    fn is_first_time(&self) -> bool {
        File::create_new(self.0.join("happened")).is_ok()
    }
}

impl Trainer for Script {
    fn train(
        &mut self,
        trial: &Trial,
        data: Option<&Path>,
        resume: Option<&[u8]>,
        reporter: &mut Reporter,
    ) -> Result<Trained, TrainerError> {
        let mut journal = File::options().create(true).append(true).open(self.0.join("journal"))?;
        journal.write_all(format!("{}\n", process::id()).as_bytes())?;
        let Training { seed, .. } = serde_json::from_str(&trial.training_json)?;
        let epoch = |number: u32| Epoch { number, metrics: metric("train_loss", number as usize) };

        if resume != Some(AFTER_FIRST_EPOCH) {
            reporter.epoch(epoch(1));
        }
        match seed {
            DIVERGES => {
                let reason = Some("the loss is not finite".into());
                let outcome =
                    Outcome { verdict: Verdict::Diverged.into(), reason, metrics: vec![] };
                return Ok(Trained { outcome: Some(outcome), checkpoint: None });
            }
            CRASHES_ONCE if self.is_first_time() => process::exit(9),
            HANGS_ONCE if self.is_first_time() => thread::sleep(Duration::MAX),
            RUNS_OUT_OF_MEMORY_ONCE if self.is_first_time() => {
                die("memory allocation of 9 bytes failed")
            }
            ALWAYS_CRASHES => die("last words"),
            FAILS_UNTIL_RELEASED if !self.is_released() => {
                return Err("the device is on fire".into());
            }
            _ => {}
        }
        while seed == WAITS_UNTIL_RELEASED && !self.is_released() {
            if reporter.wants_checkpoint() {
                reporter.checkpoint(AFTER_FIRST_EPOCH.to_vec());
            }
            thread::sleep(Duration::from_millis(2));
        }
        reporter.epoch(epoch(2));

        let data = data.map(fs::read).transpose()?.unwrap_or_default();
        let size = if seed == HAS_A_LARGE_CHECKPOINT { 5 * CHUNK_BYTES / 2 } else { seed as usize };
        let outcome = success(
            [metric("data_bytes", data.len()), metric("resumed", resume.iter().count())].concat(),
        );
        Ok(Trained { outcome: Some(outcome), checkpoint: Some(vec![7; size].into()) })
    }

    fn evaluate(
        &mut self,
        trial: &Trial,
        _: Option<&Path>,
        checkpoint: &[u8],
    ) -> Result<Vec<Outcome>, TrainerError> {
        let Training { seed, .. } = serde_json::from_str(&trial.training_json)?;
        assert!(seed != EVALUATION_PANICS_ONCE || !self.is_first_time(), "scripted panic");
        Ok(vec![
            success(metric("checkpoint_bytes", checkpoint.len()));
            trial.evaluations_json.len()
        ])
    }
}

/// Writes past the test harness, which would capture `eprintln!`.
fn die(message: &str) -> ! {
    io::stderr().write_all(format!("{message}\n").as_bytes()).unwrap();
    process::exit(9)
}

fn metric(name: &str, value: usize) -> Vec<Metric> {
    vec![Metric { name: name.into(), value: value as f64 }]
}

fn success(metrics: Vec<Metric>) -> Outcome {
    Outcome { verdict: Verdict::Succeeded.into(), reason: None, metrics }
}

#[test]
#[ignore = "the program of the other tests' slots"]
fn slot() {
    if let Some(folder) = env::var_os(SCRIPT_VARIABLE) {
        serve_slot(Script(folder.into()));
    }
}
