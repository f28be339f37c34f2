//! Submitting sweeps, and finding them again.

use std::collections::BTreeMap;

use odesweep_proto::blob;
use odesweep_proto::v1::{Revision, Source};
use odesweep_sweeps::{DeviceKind, PlannedTraining, Sweep};
use rusqlite::params;
use serde_json::json;

use super::columns::{Json, Text};
use super::{Result, Store, StoreError};

/// A revision's key in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RevisionKey(pub(super) i64);

/// A checked sweep, with all else that decides the identities of its work.
pub(crate) struct Submission {
    pub(crate) source: Source,
    pub(crate) sweep: Sweep,
    /// The digest of each task's dataset, for the tasks that have one.
    pub(crate) data: BTreeMap<String, String>,
    pub(crate) numerics_version: u32,
}

impl Submission {
    fn fingerprint(&self) -> String {
        let parts =
            json!([self.source.yaml, self.source.overrides, self.data, self.numerics_version]);
        blob::digest(parts.to_string().as_bytes()).to_string()
    }
}

impl Store {
    /// Makes this the served revision of its sweep. It is a new one unless it repeats the newest.
    /// Work of its own that had failed gets another chance, since a failure is not a result.
    pub(crate) fn submit(&self, submission: &Submission) -> Result<RevisionKey> {
        let name = submission.sweep.name();
        let mut repeated = self.all(
            "SELECT key FROM newest_revisions n JOIN revisions ON key = n.revision
             WHERE n.sweep = ?1 AND fingerprint = ?2",
            params![name, submission.fingerprint()],
            |row| row.get(0).map(RevisionKey),
        )?;
        let revision = repeated.pop().map_or_else(|| self.insert_revision(submission), Ok)?;
        self.execute("REPLACE INTO served VALUES (?1, ?2)", params![name, revision.0])?;
        self.revive_failures(revision)?;
        self.inherit_outcomes(revision)?;
        Ok(revision)
    }

    fn insert_revision(&self, submission: &Submission) -> Result<RevisionKey> {
        let Submission { source, sweep, .. } = submission;
        let revision = self.one(
            "INSERT INTO revisions (sweep, number, yaml, overrides, fingerprint)
             SELECT ?1, count(*) + 1, ?2, ?3, ?4 FROM revisions WHERE sweep = ?1
             RETURNING key",
            params![sweep.name(), source.yaml, Json(&source.overrides), submission.fingerprint()],
            |row| row.get(0).map(RevisionKey),
        )?;
        for (planned, position) in sweep.trainings().zip(0..) {
            self.insert_planned(submission, revision, position, &planned)?;
        }
        Ok(revision)
    }

    fn insert_planned(
        &self,
        submission: &Submission,
        RevisionKey(revision): RevisionKey,
        position: u32,
        planned: &PlannedTraining,
    ) -> Result<()> {
        let PlannedTraining { training, labels, evaluations } = planned;
        let data = submission.data.get(&training.settings.task.name).map(String::as_str);
        let id = training.id(data, submission.numerics_version);
        let needs_cuda = training.settings.device == Some(DeviceKind::Cuda);
        self.execute(
            "INSERT INTO trainings (id, definition, data, numerics_version, needs_cuda)
             VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING",
            params![Text(id), Json(training), data, submission.numerics_version, needs_cuda],
        )?;
        let key = self.key_of(id)?;
        self.execute(
            "INSERT INTO planned_trainings VALUES (?1, ?2, ?3, ?4, ?5)",
            params![revision, position, key, training.seed.cast_signed(), Json(labels)],
        )?;
        for (planned, ordinal) in evaluations.iter().zip(0_u32..) {
            let evaluation = Text(planned.evaluation.id(id));
            self.execute(
                "INSERT INTO evaluations (id, training, definition)
                 VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
                params![evaluation, key, Json(&planned.evaluation)],
            )?;
            self.execute(
                "INSERT INTO planned_evaluations
                 VALUES (?1, ?2, ?3, (SELECT key FROM evaluations WHERE id = ?4), ?5)",
                params![revision, position, ordinal, evaluation, Json(&planned.labels)],
            )?;
        }
        Ok(())
    }

    fn revive_failures(&self, RevisionKey(revision): RevisionKey) -> Result<()> {
        self.execute(
            "UPDATE trainings SET status = 'pending', reason = NULL WHERE status = 'failed'
             AND key IN (SELECT training FROM planned_trainings WHERE revision = ?1)",
            [revision],
        )?;
        self.execute(
            "UPDATE evaluations SET status = 'pending', reason = NULL WHERE status = 'failed'
             AND key IN (SELECT evaluation FROM planned_evaluations WHERE revision = ?1)",
            [revision],
        )?;
        Ok(())
    }

    /// Settles new evaluations of trainings that are known to leave no weights.
    fn inherit_outcomes(&self, RevisionKey(revision): RevisionKey) -> Result<()> {
        let barren = self.all(
            "SELECT key FROM planned_trainings JOIN trainings ON key = training
             WHERE revision = ?1 AND status NOT IN ('pending', 'succeeded')",
            [revision],
            |row| row.get(0),
        )?;
        barren.into_iter().try_for_each(|training| self.pass_outcome_down(training))
    }

    /// Serves the newest revision of every sweep.
    pub(crate) fn serve_all(&self) -> Result<()> {
        self.execute("REPLACE INTO served SELECT sweep, revision FROM newest_revisions", [])?;
        Ok(())
    }

    pub(crate) fn find(&self, revision: &Revision) -> Result<RevisionKey> {
        let found = self.one(
            "SELECT max(key) FROM revisions WHERE sweep = ?1 AND number = coalesce(?2, number)",
            params![revision.sweep, revision.number],
            |row| row.get::<_, Option<i64>>(0),
        )?;
        match found {
            Some(key) => Ok(RevisionKey(key)),
            None => {
                let newest = self.newest()?.into_iter().map(|key| Ok(self.name(key)?.to_string()));
                let known = newest.collect::<Result<_>>()?;
                Err(StoreError::UnknownSweep { wanted: revision.to_string(), known })
            }
        }
    }

    pub(super) fn newest(&self) -> Result<Vec<RevisionKey>> {
        self.all("SELECT revision FROM newest_revisions ORDER BY sweep", [], |row| {
            row.get(0).map(RevisionKey)
        })
    }

    pub(super) fn name(&self, RevisionKey(revision): RevisionKey) -> Result<Revision> {
        self.one("SELECT sweep, number FROM revisions WHERE key = ?1", [revision], |row| {
            Ok(Revision { sweep: row.get("sweep")?, number: row.get("number")? })
        })
    }
}
