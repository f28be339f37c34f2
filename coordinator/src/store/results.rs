//! Reading results.

use odesweep_proto::v1::{Curve, Epoch, Metric, Source};
use odesweep_sweeps::{Labels, Metrics, Row, TrainingId};

use super::columns::Columns;
use super::{Result, RevisionKey, Store};

impl Store {
    /// A revision's source, and a row for each of its evaluations, in the sweep's order.
    pub(crate) fn results(&self, RevisionKey(revision): RevisionKey) -> Result<(Source, Vec<Row>)> {
        let source =
            self.one("SELECT yaml, overrides FROM revisions WHERE key = ?1", [revision], |row| {
                Ok(Source { yaml: row.get("yaml")?, overrides: row.json("overrides")? })
            })?;
        let rows = self.all(
            "SELECT t.id AS training, e.id AS evaluation, seed, e.reason,
                    pt.labels AS training_labels, pe.labels AS evaluation_labels,
                    t.metrics AS training_metrics, e.metrics AS evaluation_metrics,
                    max(t.attempts, e.attempts) AS attempts,
                    iif(e.status = 'pending' AND t.key IN (SELECT training FROM leases),
                        'running', e.status) AS status
             FROM planned_evaluations pe JOIN planned_trainings pt USING (revision, position)
             JOIN trainings t ON t.key = pt.training JOIN evaluations e ON e.key = pe.evaluation
             WHERE revision = ?1 ORDER BY position, ordinal",
            [revision],
            read_row,
        )?;
        Ok((source, rows))
    }

    pub(crate) fn trainings(&self, RevisionKey(revision): RevisionKey) -> Result<Vec<TrainingId>> {
        self.all(
            "SELECT id FROM planned_trainings JOIN trainings ON key = training
             WHERE revision = ?1 ORDER BY position",
            [revision],
            |row| row.parsed("id"),
        )
    }

    pub(crate) fn curve(&self, training: TrainingId) -> Result<Curve> {
        let epochs = self.all(
            "SELECT number, metrics FROM epochs WHERE training = ?1 ORDER BY number",
            [self.key_of(training)?],
            |row| {
                let metrics =
                    row.json::<Metrics>("metrics")?.into_iter().map(Metric::from).collect();
                Ok(Epoch { number: row.get("number")?, metrics })
            },
        )?;
        Ok(Curve { training: training.to_string(), epochs })
    }
}

fn read_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    let mut labels: Labels = row.json("training_labels")?;
    labels.extend(row.json::<Labels>("evaluation_labels")?);
    let mut metrics: Metrics = row.json("training_metrics")?;
    metrics.extend(row.json::<Metrics>("evaluation_metrics")?);
    Ok(Row {
        training: row.parsed("training")?,
        evaluation: row.parsed("evaluation")?,
        seed: row.seed()?,
        labels,
        status: row.status()?,
        reason: row.get("reason")?,
        attempts: row.get("attempts")?,
        metrics,
    })
}
