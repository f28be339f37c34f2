//! Everything that a coordinator remembers, in one SQLite file and a folder of blobs.

mod checkpoints;
mod columns;
mod error;
mod garbage;
mod leases;
mod outcomes;
mod plans;
mod progress;
mod races;
mod results;
mod revisions;
mod sweeps;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use odesweep_proto::blob::{BlobFolder, Digest};
use odesweep_proto::v1::CollectGarbageResponse;
use odesweep_sweeps::TrainingId;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Params, Row};

pub(crate) use self::checkpoints::Checkpoint;
use self::columns::Text;
pub use self::error::StoreError;
pub(crate) use self::outcomes::{Finding, Findings, Heartbeat};
pub(crate) use self::plans::Placement;
pub(crate) use self::results::Cursor;
pub(crate) use self::revisions::{RevisionKey, Submission};
use crate::Folder;

/// Each script takes a store from one format to the next. The format is how many have been run.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];

const LOCK_PAUSE: Duration = Duration::from_millis(3);

/// What tables call a training or an evaluation. It never leaves the store.
type Key = i64;

type Result<T, E = StoreError> = std::result::Result<T, E>;

/// The only connection to a store. Its lock is what keeps a second coordinator out of the folder.
pub(crate) struct Store {
    connection: Connection,
    blobs: BlobFolder,
    /// The blobs that the open transaction has let go of.
    released: RefCell<Vec<Digest>>,
}

impl Store {
    /// Opens or makes a store, waiting up to `patience` for another process to let go of it.
    pub(crate) fn open(folder: &Folder, patience: Duration) -> Result<Self> {
        Self::open_as(MIGRATIONS, folder, patience)
    }

    /// All migrations share one transaction, so a store is in its old format or in the newest.
    fn open_as(migrations: &[&str], folder: &Folder, patience: Duration) -> Result<Self> {
        let (path, start) = (folder.store(), Instant::now());
        // SQLite's own waiting will not do. In exclusive mode a connection keeps its read lock,
        // so of two that open together, each would wait for the other.
        let connection = loop {
            match Self::lock(&path) {
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {}
                locked => break locked?,
            }
            if start.elapsed() >= patience {
                return Err(StoreError::InUse(path));
            }
            thread::sleep(LOCK_PAUSE);
        };
        let blobs = BlobFolder::open(&folder.blobs()).map_err(StoreError::Blobs)?;
        let store = Self { connection, blobs, released: RefCell::default() };
        let format: u32 = store.one("PRAGMA user_version", [], |row| row.get(0))?;
        let Some(due) = migrations.get(format as usize..) else {
            return Err(StoreError::Newer { path, format, known: migrations.len() });
        };
        for (script, format) in due.iter().zip(format + 1..) {
            store.connection.execute_batch(script)?;
            store.connection.pragma_update(None, "user_version", format)?;
        }
        store.commit()?;
        Ok(store)
    }

    fn lock(path: &Path) -> rusqlite::Result<Connection> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(Duration::ZERO)?;
        connection.set_prepared_statement_cache_capacity(128);
        // Otherwise a statement is planned again whenever a value that it compares changes.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        // With exclusive locking set first, the write-ahead log's index lives in this process
        // instead of in shared memory, which NFS does not keep coherent.
        connection.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE;
             PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             PRAGMA foreign_keys = ON;
             PRAGMA temp_store = MEMORY;
             PRAGMA cache_size = -65536;
             PRAGMA journal_size_limit = 67108864;
             BEGIN EXCLUSIVE;",
        )?;
        Ok(connection)
    }

    pub(crate) fn blobs(&self) -> &BlobFolder {
        &self.blobs
    }

    /// Starts a transaction, which is undone unless [`commit`](Self::commit) follows.
    pub(crate) fn begin(&self) -> Result<()> {
        self.execute("BEGIN", []).map(drop)
    }

    /// Returns once the transaction would survive a power cut, with the space that it freed.
    pub(crate) fn commit(&self) -> Result<CollectGarbageResponse> {
        self.execute("COMMIT", [])?;
        self.delete_released()
    }

    /// Grows with every row that is written.
    pub(crate) fn changes(&self) -> u64 {
        self.connection.total_changes()
    }

    fn key_of(&self, training: TrainingId) -> Result<Key> {
        self.one("SELECT key FROM trainings WHERE id = ?1", [Text(training)], |row| row.get(0))
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, read)?)
    }

    fn optional<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, read)?.pop())
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_map(params, read)?.collect::<Result<_, _>>()?)
    }
}
