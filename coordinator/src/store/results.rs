//! Reading results.

use odesweep_proto::v1::{Curve, Epoch, Metric, ReadWeightsResponse};
use odesweep_sweeps::{Metrics, Row, TrainingId};
use rusqlite::params;

use super::columns::{Columns, Json, StatusName, Text};
use super::{Result, RevisionKey, Store};

/// Few enough to fit in a message, and to keep no worker waiting while they are read.
const ROWS_PER_PAGE: u32 = 1000;

/// Where a page of rows starts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    /// Of a training, and of an evaluation under it.
    position: u32,
    ordinal: u32,
    /// Of the row there, unless that starts a seed.
    condition: u32,
}

impl Store {
    /// The next rows of a revision in the sweep's order, and where those after them start.
    ///
    /// A seed has every condition in turn, and only the first seed's rows have their labels.
    pub(crate) fn rows(
        &self,
        revision: RevisionKey,
        from: Cursor,
    ) -> Result<(Vec<Row>, Option<Cursor>)> {
        let mut next = from;
        let rows = self.all(
            "SELECT p.position, p.cell, pe.ordinal, t.id, e.id, seed,
                    CASE WHEN e.status != 'pending' THEN e.status
                         WHEN pruned_at IS NOT NULL THEN 'pruned'
                         WHEN NOT ?5 THEN 'cancelled'
                         WHEN t.key IN (SELECT training FROM leases) THEN 'running'
                         ELSE 'pending' END,
                    iif(e.status = 'pending', 'stopped early, after epoch ' || pruned_at, e.reason),
                    max(t.attempts, e.attempts), t.hardware, e.hardware, t.metrics, e.metrics,
                    iif(p.position = p.cell, json_patch(c.labels, (
                        SELECT labels FROM conditions d
                        WHERE (d.revision, d.cell, d.ordinal) = (p.revision, p.cell, pe.ordinal))), NULL)
             FROM planned_trainings p CROSS JOIN trainings t ON t.key = p.training
             CROSS JOIN cells c ON (c.revision, c.cell) = (p.revision, p.cell)
             CROSS JOIN planned_evaluations pe ON (pe.revision, pe.position) = (p.revision, p.position)
             CROSS JOIN evaluations e ON e.key = pe.evaluation
             WHERE p.revision = ?1 AND p.position >= ?2 AND (p.position > ?2 OR pe.ordinal >= ?3)
             ORDER BY p.position, pe.ordinal LIMIT ?4",
            params![revision.0, from.position, from.ordinal, ROWS_PER_PAGE, self.terms(revision)?.is_some()],
            |row| {
                let (position, cell, ordinal) = (row.get(0)?, row.get::<_, u32>(1)?, row.get(2)?);
                let condition = if (cell, ordinal) == (0, 0) { 0 } else { next.condition };
                next = Cursor { position, ordinal: ordinal + 1, condition: condition + 1 };
                read_row(row, condition)
            },
        )?;
        let next = (rows.len() == ROWS_PER_PAGE as usize).then_some(next);
        Ok((rows, next))
    }

    /// Those that are `wanted`, or with none wanted all of the revision's.
    pub(crate) fn trainings(
        &self,
        RevisionKey(revision): RevisionKey,
        wanted: Vec<TrainingId>,
    ) -> Result<Vec<TrainingId>> {
        if !wanted.is_empty() {
            return Ok(wanted);
        }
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
            "SELECT number, epochs.metrics FROM epochs JOIN trainings ON key = training WHERE id = ?1 ORDER BY number",
            [Text(training)],
            |row| {
                let metrics =
                    row.json::<Metrics>("metrics")?.into_iter().map(Metric::from).collect();
                Ok(Epoch { number: row.get("number")?, metrics })
            },
        )?;
        Ok(Curve { training: training.to_string(), epochs })
    }
}

/// By position, since looking up names would take most of a large report's time.
fn read_row(row: &rusqlite::Row<'_>, condition: u32) -> rusqlite::Result<Row> {
    Ok(Row {
        training: row.get::<_, Text<_>>(3)?.0,
        evaluation: row.get::<_, Text<_>>(4)?.0,
        seed: row.get::<_, i64>(5)?.cast_unsigned(),
        condition,
        status: row.get::<_, StatusName>(6)?.0,
        reason: row.get(7)?,
        attempts: row.get(8)?,
        hardware: row.get(9)?,
        evaluation_hardware: row.get(10)?,
        metrics_json: [row.get(11)?, row.get(12)?],
        labels: row.get::<_, Option<Json<_>>>(13)?.map(|Json(labels)| labels),
    })
}
