//! Storing what workers report. The scheduler has already vouched for their leases.

use odesweep_proto::blob::Digest;
use odesweep_sweeps::{Metrics, Status, TrainingId};
use rusqlite::params;

use super::columns::{Json, Text};
use super::{Key, Result, Store, StoreError};
use crate::scheduler::{Ending, Lease};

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
    pub(crate) checkpoint: Option<Digest>,
    /// Empty, or one for each evaluation under the lease.
    pub(crate) evaluations: Vec<Finding>,
    pub(crate) fault: Option<String>,
}

impl Store {
    /// Storing the same epoch twice is harmless, so a worker can repeat what was not acknowledged.
    pub(crate) fn record_progress(
        &self,
        training: TrainingId,
        fraction: f64,
        epochs: &[(u32, Metrics)],
    ) -> Result<()> {
        let training = self.key_of(training)?;
        self.execute(
            "UPDATE leases SET fraction = ?2 WHERE training = ?1 AND fraction < ?2",
            params![training, fraction],
        )?;
        for (number, metrics) in epochs {
            self.execute(
                "REPLACE INTO epochs VALUES (?1, ?2, ?3)",
                params![training, number, Json(metrics)],
            )?;
        }
        Ok(())
    }

    /// Ends a lease with its findings, and says where that leaves the job.
    pub(crate) fn finish(&self, lease: Lease, findings: &Findings) -> Result<Ending> {
        let training = self.key_of(lease.training)?;
        let evaluations: Vec<Key> = self.leased_evaluations(training, lease.attempt, "key")?;
        if ![0, evaluations.len()].contains(&findings.evaluations.len()) {
            return Err(StoreError::MismatchedOutcomes);
        }
        if let Some(Finding { status, reason, metrics }) = &findings.training {
            self.execute(
                "UPDATE trainings SET status = ?2, reason = ?3, metrics = ?4, checkpoint = ?5
                 WHERE key = ?1 AND status = 'pending'",
                params![
                    training,
                    Text(status),
                    reason,
                    Json(metrics),
                    findings.checkpoint.map(Text)
                ],
            )?;
            self.pass_outcome_down(training)?;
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
        self.end_lease(lease.training)?;
        self.conclude(training, findings.fault.as_deref())
    }

    fn conclude(&self, training: Key, fault: Option<&str>) -> Result<Ending> {
        let work_remains: bool = self.one(
            "SELECT EXISTS (SELECT 1 FROM evaluations WHERE training = ?1 AND status = 'pending')",
            [training],
            |row| row.get(0),
        )?;
        if !work_remains {
            self.forget_faults(training)?;
            return Ok(Ending::Complete);
        }
        let Some(fault) = fault else { return Ok(Ending::Unfinished) };
        self.execute(
            "UPDATE trainings SET faults = faults + 1, last_fault = ?2 WHERE key = ?1",
            params![training, fault],
        )?;
        Ok(Ending::Fault)
    }

    /// Marks what remains of a job as failed, with its last fault as the reason.
    pub(crate) fn give_up(&self, training: TrainingId) -> Result<()> {
        let training = self.key_of(training)?;
        self.execute(
            "UPDATE trainings SET status = 'failed', reason = last_fault
             WHERE key = ?1 AND status = 'pending'",
            [training],
        )?;
        self.execute(
            "UPDATE evaluations AS e SET status = 'failed', reason = t.last_fault FROM trainings t
             WHERE t.key = ?1 AND e.training = ?1 AND e.status = 'pending'",
            [training],
        )?;
        self.forget_faults(training)
    }

    /// A training that did not succeed left nothing to evaluate, so its evaluations share its fate.
    pub(super) fn pass_outcome_down(&self, training: Key) -> Result<()> {
        self.execute(
            "UPDATE evaluations AS e SET status = t.status, reason = t.reason FROM trainings t
             WHERE t.key = ?1 AND t.status != 'succeeded' AND e.training = ?1 AND e.status = 'pending'",
            [training],
        )
        .map(drop)
    }

    fn forget_faults(&self, training: Key) -> Result<()> {
        self.execute(
            "UPDATE trainings SET faults = 0, last_fault = NULL WHERE key = ?1 AND faults > 0",
            [training],
        )
        .map(drop)
    }
}
