//! Storing what workers report. The scheduler has already vouched for their leases.

use odesweep_proto::v1::Fault;
use odesweep_sweeps::{Metrics, Needs, Status, TrainingId};
use rusqlite::params;

use super::columns::{Columns, Json, Text};
use super::{Checkpoint, Key, Result, Store, StoreError};
use crate::scheduler::{Ending, History, Lease};

/// How far the work under one lease has come.
pub(crate) struct Heartbeat {
    pub(crate) lease: Lease,
    pub(crate) fraction: f64,
    pub(crate) epochs: Vec<(u32, Metrics)>,
    pub(crate) checkpoint: Option<Checkpoint>,
    pub(crate) log: Option<String>,
}

/// How a training or an evaluation came out.
pub(crate) struct Finding {
    pub(crate) status: Status,
    pub(crate) reason: Option<String>,
    pub(crate) metrics: Metrics,
}

/// All that one attempt achieved.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) training: Option<Finding>,
    /// Empty, or one for each evaluation under the lease.
    pub(crate) evaluations: Vec<Finding>,
    pub(crate) fault: Option<Fault>,
    pub(crate) is_unstarted: bool,
}

impl Store {
    /// Storing the same twice is harmless, so a worker can repeat what was not acknowledged.
    pub(crate) fn record(&self, heartbeat: &Heartbeat) -> Result<()> {
        let Heartbeat { lease, epochs, checkpoint, log, .. } = heartbeat;
        let training = self.key_of(lease.training)?;
        if !epochs.is_empty() && self.has_open_curve(training)? {
            for (number, metrics) in epochs {
                let sql = "REPLACE INTO epochs VALUES (?1, ?2, ?3)";
                self.execute(sql, params![training, number, Json(metrics)])?;
            }
        }
        if let Some(log) = log {
            let sql = "UPDATE attempts SET log = ?3 WHERE (training, number) = (?1, ?2)";
            self.execute(sql, params![training, lease.attempt, log])?;
        }
        checkpoint.map_or(Ok(()), |checkpoint| self.keep_checkpoint(training, checkpoint))
    }

    /// Ends a lease with its findings, and says where that leaves the job.
    pub(crate) fn finish(&self, last: &Heartbeat, findings: &Findings) -> Result<Ending> {
        let (lease, training) = (last.lease, self.key_of(last.lease.training)?);
        let evaluations: Vec<Key> = self.leased_evaluations(training, lease.attempt, "key")?;
        if ![0, evaluations.len()].contains(&findings.evaluations.len()) {
            return Err(StoreError::MismatchedOutcomes);
        }
        if findings.training.as_ref().is_some_and(|finding| finding.status == Status::Succeeded)
            && !last.checkpoint.is_some_and(|checkpoint| self.has_blob(checkpoint.digest))
            && !self.is_program(training)?
        {
            return Err(StoreError::NoWeights);
        }
        self.record(last)?;
        if findings.is_unstarted {
            self.forget_attempt(training, lease.attempt)?;
        }
        if let Some(finding) = &findings.training {
            self.finish_training(training, finding)?;
        }
        for (key, Finding { status, reason, metrics }) in
            evaluations.iter().zip(&findings.evaluations)
        {
            self.execute(
                "UPDATE evaluations SET status = ?2, reason = ?3, metrics = ?4
                 WHERE key = ?1 AND status = 'pending'",
                params![key, Text(status), reason, Json(metrics)],
            )?;
        }
        self.conclude(lease, training, findings.fault.as_ref())
    }

    fn is_program(&self, training: Key) -> Result<bool> {
        let sql = "SELECT needs FROM trainings JOIN cells USING (revision, cell) WHERE key = ?1";
        self.one(sql, [training], |row| Ok(row.json::<Needs>("needs")?.is_program))
    }

    /// A training whose weights were freed is trained again, and then keeps its first outcome.
    fn finish_training(&self, training: Key, finding: &Finding) -> Result<()> {
        let Finding { status, reason, metrics } = finding;
        self.execute(
            "UPDATE trainings SET status = ?2, reason = ?3, metrics = ?4
             WHERE key = ?1 AND status = 'pending'",
            params![training, Text(status), reason, Json(metrics)],
        )?;
        if *status == Status::Succeeded {
            let sql = "UPDATE checkpoints SET is_final = 1 WHERE training = ?1";
            return self.execute(sql, [training]).map(drop);
        }
        self.drop_checkpoint(training)?;
        self.end_evaluations(training, *status, reason.as_deref())
    }

    fn conclude(&self, lease: Lease, training: Key, fault: Option<&Fault>) -> Result<Ending> {
        let work_remains: bool = self.one(
            "SELECT EXISTS (SELECT 1 FROM evaluations WHERE training = ?1 AND status = 'pending')",
            [training],
            |row| row.get(0),
        )?;
        let (ending, word) = match fault {
            _ if !work_remains => (Ending::Complete, "finished"),
            None => (Ending::Unfinished, "handed back"),
            Some(fault) if fault.is_out_of_memory => (Ending::OutOfMemory, "fault"),
            Some(fault) => (Ending::Fault(fault.reason.clone()), "fault"),
        };
        if !work_remains {
            self.charge(lease.training, History::default())?;
        }
        self.end_lease(training, lease.attempt, word, fault.map(|fault| fault.reason.as_str()))?;
        Ok(ending)
    }

    /// Marks what remains of a job as failed, with its last fault as the reason.
    pub(crate) fn give_up(&self, id: TrainingId) -> Result<()> {
        let training = self.key_of(id)?;
        let fault: Option<String> = self.one(
            "SELECT fault FROM attempts WHERE training = ?1 ORDER BY number DESC LIMIT 1",
            [training],
            |row| row.get(0),
        )?;
        self.execute(
            "UPDATE trainings SET status = 'failed', reason = ?2
             WHERE key = ?1 AND status = 'pending'",
            params![training, fault],
        )?;
        self.end_evaluations(training, Status::Failed, fault.as_deref())?;
        self.charge(id, History::default())
    }

    /// A training that did not succeed left nothing to evaluate, so its evaluations share its fate.
    pub(super) fn pass_outcome_down(&self, training: Key) -> Result<()> {
        let sql = "SELECT status, reason FROM trainings WHERE key = ?1";
        let (status, reason): (_, Option<String>) =
            self.one(sql, [training], |row| Ok((row.status()?, row.get("reason")?)))?;
        self.end_evaluations(training, status, reason.as_deref())
    }

    fn end_evaluations(&self, training: Key, status: Status, reason: Option<&str>) -> Result<()> {
        self.execute(
            "UPDATE evaluations SET status = ?2, reason = ?3
             WHERE training = ?1 AND status = 'pending'",
            params![training, Text(status), reason],
        )
        .map(drop)
    }
}
