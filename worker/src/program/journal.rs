//! The metrics that a program appends, as a JSON object on each line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::mem;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use odesweep_proto::v1::{Epoch, Metric};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Reporter, TrainerError};

const MAX_LINE_BYTES: usize = 1 << 20;
const MAX_METRICS: usize = 1000;
const MAX_NAME_BYTES: usize = 200;

/// What a checkpoint keeps, since a resumed program need not repeat it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reported {
    /// A fraction counts toward the curve's next whole epoch.
    epoch: f64,
    /// Each metric's last value, unless that was not finite, and its epoch.
    latest: IndexMap<String, (Option<f64>, f64)>,
}

pub(super) struct Journal {
    path: PathBuf,
    /// The last line that was taken in, and where it starts.
    last: Vec<u8>,
    last_start: u64,
    lines: usize,
    reported: Reported,
    epochs_seen: usize,
    /// Whether the last epoch has metrics that the worker has not been sent.
    has_news: bool,
}

impl Journal {
    pub(super) fn new(path: &Path, reported: Reported) -> Self {
        let (last, last_start, lines, epochs_seen, has_news) = Default::default();
        Self { path: path.into(), last, last_start, lines, reported, epochs_seen, has_news }
    }

    /// Takes in the new lines and reports their epochs. Only a file that `is_whole` may end without a line break.
    pub(super) fn read(
        &mut self,
        reporter: &mut Reporter,
        is_whole: bool,
    ) -> Result<(), TrainerError> {
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            opened => BufReader::new(opened?),
        };
        // A file that no longer has the last line in its place was overwritten, and is read afresh.
        file.seek(SeekFrom::Start(self.last_start))?;
        let mut same = vec![0; self.last.len()];
        if file.read_exact(&mut same).is_err() || same != self.last {
            (self.last, self.last_start, self.lines) = Default::default();
            file.rewind()?;
        }
        loop {
            let mut line = Vec::new();
            file.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
            if line.len() > MAX_LINE_BYTES {
                return Err("a line of the program's metrics is longer than 1 MiB".into());
            } else if line.is_empty() || !(is_whole || line.ends_with(b"\n")) {
                break;
            }
            self.lines += 1;
            self.take_in(String::from_utf8_lossy(&line).trim(), reporter).map_err(|problem| {
                format!("line {} of the program's metrics {problem}", self.lines)
            })?;
            self.last_start += mem::replace(&mut self.last, line).len() as u64;
        }
        self.report(reporter);
        Ok(())
    }

    fn take_in(&mut self, line: &str, reporter: &mut Reporter) -> Result<(), String> {
        if line.is_empty() {
            return Ok(());
        }
        // Python writes these three, which JSON lacks.
        let nulled =
            || line.replace("-Infinity", "null").replace("Infinity", "null").replace("NaN", "null");
        let mut members: Map<_, _> = serde_json::from_str(line)
            .or_else(|error| serde_json::from_str(&nulled()).map_err(|_| error))
            .map_err(|_| {
                format!("is not a JSON object: {}", line.chars().take(80).collect::<String>())
            })?;
        let epoch = match members.shift_remove("epoch").map(|epoch| epoch.as_f64()) {
            None => self.reported.epoch.ceil() + 1.0,
            Some(Some(epoch @ 0.0..=1e9)) => epoch,
            Some(_) => {
                return Err("has an `epoch` that is not a number from 0 to a billion".to_owned());
            }
        };
        if epoch.ceil() != self.reported.epoch.ceil() || self.epochs_seen == 0 {
            self.report(reporter);
            self.epochs_seen += 1;
        }
        (self.reported.epoch, self.has_news) = (epoch, true);
        self.note("", members);
        let Reported { latest, .. } = &self.reported;
        if latest.len() > MAX_METRICS || latest.keys().any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(format!(
                "passes the limit of {MAX_METRICS} names, of {MAX_NAME_BYTES} bytes each"
            ));
        }
        Ok(())
    }

    /// An object's members get dotted names. Text and lists are no metrics.
    fn note(&mut self, prefix: &str, members: Map<String, Value>) {
        for (name, value) in members {
            let value = match value {
                Value::Object(inner) => {
                    self.note(&format!("{prefix}{name}."), inner);
                    continue;
                }
                Value::String(_) | Value::Array(_) => continue,
                Value::Bool(flag) => Some(flag.into()),
                number => number.as_f64(),
            };
            self.reported.latest.insert(format!("{prefix}{name}"), (value, self.reported.epoch));
        }
    }

    fn report(&mut self, reporter: &mut Reporter) {
        if mem::take(&mut self.has_news) {
            let Reported { epoch, latest } = &self.reported;
            let own = latest.iter().filter(|(_, (_, at))| at.ceil() == epoch.ceil());
            let metrics =
                own.filter_map(|(name, (value, _))| Some(Metric::from((name.clone(), (*value)?))));
            reporter.epoch(Epoch { number: epoch.ceil() as u32, metrics: metrics.collect() });
        }
    }

    pub(super) fn reported(&self) -> &Reported {
        &self.reported
    }

    pub(super) fn epoch(&self) -> f64 {
        self.reported.epoch
    }

    /// In this run of the program.
    pub(super) fn epochs_seen(&self) -> usize {
        self.epochs_seen
    }

    /// Whether this run has reported a metric at an epoch or later.
    pub(super) fn has_measured(&self, metric: &str, epoch: u32) -> bool {
        let measured = self.reported.latest.get(metric).map(|&(_, at)| at.min(self.reported.epoch));
        self.epochs_seen > 0 && measured >= Some(epoch.into())
    }

    pub(super) fn has_diverged(&self) -> bool {
        matches!(self.reported.latest.get("loss"), Some((None, _)))
    }

    pub(super) fn latest(&self) -> impl Iterator<Item = (String, f64)> {
        self.reported.latest.iter().filter_map(|(name, (value, _))| Some((name.clone(), (*value)?)))
    }
}
