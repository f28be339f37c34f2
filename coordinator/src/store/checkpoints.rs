//! Each training's newest checkpoint, and the part of its curve that belongs to it.

use odesweep_proto::blob::Digest;
use odesweep_proto::v1;
use odesweep_sweeps::{Metrics, SeriesPoint};
use rusqlite::params;

use super::columns::{Columns, Json, Text};
use super::{Key, Result, Store};

/// A state of a training that a worker has uploaded.
#[derive(Clone, Copy)]
pub(crate) struct Checkpoint {
    pub(crate) digest: Digest,
    /// How many epochs of the curve lie before it.
    pub(crate) epochs: u32,
    /// Its number under its lease.
    pub(crate) serial: u32,
}

impl Store {
    /// Finds the furthest state that a leased training can go on from, be it its own or that of one with
    /// fewer epochs, and makes its curve end there. Also says whether that state is its last.
    pub(super) fn prepare_to_resume(
        &self,
        training: Key,
        evaluate_every: Option<u32>,
    ) -> Result<(Option<v1::Checkpoint>, bool)> {
        let candidates: Vec<(Key, Digest, u32, bool)> = self.all(
            "SELECT k.training, digest, k.epochs, is_final
             FROM leases l JOIN checkpoints k USING (lineage)
             WHERE l.training = ?1 AND k.goal <= l.goal ORDER BY k.epochs DESC, k.goal DESC",
            [training],
            |row| Ok((row.get(0)?, row.parsed("digest")?, row.get(2)?, row.get(3)?)),
        )?;
        let found = candidates.into_iter().find(|&(_, digest, ..)| self.has_blob(digest));
        let (owner, epochs) = found.map_or((training, 0), |(owner, _, epochs, _)| (owner, epochs));
        if self.has_open_curve(training)? {
            if owner != training {
                let was_due = evaluate_every.is_some_and(|every| epochs.is_multiple_of(every));
                self.inherit_curve(training, owner, (!was_due).then_some(epochs))?;
            }
            let sql = "DELETE FROM epochs WHERE training = ?1 AND number > ?2";
            self.execute(sql, params![training, epochs])?;
        }
        let Some((_, digest, _, is_final)) = found else {
            self.drop_checkpoint(training)?;
            return Ok((None, false));
        };
        if owner != training {
            self.replace_checkpoint(training, digest, epochs)?;
        }
        let checkpoint = v1::Checkpoint { digest: digest.to_string(), epochs, serial: 0 };
        Ok((Some(checkpoint), is_final && owner == training))
    }

    /// A finished training keeps its curve while it is trained again for weights that were freed.
    pub(super) fn has_open_curve(&self, training: Key) -> Result<bool> {
        let sql = "SELECT status = 'pending' FROM trainings WHERE key = ?1";
        self.one(sql, [training], |row| row.get(0))
    }

    /// The owner recorded series in its last epoch, where the longer training may have none to record.
    fn inherit_curve(&self, training: Key, owner: Key, without_series: Option<u32>) -> Result<()> {
        self.execute(
            "REPLACE INTO epochs SELECT ?1, number, metrics FROM epochs WHERE training = ?2",
            [training, owner],
        )?;
        let sql = "SELECT metrics FROM epochs WHERE (training, number) = (?1, ?2)";
        let last: Option<Metrics> =
            self.optional(sql, params![training, without_series], |row| row.json("metrics"))?;
        let Some(mut metrics) = last else { return Ok(()) };
        metrics.retain(|name, _| SeriesPoint::parse(name).is_none());
        let sql = "UPDATE epochs SET metrics = ?3 WHERE (training, number) = (?1, ?2)";
        self.execute(sql, params![training, without_series, Json(&metrics)]).map(drop)
    }

    /// Keeps a checkpoint in place of the training's last, unless it is older or was not uploaded.
    pub(super) fn keep_checkpoint(&self, training: Key, checkpoint: Checkpoint) -> Result<()> {
        let Checkpoint { digest, epochs, serial } = checkpoint;
        let advance = "UPDATE leases SET serial = ?2 WHERE training = ?1 AND serial < ?2";
        if self.has_blob(digest) && self.execute(advance, params![training, serial])? > 0 {
            self.replace_checkpoint(training, digest, epochs)?;
        }
        Ok(())
    }

    fn replace_checkpoint(&self, training: Key, digest: Digest, epochs: u32) -> Result<()> {
        self.drop_checkpoint(training)?;
        self.execute(
            "INSERT INTO checkpoints (training, digest, epochs, lineage, goal)
             SELECT ?1, ?2, ?3, lineage, goal FROM leases WHERE training = ?1",
            params![training, Text(digest), epochs],
        )
        .map(drop)
    }

    /// Its blob is deleted after the commit, unless another training has it too.
    pub(super) fn drop_checkpoint(&self, training: Key) -> Result<()> {
        let sql = "DELETE FROM checkpoints WHERE training = ?1 RETURNING digest";
        let dropped: Option<Digest> = self.optional(sql, [training], |row| row.parsed("digest"))?;
        self.released.borrow_mut().extend(dropped);
        Ok(())
    }

    /// A damaged checkpoint would fail every attempt, where starting afresh succeeds.
    pub(super) fn drop_checkpoint_if_damaged(&self, training: Key) -> Result<()> {
        let sql = "SELECT digest FROM checkpoints WHERE training = ?1";
        let digest = self.optional(sql, [training], |row| row.parsed("digest"))?;
        if let Some(digest) = digest.filter(|&digest| !self.blobs.is_intact(digest)) {
            self.execute("DELETE FROM checkpoints WHERE digest = ?1", [Text(digest)])?;
            self.released.borrow_mut().push(digest);
        }
        Ok(())
    }

    pub(super) fn has_blob(&self, digest: Digest) -> bool {
        self.blobs.path(digest).exists()
    }
}
