//! Storing the work of a new revision, a batch at a time.

use odesweep_proto::v1::PreviewResponse;
use odesweep_sweeps::{EvaluationId, Needs, PlannedTraining, Status, TrainingId};
use rusqlite::params;

use super::columns::{Columns, Json, Text};
use super::{Key, Result, RevisionKey, Store, Submission};

/// One training of a revision, with its identities worked out.
pub(crate) struct Placement {
    position: u32,
    cell: u32,
    seed: u64,
    training: TrainingId,
    evaluations: Vec<EvaluationId>,
    /// Comes with the cell's first seed.
    description: Option<Box<Cell>>,
}

/// A cell as the store holds it. It is serialised here, away from the engine's thread.
struct Cell {
    needs: Needs,
    data: Option<String>,
    labels: String,
    settings: String,
    /// The labels and the definition of each evaluation.
    conditions: Vec<[String; 2]>,
}

impl Submission {
    /// Expands the sweep and hashes its work, which is most of the cost of submitting.
    pub(crate) fn placements(&self) -> impl Iterator<Item = Placement> {
        let cells = self.sweep.plan().cells as u32;
        self.sweep.trainings().zip(0..).map(move |(planned, position)| {
            let data = self.data.get(&planned.training.settings.data_key()).map(String::as_str);
            let training = planned.training.id(data, self.numerics_version);
            Placement {
                position,
                cell: position % cells,
                seed: planned.training.seed,
                training,
                evaluations: planned
                    .evaluations
                    .iter()
                    .map(|e| e.evaluation.id(training))
                    .collect(),
                description: (position < cells).then(|| Cell::new(&planned, data).into()),
            }
        })
    }
}

impl Cell {
    fn new(planned: &PlannedTraining, data: Option<&str>) -> Self {
        let PlannedTraining { training, needs, labels, evaluations } = planned;
        let conditions =
            evaluations.iter().map(|e| [Json(&e.labels).text(), Json(&e.evaluation).text()]);
        Self {
            needs: *needs,
            data: data.map(str::to_owned),
            labels: Json(labels).text(),
            settings: Json(&training.settings).text(),
            conditions: conditions.collect(),
        }
    }
}

impl Store {
    /// Adds trainings to a draft. Work that is known already is only pointed at.
    pub(crate) fn place(
        &self,
        RevisionKey(revision): RevisionKey,
        batch: &[Placement],
    ) -> Result<()> {
        let statement = |sql| self.connection.prepare_cached(sql);
        let mut add_training = statement(
            "INSERT OR IGNORE INTO trainings (id, revision, cell, seed) VALUES (?1, ?2, ?3, ?4)",
        )?;
        let mut add_evaluation = statement(
            "INSERT OR IGNORE INTO evaluations (training, id, revision, cell, ordinal)
             VALUES (?1, ?2, ?3, ?4, ?5)",
        )?;
        let mut plan_training = statement("INSERT INTO planned_trainings VALUES (?1, ?2, ?3, ?4)")?;
        let mut plan_evaluation =
            statement("INSERT INTO planned_evaluations VALUES (?1, ?2, ?3, ?4)")?;

        for Placement { position, cell, seed, training, evaluations, description } in batch {
            if let Some(description) = description {
                self.insert_cell(revision, *cell, description)?;
            }
            let added = add_training.execute(params![
                Text(training),
                revision,
                cell,
                seed.cast_signed()
            ])?;
            let training = self.new_key(added).map_or_else(|| self.key_of(*training), Ok)?;
            plan_training.execute(params![revision, position, cell, training])?;
            for (&id, ordinal) in evaluations.iter().zip(0_u32..) {
                let added =
                    add_evaluation.execute(params![training, Text(id), revision, cell, ordinal])?;
                let key =
                    self.new_key(added).map_or_else(|| self.evaluation_key(training, id), Ok)?;
                plan_evaluation.execute(params![revision, position, ordinal, key])?;
            }
        }
        Ok(())
    }

    /// Adds the work in a batch that has a result to `known`.
    pub(crate) fn count_known(
        &self,
        batch: &[Placement],
        known: &mut PreviewResponse,
    ) -> Result<()> {
        for Placement { training, evaluations, .. } in batch {
            let sql = "SELECT key, status FROM trainings WHERE id = ?1 AND status != 'pending'";
            let found: Option<(Key, _)> =
                self.optional(sql, [Text(training)], |row| Ok((row.get(0)?, row.status()?)))?;
            let Some((key, status)) = found.filter(|&(_, status)| status != Status::Failed) else {
                continue;
            };
            let sql = "SELECT id FROM evaluations WHERE training = ?1 AND status NOT IN ('pending', 'failed')";
            let done: Vec<EvaluationId> = self.all(sql, [key], |row| row.parsed("id"))?;
            let has_result = |id: &&EvaluationId| status != Status::Succeeded || done.contains(id);
            known.trainings += 1;
            known.evaluations += evaluations.iter().filter(has_result).count() as u64;
        }
        Ok(())
    }

    fn insert_cell(&self, revision: Key, cell: u32, description: &Cell) -> Result<()> {
        let Cell { needs, data, labels, settings, conditions } = description;
        self.execute(
            "INSERT INTO cells VALUES (?1, ?2, ?3, ?4, ?5, ?6, NULL)",
            params![revision, cell, Json(needs), data, labels, settings],
        )?;
        for ([labels, definition], ordinal) in conditions.iter().zip(0_u32..) {
            self.execute(
                "INSERT INTO conditions VALUES (?1, ?2, ?3, ?4, ?5)",
                params![revision, cell, ordinal, labels, definition],
            )?;
        }
        Ok(())
    }

    fn new_key(&self, rows_added: usize) -> Option<Key> {
        (rows_added > 0).then(|| self.connection.last_insert_rowid())
    }

    fn evaluation_key(&self, training: Key, id: EvaluationId) -> Result<Key> {
        let sql = "SELECT key FROM evaluations WHERE training = ?1 AND id = ?2";
        self.one(sql, params![training, Text(id)], |row| row.get(0))
    }
}
