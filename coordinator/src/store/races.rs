//! What early stopping reads from the curves, and which cells it has pruned.

use odesweep_sweeps::report::StopEarly;
use odesweep_sweeps::{Metrics, Status, TrainingId};
use rusqlite::params;

use super::columns::Columns;
use super::{Result, RevisionKey, Store};
use crate::scheduler::{Entrant, Standing};

impl Store {
    pub(crate) fn stop_early(
        &self,
        RevisionKey(revision): RevisionKey,
    ) -> Result<Option<StopEarly>> {
        self.one("SELECT stop_early FROM revisions WHERE key = ?1", [revision], |row| {
            row.json("stop_early")
        })
    }

    pub(crate) fn entrants(
        &self,
        revision: RevisionKey,
        rules: &StopEarly,
    ) -> Result<Vec<Entrant>> {
        let places = self.all(
            "SELECT id, position, p.cell FROM planned_trainings p JOIN trainings ON key = training
             WHERE p.revision = ?1",
            [revision.0],
            |row| Ok((row.parsed("id")?, row.get("position")?, row.get("cell")?)),
        )?;
        let entrant = |(training, position, cell)| {
            Ok(Entrant { training, position, cell, standing: self.standing(training, rules)? })
        };
        places.into_iter().map(entrant).collect()
    }

    /// A program may report only now and then, so a rung's score is the first from there to the next.
    pub(crate) fn standing(&self, training: TrainingId, rules: &StopEarly) -> Result<Standing> {
        let key = self.key_of(training)?;
        let (status, reached): (_, Option<u32>) = self.one(
            "SELECT status, (SELECT max(number) FROM epochs WHERE training = ?1) FROM trainings WHERE key = ?1",
            [key],
            |row| Ok((row.status()?, row.get(1)?)),
        )?;
        let score = |rung: u32| {
            let mut statement = self.connection.prepare_cached(
                "SELECT metrics FROM epochs WHERE training = ?1 AND number >= ?2 AND number < ?3 ORDER BY number",
            )?;
            let next = rung.saturating_mul(rules.factor);
            let measured = |row: &rusqlite::Row<'_>| {
                Ok(row.json::<Metrics>("metrics")?.get(&rules.metric).copied())
            };
            let first = statement
                .query_map(params![key, rung, next], measured)?
                .find_map(Result::transpose);
            Ok(first.transpose()?)
        };
        Ok(Standing {
            scores: rules
                .rungs()
                .take_while(|&rung| Some(rung) <= reached)
                .map(score)
                .collect::<Result<_>>()?,
            has_ended: status != Status::Pending,
            is_lost: matches!(status, Status::Diverged | Status::OverBudget | Status::Failed),
        })
    }

    pub(crate) fn unprune(&self, RevisionKey(revision): RevisionKey) -> Result<()> {
        let sql = "UPDATE cells SET pruned_at = NULL WHERE revision = ?1 AND pruned_at IS NOT NULL";
        self.execute(sql, [revision]).map(drop)
    }

    /// Marks cells, each with an epoch, or unmarks them. Their work stays pending for any other sweep.
    pub(crate) fn prune(
        &self,
        RevisionKey(revision): RevisionKey,
        cells: &[(u32, Option<u32>)],
    ) -> Result<()> {
        let sql = "UPDATE cells SET pruned_at = ?3 WHERE (revision, cell) = (?1, ?2)";
        cells.iter().try_for_each(|(cell, epoch)| {
            self.execute(sql, params![revision, cell, epoch]).map(drop)
        })
    }

    /// How many pending `trainings`, or `evaluations`, belong to pruned cells.
    pub(super) fn count_pruned(
        &self,
        RevisionKey(revision): RevisionKey,
        kind: &str,
    ) -> Result<u64> {
        let sql =
            "SELECT EXISTS (SELECT 1 FROM cells WHERE revision = ?1 AND pruned_at IS NOT NULL)";
        if !self.one(sql, [revision], |row| row.get::<_, bool>(0))? {
            return Ok(0);
        }
        let work = match kind {
            "trainings" => "JOIN trainings w ON w.key = p.training",
            _ => {
                "JOIN planned_evaluations USING (revision, position) JOIN evaluations w ON w.key = evaluation"
            }
        };
        let sql = format!(
            "SELECT count(*) AS count FROM planned_trainings p CROSS JOIN cells USING (revision, cell) {work}
             WHERE p.revision = ?1 AND pruned_at IS NOT NULL AND w.status = 'pending'"
        );
        self.one(&sql, [revision], |row| row.unsigned("count"))
    }
}
