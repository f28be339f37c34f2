//! Making revisions, and finding them again.
//!
//! A revision starts as a draft, which nothing serves or shows. So a large sweep can be stored in
//! many short transactions, and a crash between two of them leaves no half of a sweep.

use std::collections::BTreeMap;

use odesweep_proto::v1::{Provenance, Revision, Source};
use odesweep_sweeps::Sweep;
use rusqlite::params;

use super::columns::{Columns, Json};
use super::{Result, Store, StoreError};

/// A revision's key in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RevisionKey(pub(super) i64);

/// A checked sweep, with all else that decides the identities of its work.
pub(crate) struct Submission {
    pub(crate) source: Source,
    pub(crate) sweep: Sweep,
    /// The digest of each task's dataset, for the tasks that have one, and of each upload.
    pub(crate) data: BTreeMap<String, String>,
    pub(crate) numerics_version: u32,
    pub(crate) priority: Option<i32>,
    pub(crate) share: Option<u32>,
}

impl Store {
    /// Starts a revision, unless the submission repeats the newest of its sweep.
    pub(crate) fn draft(&self, submission: &Submission) -> Result<Option<RevisionKey>> {
        if self.repeated(submission)?.is_some() {
            return Ok(None);
        }
        let Submission { source, sweep, data, numerics_version, .. } = submission;
        let (overrides, resources) = (Json(&source.overrides), Json(sweep.resources()));
        self.optional(
            "INSERT INTO revisions (sweep, yaml, overrides, resources, data, numerics_version, stop_early)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) RETURNING key",
            params![sweep.name(), source.yaml, overrides, resources, Json(data), numerics_version, Json(sweep.stop_early())],
            |row| row.get(0).map(RevisionKey),
        )
    }

    /// Makes the submission its sweep's newest revision, and takes back any cancelling.
    pub(crate) fn publish(
        &self,
        submission: &Submission,
        draft: Option<RevisionKey>,
    ) -> Result<RevisionKey> {
        let name = submission.sweep.name();
        let revision = match self.repeated(submission)? {
            Some(revision) => revision,
            None => self.complete(draft.ok_or(StoreError::Overtaken)?, name)?,
        };
        self.execute(
            "INSERT INTO sweeps (name, revision, priority, share)
             VALUES (?1, ?2, coalesce(?3, 0), coalesce(?4, 1))
             ON CONFLICT DO UPDATE SET revision = ?2, is_cancelled = 0,
                 priority = coalesce(?3, priority), share = coalesce(?4, share)",
            params![name, revision.0, submission.priority, submission.share],
        )?;
        Ok(revision)
    }

    fn repeated(&self, submission: &Submission) -> Result<Option<RevisionKey>> {
        let Submission { source, sweep, data, numerics_version, .. } = submission;
        self.optional(
            "SELECT r.key FROM sweeps s JOIN revisions r ON r.key = s.revision
             WHERE (name, yaml, overrides, data, numerics_version) = (?1, ?2, ?3, ?4, ?5)",
            params![
                sweep.name(),
                source.yaml,
                Json(&source.overrides),
                Json(data),
                numerics_version
            ],
            |row| row.get(0).map(RevisionKey),
        )
    }

    fn complete(&self, draft: RevisionKey, name: &str) -> Result<RevisionKey> {
        self.execute(
            "UPDATE revisions SET number = (SELECT count(number) + 1 FROM revisions WHERE sweep = ?2)
             WHERE key = ?1",
            params![draft.0, name],
        )?;
        let without_weights = self.all(
            "SELECT key FROM planned_trainings p JOIN trainings ON key = training
             WHERE p.revision = ?1 AND status NOT IN ('pending', 'succeeded')",
            [draft.0],
            |row| row.get(0),
        )?;
        without_weights.into_iter().try_for_each(|training| self.pass_outcome_down(training))?;
        self.count_afresh(draft)?;
        Ok(draft)
    }

    pub(crate) fn find(&self, revision: &Revision) -> Result<RevisionKey> {
        let found = self.optional(
            "SELECT key FROM revisions WHERE sweep = ?1 AND number = coalesce(?2, number)
             ORDER BY number DESC LIMIT 1",
            params![revision.sweep, revision.number],
            |row| row.get(0).map(RevisionKey),
        )?;
        match found {
            Some(key) => Ok(key),
            None => {
                let newest = self.newest()?.into_iter().map(|key| Ok(self.name(key)?.to_string()));
                let known = newest.collect::<Result<_>>()?;
                Err(StoreError::UnknownSweep { wanted: revision.to_string(), known })
            }
        }
    }

    /// The newest revision of every sweep, in the order of their names.
    pub(crate) fn newest(&self) -> Result<Vec<RevisionKey>> {
        self.all("SELECT revision FROM sweeps ORDER BY name", [], |row| row.get(0).map(RevisionKey))
    }

    fn source(&self, RevisionKey(revision): RevisionKey) -> Result<Source> {
        self.one("SELECT yaml, overrides FROM revisions WHERE key = ?1", [revision], |row| {
            Ok(Source { yaml: row.get("yaml")?, overrides: row.json("overrides")? })
        })
    }

    pub(crate) fn provenance(&self, revision: RevisionKey) -> Result<Provenance> {
        let sql = "SELECT data, numerics_version FROM revisions WHERE key = ?1";
        let (data, numerics_version) = self
            .one(sql, [revision.0], |row| Ok((row.json("data")?, row.get("numerics_version")?)))?;
        let (source, revision) = (Some(self.source(revision)?), Some(self.name(revision)?));
        Ok(Provenance { revision, source, data, numerics_version })
    }

    pub(super) fn name(&self, RevisionKey(revision): RevisionKey) -> Result<Revision> {
        self.one("SELECT sweep, number FROM revisions WHERE key = ?1", [revision], |row| {
            Ok(Revision { sweep: row.get("sweep")?, number: row.get("number")? })
        })
    }
}
