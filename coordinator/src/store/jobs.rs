//! The scheduler's durable half: which jobs remain, and who holds them.

use odesweep_proto::v1::{self, AcquireResponse, Trial};
use odesweep_sweeps::TrainingId;
use rusqlite::types::FromSql;
use rusqlite::{Row, params};

use super::columns::Columns;
use super::{Key, Result, Store};
use crate::scheduler::{Job, Lease};

impl Store {
    /// The unfinished jobs of the served revisions. Those that were submitted under another
    /// numerics version are left out: today's workers would compute something else under their name.
    pub(crate) fn wanted_jobs(&self, numerics_version: u32) -> Result<Vec<Job>> {
        self.all(
            "SELECT id, min(position) AS rank, needs_cuda, last_attempt, faults
             FROM served JOIN planned_trainings p USING (revision) JOIN trainings t ON key = p.training
             WHERE numerics_version = ?1 AND EXISTS (
                 SELECT 1 FROM evaluations e WHERE e.training = t.key AND e.status = 'pending')
             GROUP BY key",
            [numerics_version],
            read_job,
        )
    }

    pub(crate) fn leased_jobs(&self) -> Result<Vec<Job>> {
        self.all(
            "SELECT id, 0 AS rank, needs_cuda, last_attempt, faults
             FROM leases JOIN trainings ON key = training",
            [],
            read_job,
        )
    }

    /// Records a lease and gives the work that it covers.
    pub(crate) fn grant(&self, lease: Lease, worker: &str) -> Result<AcquireResponse> {
        let training = self.key_of(lease.training)?;
        self.execute(
            "INSERT INTO leases (training, worker) VALUES (?1, ?2)",
            params![training, worker],
        )?;
        self.execute(
            "UPDATE evaluations SET attempts = attempts + 1, last_attempt = ?2
             WHERE training = ?1 AND status = 'pending'",
            params![training, lease.attempt],
        )?;
        let evaluations_json = self.leased_evaluations(training, lease.attempt, "definition")?;
        let (training_json, data_digest, checkpoint_digest): (_, _, Option<String>) = self.one(
            "UPDATE trainings SET attempts = attempts + (status = 'pending'), last_attempt = ?2
             WHERE key = ?1 RETURNING definition, data, checkpoint",
            params![training, lease.attempt],
            |row| row.try_into(),
        )?;
        if checkpoint_digest.is_none() {
            // The training starts from nothing, and so does its curve.
            self.execute("DELETE FROM epochs WHERE training = ?1", [training])?;
        }
        Ok(AcquireResponse {
            lease: Some(lease.into()),
            trial: Some(Trial { training_json, evaluations_json }),
            data_digest,
            checkpoint_digest,
        })
    }

    /// One column of the evaluations under a lease, always in the same order.
    pub(super) fn leased_evaluations<T: FromSql>(
        &self,
        training: Key,
        attempt: u32,
        column: &str,
    ) -> Result<Vec<T>> {
        self.all(
            "SELECT key, definition FROM evaluations
             WHERE training = ?1 AND last_attempt = ?2 ORDER BY key",
            params![training, attempt],
            |row| row.get(column),
        )
    }

    pub(crate) fn end_lease(&self, training: TrainingId) -> Result<()> {
        self.execute("DELETE FROM leases WHERE training = ?1", [self.key_of(training)?]).map(drop)
    }

    pub(crate) fn end_all_leases(&self) -> Result<()> {
        self.execute("DELETE FROM leases", []).map(drop)
    }
}

impl From<Lease> for v1::Lease {
    fn from(lease: Lease) -> Self {
        Self { training: lease.training.to_string(), attempt: lease.attempt }
    }
}

fn read_job(row: &Row<'_>) -> rusqlite::Result<Job> {
    Ok(Job {
        training: row.parsed("id")?,
        rank: row.get("rank")?,
        needs_cuda: row.get("needs_cuda")?,
        last_attempt: row.get("last_attempt")?,
        faults: row.get("faults")?,
    })
}
