//! Reading results.

use odesweep_proto::v1::{Curve, Epoch, Metric, ReadWeightsResponse};
use odesweep_sweeps::{Labels, Metrics, Row, TrainingId};
use rusqlite::params;

use super::columns::{Columns, Json, Text};
use super::{Result, RevisionKey, Store};

/// Few enough to fit in a message, and to keep no worker waiting while they are read.
const ROWS_PER_PAGE: u32 = 1000;

/// Where a page of rows starts: a training's position, and an evaluation's under it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor(u32, u32);

impl Store {
    /// The next rows of a revision in the sweep's order, and where those after them start.
    pub(crate) fn rows(
        &self,
        revision: RevisionKey,
        from: Cursor,
    ) -> Result<(Vec<Row>, Option<Cursor>)> {
        let mut last = from;
        let rows = self.all(
            "SELECT t.id AS training, e.id AS evaluation, seed, hardware, position, pe.ordinal,
                    c.labels AS training_labels, d.labels AS evaluation_labels,
                    t.metrics AS training_metrics, e.metrics AS evaluation_metrics,
                    max(t.attempts, e.attempts) AS attempts,
                    iif(e.status = 'pending', 'stopped early, after epoch ' || pruned_at, e.reason) AS reason,
                    CASE WHEN e.status != 'pending' THEN e.status
                         WHEN pruned_at IS NOT NULL THEN 'pruned'
                         WHEN NOT ?5 THEN 'cancelled'
                         WHEN t.key IN (SELECT training FROM leases) THEN 'running'
                         ELSE 'pending' END AS status
             FROM planned_evaluations pe CROSS JOIN planned_trainings p USING (revision, position)
             JOIN trainings t ON t.key = p.training JOIN evaluations e ON e.key = pe.evaluation
             JOIN cells c ON (c.revision, c.cell) = (p.revision, p.cell)
             JOIN conditions d ON (d.revision, d.cell, d.ordinal) = (p.revision, p.cell, pe.ordinal)
             WHERE pe.revision = ?1 AND (pe.position, pe.ordinal) >= (?2, ?3)
             ORDER BY pe.position, pe.ordinal LIMIT ?4",
            params![revision.0, from.0, from.1, ROWS_PER_PAGE, self.terms(revision)?.is_some()],
            |row| {
                last = Cursor(row.get("position")?, row.get("ordinal")?);
                read_row(row)
            },
        )?;
        let next = (rows.len() == ROWS_PER_PAGE as usize).then_some(Cursor(last.0, last.1 + 1));
        Ok((rows, next))
    }

    pub(crate) fn trainings(&self, RevisionKey(revision): RevisionKey) -> Result<Vec<TrainingId>> {
        self.all(
            "SELECT id FROM planned_trainings p JOIN trainings ON key = training
             WHERE p.revision = ?1 ORDER BY position",
            [revision],
            |row| row.parsed("id"),
        )
    }

    pub(crate) fn weights(&self, training: TrainingId) -> Result<ReadWeightsResponse> {
        let key =
            self.optional("SELECT key FROM trainings WHERE id = ?1", [Text(training)], |row| {
                row.get(0)
            })?;
        let Some(key) = key else { return Ok(ReadWeightsResponse::default()) };
        let sql = "SELECT digest FROM checkpoints WHERE training = ?1 AND is_final";
        let digest = self.optional(sql, [key], |row| row.get(0))?;
        Ok(ReadWeightsResponse { training_json: Json(self.definition(key)?.0).text(), digest })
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
        seed: row.unsigned("seed")?,
        labels,
        status: row.status()?,
        reason: row.get("reason")?,
        attempts: row.get("attempts")?,
        hardware: row.get("hardware")?,
        metrics,
    })
}
