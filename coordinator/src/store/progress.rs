//! Counting how far sweeps have come.

use odesweep_proto::v1::{Progress, Running, Tally};
use odesweep_sweeps::Labels;

use super::columns::Columns;
use super::{Result, RevisionKey, Store};

impl Store {
    /// The newest revision of every sweep.
    pub(crate) fn sweeps(&self) -> Result<Vec<Progress>> {
        self.newest()?.into_iter().map(|revision| self.progress(revision)).collect()
    }

    pub(crate) fn progress(&self, revision: RevisionKey) -> Result<Progress> {
        let trainings = "planned_trainings JOIN trainings ON key = training";
        let evaluations = "planned_evaluations JOIN evaluations ON key = evaluation";
        Ok(Progress {
            revision: Some(self.name(revision)?),
            trainings: Some(self.tally(trainings, revision)?),
            evaluations: Some(self.tally(evaluations, revision)?),
            running: self.running(revision)?,
        })
    }

    fn tally(&self, tables: &'static str, RevisionKey(revision): RevisionKey) -> Result<Tally> {
        let sql = format!(
            "SELECT count(*) FILTER (WHERE status = 'pending') AS pending,
                    count(*) FILTER (WHERE status = 'succeeded') AS succeeded,
                    count(*) FILTER (WHERE status = 'diverged') AS diverged,
                    count(*) FILTER (WHERE status = 'over_budget') AS over_budget,
                    count(*) FILTER (WHERE status = 'failed') AS failed
             FROM {tables} WHERE revision = ?1"
        );
        self.one(&sql, [revision], |row| {
            let count = |status: &str| row.get(status).map(i64::cast_unsigned);
            Ok(Tally {
                pending: count("pending")?,
                succeeded: count("succeeded")?,
                diverged: count("diverged")?,
                over_budget: count("over_budget")?,
                failed: count("failed")?,
            })
        })
    }

    fn running(&self, RevisionKey(revision): RevisionKey) -> Result<Vec<Running>> {
        self.all(
            "SELECT id, labels, seed, worker, fraction
             FROM planned_trainings JOIN leases USING (training) JOIN trainings ON key = training
             WHERE revision = ?1 ORDER BY position",
            [revision],
            |row| {
                let mut label: Vec<_> = row.json::<Labels>("labels")?.into_values().collect();
                label.push(format!("seed {}", row.seed()?));
                Ok(Running {
                    training: row.get("id")?,
                    label: label.join(", "),
                    worker: row.get("worker")?,
                    fraction: row.get("fraction")?,
                })
            },
        )
    }
}
