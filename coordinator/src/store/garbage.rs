//! Deleting blobs. A file goes only after the commit that forgets it, so no crash leaves a row
//! that names a missing one.

use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::io;
use std::path::Path;
use std::time::Duration;

use odesweep_proto::blob::Digest;
use odesweep_proto::v1::CollectGarbageResponse;

use super::columns::{Columns, Text};
use super::{Key, Result, Store, StoreError};

/// A younger file that no row names may be an upload whose call has yet to come.
const ORPHAN_AGE: Duration = Duration::from_secs(3600);

impl Store {
    /// Frees the checkpoints and datasets that the newest revision of no sweep uses, and what
    /// interrupted transfers left. With `all`, a finished training loses its weights too.
    /// A sweep with trainings to do keeps its older revisions' checkpoints, which they may go on from.
    ///
    /// Commits the open transaction, and starts another.
    pub(crate) fn collect_garbage(&self, all: bool) -> Result<CollectGarbageResponse> {
        let unneeded: Vec<Key> = self.all(
            "SELECT training FROM checkpoints k
             WHERE training NOT IN (SELECT training FROM main.leases) AND (
                 NOT EXISTS (
                     SELECT 1 FROM planned_trainings p JOIN revisions r ON r.key = p.revision
                     JOIN sweeps s ON s.name = r.sweep
                     WHERE p.training = k.training AND (s.revision = r.key OR EXISTS (
                         SELECT 1 FROM tallies t WHERE t.count > 0
                         AND (t.revision, t.kind, t.status) = (s.revision, 'trainings', 'pending'))))
                 OR ?1 AND NOT EXISTS (SELECT 1 FROM evaluations e
                                       WHERE e.training = k.training AND status = 'pending'))",
            [all],
            |row| row.get(0),
        )?;
        unneeded.into_iter().try_for_each(|training| self.drop_checkpoint(training))?;
        let mut freed = self.commit()?;
        self.begin()?;

        let named = self.all(
            "SELECT digest FROM checkpoints UNION SELECT value FROM revisions r, json_each(r.data)
             WHERE number IS NULL OR r.key IN (SELECT revision FROM sweeps)",
            [],
            |row| Ok(self.blobs.path(row.parsed("digest")?)),
        )?;
        let named: HashSet<_> = named.into_iter().collect();
        for file in self.blobs.files().map_err(StoreError::Blobs)?.flatten() {
            if !named.contains(&file.path()) && is_old(&file) {
                delete(&file.path(), &mut freed);
            }
        }
        Ok(freed)
    }

    pub(super) fn delete_released(&self) -> Result<CollectGarbageResponse> {
        let mut freed = CollectGarbageResponse::default();
        for digest in self.released.take() {
            if !self.is_checkpoint(digest)? {
                delete(&self.blobs.path(digest), &mut freed);
            }
        }
        Ok(freed)
    }

    fn is_checkpoint(&self, digest: Digest) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM checkpoints WHERE digest = ?1)";
        self.one(sql, [Text(digest)], |row| row.get(0))
    }
}

fn is_old(file: &DirEntry) -> bool {
    let modified = file.metadata().and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ORPHAN_AGE))
}

/// A file that cannot be deleted only takes up space, which is no reason to stop.
fn delete(path: &Path, freed: &mut CollectGarbageResponse) {
    match fs::metadata(path).and_then(|metadata| fs::remove_file(path).map(|()| metadata.len())) {
        Ok(bytes) => (freed.blobs, freed.bytes) = (freed.blobs + 1, freed.bytes + bytes),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => tracing::warn!(?path, "cannot delete a blob: {error}"),
    }
}
