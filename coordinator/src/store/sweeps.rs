//! What a sweep still needs, and changing that.

use odesweep_proto::v1::Revision;
use rusqlite::params;

use super::columns::Columns;
use super::leases::read_job;
use super::{Key, Result, RevisionKey, Store, StoreError};
use crate::scheduler::{Job, SweepKey, Terms};

impl Store {
    /// The sweep that a revision speaks for, unless it is cancelled or replaced.
    pub(crate) fn terms(
        &self,
        RevisionKey(revision): RevisionKey,
    ) -> Result<Option<(SweepKey, Terms)>> {
        self.optional(
            "SELECT s.key, priority, share, resources
             FROM revisions r JOIN sweeps s ON name = sweep AND s.revision = r.key
             WHERE r.key = ?1 AND NOT is_cancelled",
            [revision],
            |row| {
                let (priority, share) = (row.get("priority")?, row.get("share")?);
                let terms = Terms { priority, share, resources: row.json("resources")? };
                Ok((SweepKey(row.get("key")?), terms))
            },
        )
    }

    /// A revision's unfinished jobs, or the one at a position. One that was submitted under another numerics version has
    /// none: today's workers would compute something else under their names.
    pub(crate) fn jobs(
        &self,
        revision: RevisionKey,
        numerics_version: u32,
        position: Option<u32>,
    ) -> Result<Vec<Job>> {
        let [first, last] = position.map_or([0, u32::MAX], |position| [position; 2]);
        self.all(
            "SELECT id, position, needs, last_attempt, faults, ran_out_of_memory
             FROM revisions r CROSS JOIN planned_trainings p ON p.revision = r.key
             JOIN trainings t ON t.key = p.training
             JOIN cells c ON (c.revision, c.cell) = (p.revision, p.cell)
             WHERE r.key = ?1 AND numerics_version = ?2 AND position BETWEEN ?3 AND ?4 AND EXISTS (
                 SELECT 1 FROM planned_evaluations pe JOIN evaluations e ON e.key = pe.evaluation
                 WHERE (pe.revision, pe.position) = (p.revision, p.position)
                   AND e.status = 'pending')
             ORDER BY position",
            params![revision.0, numerics_version, first, last],
            read_job,
        )
    }

    pub(crate) fn cancel(&self, sweep: &str) -> Result<(SweepKey, RevisionKey)> {
        let revision = self.find_newest(sweep)?;
        let sql = "UPDATE sweeps SET is_cancelled = 1 WHERE name = ?1 RETURNING key";
        Ok((self.one(sql, [sweep], |row| row.get(0).map(SweepKey))?, revision))
    }

    /// Makes a sweep's failed work pending again. Returns how many trainings that concerns.
    pub(crate) fn retry(&self, sweep: &str) -> Result<u64> {
        let revision = self.find_newest(sweep)?;
        self.terms(revision)?.ok_or_else(|| StoreError::Cancelled(sweep.into()))?;
        let failed: Vec<Key> = self.all(
            "SELECT DISTINCT training FROM evaluations e WHERE status = 'failed' AND EXISTS (
                 SELECT 1 FROM planned_trainings p WHERE (p.training, p.revision) = (e.training, ?1))",
            [revision.0],
            |row| row.get(0),
        )?;
        for &training in &failed {
            for sql in [
                "UPDATE trainings SET status = 'pending', reason = NULL
                 WHERE key = ?1 AND status = 'failed'",
                "UPDATE evaluations SET status = 'pending', reason = NULL
                 WHERE training = ?1 AND status = 'failed'",
            ] {
                self.execute(sql, [training])?;
            }
            self.drop_checkpoint_if_damaged(training)?;
        }
        Ok(failed.len() as u64)
    }

    fn find_newest(&self, sweep: &str) -> Result<RevisionKey> {
        self.find(&Revision { sweep: sweep.into(), number: None })
    }
}
