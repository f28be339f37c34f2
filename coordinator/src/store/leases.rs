//! The scheduler's durable half: who holds which job, and what its faults have cost it.

use std::mem;
use std::sync::Arc;

use odesweep_proto::v1::{self, AcquireResponse, Pause, Trial};
use odesweep_sweeps::{Training, TrainingId};
use rusqlite::types::FromSql;
use rusqlite::{Row, params};

use super::columns::{Columns, Json, Text};
use super::{Key, Result, Store};
use crate::scheduler::{Grant, History, Job, Lease, Worker};

impl Store {
    pub(crate) fn leased_jobs(&self) -> Result<Vec<(Job, Grant)>> {
        self.all(
            "SELECT l.*, id, 0 AS position, needs, last_attempt, faults, ran_out_of_memory
             FROM leases l JOIN trainings ON key = training JOIN cells USING (revision, cell)",
            [],
            |row| {
                let job = read_job(row)?;
                let lease = Lease { training: job.training, attempt: job.history.last_attempt };
                let capacity = row.json("capacity")?;
                let worker =
                    Worker { name: row.get("worker")?, hardware: Arc::default(), capacity };
                Ok((job, Grant { lease, worker, is_exclusive: row.get("is_exclusive")? }))
            },
        )
    }

    /// Records a lease and gives the work that it covers.
    pub(crate) fn grant(&self, grant: &Grant, pause: Option<Pause>) -> Result<AcquireResponse> {
        let Grant { lease, worker: Worker { name, hardware, capacity }, is_exclusive } = grant;
        let key = self.key_of(lease.training)?;
        let (mut training, data_digest, numerics_version) = self.definition(key)?;
        let training_json = Json(&training).text();
        // No schedule looks at the number of epochs, so a longer training passes through the end
        // of a shorter one.
        let goal = mem::take(&mut training.settings.epochs);
        let lineage = Text(training.id(data_digest.as_deref(), numerics_version));
        self.execute(
            "INSERT INTO leases VALUES (?1, ?2, ?3, ?4, ?5, ?6, 0)",
            params![key, name, Json(capacity), is_exclusive, lineage, goal],
        )?;
        self.execute(
            "INSERT INTO attempts (training, number, worker) VALUES (?1, ?2, ?3)",
            params![key, lease.attempt, name],
        )?;
        let (checkpoint, is_trained) =
            self.prepare_to_resume(key, training.settings.evaluate_every)?;
        self.execute(
            "UPDATE trainings SET attempts = attempts + (NOT ?3), last_attempt = ?2 WHERE key = ?1",
            params![key, lease.attempt, is_trained],
        )?;
        if !is_trained {
            self.note_hardware(key, hardware, checkpoint.is_some())?;
        }
        self.execute(
            "UPDATE evaluations SET attempts = attempts + 1, last_attempt = ?2, hardware = ?3
             WHERE training = ?1 AND status = 'pending'",
            params![key, lease.attempt, hardware],
        )?;
        let evaluations_json = self.leased_evaluations(key, lease.attempt, "definition")?;
        Ok(AcquireResponse {
            lease: Some((*lease).into()),
            trial: Some(Trial {
                training_json,
                evaluations_json,
                is_program: training.settings.is_program(),
                pause,
            }),
            data_digest,
            checkpoint,
            is_trained,
            is_exclusive: *is_exclusive,
            extra: Vec::new(),
        })
    }

    /// Takes back the count of a program's lease.
    pub(super) fn forget_attempt(&self, training: Key, attempt: u32) -> Result<()> {
        let statements = [
            "DELETE FROM attempts WHERE (training, number) = (?1, ?2)",
            "UPDATE trainings SET attempts = attempts - 1 WHERE (key, last_attempt) = (?1, ?2)",
            "UPDATE evaluations SET attempts = attempts - 1 WHERE (training, last_attempt) = (?1, ?2)",
        ];
        statements
            .iter()
            .try_for_each(|sql| self.execute(sql, params![training, attempt]).map(drop))
    }

    /// A training that starts afresh owes nothing to the processors that tried it before. One that
    /// has ended is only trained again for its weights, and keeps the processors of its results.
    fn note_hardware(&self, training: Key, hardware: &str, resumes: bool) -> Result<()> {
        self.execute(
            "UPDATE trainings SET hardware = CASE
                 WHEN hardware IS NULL OR NOT ?3 THEN ?2
                 WHEN instr(' + ' || hardware || ' + ', ' + ' || ?2 || ' + ') THEN hardware
                 ELSE hardware || ' + ' || ?2 END
             WHERE key = ?1 AND status = 'pending'",
            params![training, hardware, resumes],
        )
        .map(drop)
    }

    /// A training, its data's digest and its numerics version.
    pub(super) fn definition(&self, training: Key) -> Result<(Training, Option<String>, u32)> {
        self.one(
            "SELECT seed, settings, c.data, numerics_version
             FROM trainings t JOIN cells c USING (revision, cell)
             JOIN revisions r ON r.key = t.revision WHERE t.key = ?1",
            [training],
            |row| {
                let (seed, settings) = (row.unsigned("seed")?, row.json("settings")?);
                Ok((Training { seed, settings }, row.get("data")?, row.get("numerics_version")?))
            },
        )
    }

    /// One column of the evaluations under a lease, always in the same order.
    pub(super) fn leased_evaluations<T: FromSql>(
        &self,
        training: Key,
        attempt: u32,
        column: &str,
    ) -> Result<Vec<T>> {
        self.all(
            "SELECT key, definition FROM evaluations JOIN conditions USING (revision, cell, ordinal)
             WHERE training = ?1 AND last_attempt = ?2 ORDER BY key",
            params![training, attempt],
            |row| row.get(column),
        )
    }

    pub(crate) fn expire(&self, lease: Lease) -> Result<()> {
        self.end_lease(self.key_of(lease.training)?, lease.attempt, "expired", None)
    }

    pub(crate) fn expire_all(&self) -> Result<()> {
        self.leased_jobs()?.iter().try_for_each(|(_, grant)| self.expire(grant.lease))
    }

    /// Makes this connection see no leases, and leaves them for the next coordinator to honour.
    pub(crate) fn hide_leases(&self) -> Result<()> {
        self.execute("CREATE TEMP TABLE leases AS SELECT * FROM main.leases WHERE 0", []).map(drop)
    }

    pub(super) fn end_lease(
        &self,
        training: Key,
        attempt: u32,
        ending: &str,
        fault: Option<&str>,
    ) -> Result<()> {
        self.execute("DELETE FROM leases WHERE training = ?1", [training])?;
        self.execute(
            "UPDATE attempts SET ending = ?3, fault = ?4 WHERE (training, number) = (?1, ?2)",
            params![training, attempt, ending, fault],
        )
        .map(drop)
    }

    pub(crate) fn charge(&self, training: TrainingId, history: History) -> Result<()> {
        self.execute(
            "UPDATE trainings SET faults = ?2, ran_out_of_memory = ?3 WHERE key = ?1",
            params![self.key_of(training)?, history.faults, history.ran_out_of_memory],
        )
        .map(drop)
    }
}

impl From<Lease> for v1::Lease {
    fn from(lease: Lease) -> Self {
        Self { training: lease.training.to_string(), attempt: lease.attempt }
    }
}

pub(super) fn read_job(row: &Row<'_>) -> rusqlite::Result<Job> {
    Ok(Job {
        training: row.parsed("id")?,
        rank: row.get("position")?,
        needs: row.json("needs")?,
        history: History {
            last_attempt: row.get("last_attempt")?,
            faults: row.get("faults")?,
            ran_out_of_memory: row.get("ran_out_of_memory")?,
        },
    })
}
