//! The file: its format, its lock and what outlasts a crash.

use super::*;
use crate::scheduler::History;

const ADD_NOTES: &str = "ALTER TABLE sweeps ADD COLUMN notes TEXT NOT NULL DEFAULT 'none'";

fn open_with(later: &[&str], root: &TempDir) -> Result<Store> {
    Store::open_as(&[MIGRATIONS, later].concat(), &Folder::new(root.path()), Duration::ZERO)
}

fn closed_with_a_sweep() -> TempDir {
    let store = Fixture::new();
    store.submit(ONE_TRAINING);
    store.save();
    store.root
}

#[test]
fn migration_runs_once_keeps_the_data_and_shuts_out_older_releases() {
    let root = closed_with_a_sweep();
    for _ in 0..2 {
        let store = open_with(&[ADD_NOTES], &root).unwrap();
        let row = store.one("SELECT name, notes FROM sweeps", [], |row| row.try_into());
        assert_eq!(row.ok(), Some(("s".to_owned(), "none".to_owned())));
    }
    let refusal = open(&root).err().unwrap().to_string();
    assert!(refusal.contains(&format!("store.sqlite has format {}", MIGRATIONS.len() + 1)));
}

#[test]
fn failed_migration_leaves_the_old_format_whole() {
    let root = closed_with_a_sweep();
    assert!(open_with(&[ADD_NOTES, "DROP TABLE absent"], &root).is_err());
    assert_eq!(open(&root).unwrap().newest().unwrap().len(), 1);
    assert!(open_with(&[ADD_NOTES], &root).is_ok());
}

#[test]
fn open_store_is_locked_and_uses_no_shared_memory() {
    let store = Fixture::new();
    assert!(matches!(open(&store.root), Err(StoreError::InUse(_))));
    assert!(store.root.path().join("store.sqlite-wal").exists());
    assert!(!store.root.path().join("store.sqlite-shm").exists());
}

#[test]
fn crash_in_the_middle_of_a_submission_leaves_no_part_of_it() {
    let store = Fixture::new();
    let whole = store.submit(ONE_TRAINING);
    let large = submission("name: s\ntask: point_cloud\nseeds: 4");
    let draft = store.draft(&large).unwrap().unwrap();
    store.place(draft, &large.placements().take(2).collect::<Vec<_>>()).unwrap();
    store.save();

    let store = store.crash();
    assert_eq!(store.newest().unwrap(), [whole]);
    let again = store.take(&large);
    assert_eq!(store.name(again).unwrap().number, Some(2));
    assert_eq!(store.statuses(again), [Status::Pending; 4]);
}

#[test]
fn leases_and_faults_outlast_a_crash() {
    let store = Fixture::new();
    let (lease, _) = store.lease(store.submit(ONE_TRAINING));
    let history = History { last_attempt: 1, faults: 2, ran_out_of_memory: true };
    store.charge(lease.training, history).unwrap();
    store.save();
    store.expire(lease).unwrap();

    let (job, grant) = store.crash().leased_jobs().unwrap().remove(0);
    assert_eq!((job.history, grant.lease), (history, lease));
}
