//! How far sweeps have come, and what has gone wrong on the way.

use odesweep_proto::v1::{Attempt, Failure, Lease, Progress, Tally};
use odesweep_sweeps::{Labels, Status, TrainingId};
use rusqlite::{Row, params};

use super::columns::{Columns, Text};
use super::{Result, RevisionKey, Store};

const MAX_CAUSES: u32 = 10;

/// With their logs, this many attempts fit in a message.
const MAX_ATTEMPTS: u32 = 200;

impl Store {
    /// All of a revision's progress that outlasts a coordinator.
    pub(crate) fn progress(&self, revision: RevisionKey) -> Result<Progress> {
        let is_served = self.terms(revision)?.is_some();
        let evaluations = self.tally(revision, "evaluations", is_served)?;
        Ok(Progress {
            revision: Some(self.name(revision)?),
            trainings: Some(self.tally(revision, "trainings", is_served)?),
            evaluations: Some(evaluations),
            failures: if evaluations.failed > 0 { self.failures(revision)? } else { Vec::new() },
            ..Progress::default()
        })
    }

    /// Gives a new revision the counts that triggers then keep.
    pub(super) fn count_afresh(&self, RevisionKey(revision): RevisionKey) -> Result<()> {
        self.execute("DELETE FROM tallies WHERE revision = ?1", [revision])?;
        for (kind, column) in [("trainings", "training"), ("evaluations", "evaluation")] {
            let sql = format!(
                "INSERT INTO tallies SELECT ?1, '{kind}', status, count(*)
                 FROM planned_{kind} p JOIN {kind} ON key = p.{column}
                 WHERE p.revision = ?1 GROUP BY status"
            );
            self.execute(&sql, [revision])?;
        }
        Ok(())
    }

    fn tally(&self, revision: RevisionKey, kind: &str, is_served: bool) -> Result<Tally> {
        let counts = self.all(
            "SELECT status, count FROM tallies WHERE revision = ?1 AND kind = ?2",
            params![revision.0, kind],
            |row| Ok((row.status()?, row.unsigned("count")?)),
        )?;
        let of = |wanted| counts.iter().find(|(status, _)| *status == wanted).map_or(0, |c| c.1);
        let pruned = self.count_pruned(revision, kind)?;
        let unfinished = of(Status::Pending) - pruned;
        Ok(Tally {
            pending: if is_served { unfinished } else { 0 },
            succeeded: of(Status::Succeeded),
            diverged: of(Status::Diverged),
            over_budget: of(Status::OverBudget),
            failed: of(Status::Failed),
            pruned,
            cancelled: if is_served { 0 } else { unfinished },
        })
    }

    fn failures(&self, RevisionKey(revision): RevisionKey) -> Result<Vec<Failure>> {
        self.all(
            "SELECT coalesce(e.reason, '') AS cause, count(DISTINCT t.key) AS count, min(t.id) AS id
             FROM evaluations e CROSS JOIN planned_trainings p USING (training)
             JOIN trainings t ON t.key = e.training
             WHERE e.status = 'failed' AND p.revision = ?1
             GROUP BY cause ORDER BY count DESC, cause LIMIT ?2",
            params![revision, MAX_CAUSES],
            |row| {
                let (reason, example) = (row.get("cause")?, row.get("id")?);
                Ok(Failure { reason, trainings: row.unsigned("count")?, example })
            },
        )
    }

    /// A training's position in a revision, and its place there in words.
    pub(crate) fn place_of(
        &self,
        training: TrainingId,
        revision: RevisionKey,
    ) -> Result<(u32, String)> {
        self.one(
            "SELECT position, labels, seed
             FROM trainings t CROSS JOIN planned_trainings p ON p.training = t.key
             JOIN cells c ON (c.revision, c.cell) = (p.revision, p.cell)
             WHERE id = ?1 AND p.revision = ?2",
            params![Text(training), revision.0],
            |row| Ok((row.get("position")?, label(row)?)),
        )
    }

    /// The newest attempts at the trainings whose identities start so, or else those that have
    /// something to tell.
    pub(crate) fn attempts(
        &self,
        revision: RevisionKey,
        prefix: Option<&str>,
    ) -> Result<Vec<Attempt>> {
        let mut attempts = self.all(
            "SELECT a.*, strftime('%FT%TZ', started, 'unixepoch') AS time, id, labels, seed
             FROM attempts a CROSS JOIN planned_trainings p USING (training)
             JOIN trainings t ON t.key = a.training
             JOIN cells c ON (c.revision, c.cell) = (p.revision, p.cell)
             WHERE p.revision = ?1
               AND iif(?2 IS NULL, fault IS NOT NULL OR log != '', instr(id, ?2) = 1)
             ORDER BY a.key DESC LIMIT ?3",
            params![revision.0, prefix, MAX_ATTEMPTS],
            |row| {
                Ok(Attempt {
                    lease: Some(Lease { training: row.get("id")?, attempt: row.get("number")? }),
                    label: label(row)?,
                    worker: row.get("worker")?,
                    started: row.get("time")?,
                    ending: row.get("ending")?,
                    fault: row.get("fault")?,
                    log: row.get("log")?,
                })
            },
        )?;
        attempts.reverse();
        Ok(attempts)
    }
}

fn label(row: &Row<'_>) -> rusqlite::Result<String> {
    let mut parts: Vec<_> = row.json::<Labels>("labels")?.into_values().collect();
    parts.push(format!("seed {}", row.unsigned("seed")?));
    Ok(parts.join(", "))
}
