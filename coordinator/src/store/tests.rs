use std::collections::BTreeMap;

use odesweep_proto::blob;
use odesweep_proto::v1::{Revision, Source};
use odesweep_sweeps::{Metrics, Registry, Status, Sweep};
use tempfile::TempDir;

use super::*;
use crate::scheduler::{Ending, Lease};

const NUMERICS: u32 = 1;
const ONE_TRAINING: &str = "name: s\ntask: point_cloud\n";
const TWO_EVALUATIONS: &str =
    "name: s\ntask: point_cloud\nevaluate: {integrator: [euler, as_trained]}";

fn open(folder: &TempDir) -> Result<Store> {
    Store::open(&folder.path().join("store.sqlite"), Duration::ZERO)
}

fn new_store() -> (TempDir, Store) {
    let folder = TempDir::new().unwrap();
    let store = open(&folder).unwrap();
    (folder, store)
}

fn submission(yaml: &str) -> Submission {
    Submission {
        source: Source { yaml: yaml.into(), overrides: Vec::new() },
        sweep: Sweep::parse(yaml, &[], &Registry::builtin()).unwrap(),
        data: BTreeMap::new(),
        numerics_version: NUMERICS,
    }
}

fn lease_next(store: &Store) -> Lease {
    let job = store.wanted_jobs(NUMERICS).unwrap()[0];
    let lease = Lease { training: job.training, attempt: job.last_attempt + 1 };
    store.grant(lease, "worker").unwrap();
    lease
}

fn finding(status: Status) -> Finding {
    Finding { status, reason: None, metrics: Metrics::new() }
}

fn success(evaluations: usize) -> Findings {
    Findings {
        training: Some(finding(Status::Succeeded)),
        checkpoint: Some(blob::digest(b"weights")),
        evaluations: (0..evaluations).map(|_| finding(Status::Succeeded)).collect(),
        fault: None,
    }
}

fn statuses(store: &Store, revision: RevisionKey) -> Vec<Status> {
    store.results(revision).unwrap().1.iter().map(|row| row.status).collect()
}

#[test]
fn store_from_a_later_release_is_refused_by_its_format() {
    let (folder, store) = new_store();
    store.connection.pragma_update(None, "user_version", 99).unwrap();
    drop(store);
    assert!(matches!(open(&folder), Err(StoreError::Newer { format: 99, .. })));
}

#[test]
fn open_store_is_locked_and_uses_no_shared_memory() {
    let (folder, store) = new_store();
    store.submit(&submission(ONE_TRAINING)).unwrap();
    assert!(matches!(open(&folder), Err(StoreError::InUse(_))));
    assert!(folder.path().join("store.sqlite-wal").exists());
    assert!(!folder.path().join("store.sqlite-shm").exists());
}

#[test]
fn only_committed_work_survives() {
    let (folder, store) = new_store();
    store.begin().unwrap();
    let committed = store.submit(&submission(ONE_TRAINING)).unwrap();
    store.commit().unwrap();
    store.begin().unwrap();
    store.submit(&submission(TWO_EVALUATIONS)).unwrap();
    drop(store);
    assert_eq!(open(&folder).unwrap().newest().unwrap(), [committed]);
}

#[test]
fn edit_or_new_data_makes_a_revision_and_repeating_does_not() {
    let (_folder, store) = new_store();
    let first = store.submit(&submission(ONE_TRAINING)).unwrap();
    assert_eq!(store.submit(&submission(ONE_TRAINING)).unwrap(), first);
    store.submit(&submission(TWO_EVALUATIONS)).unwrap();
    let data = BTreeMap::from([("point_cloud".into(), "digest".into())]);
    let third = store.submit(&Submission { data, ..submission(TWO_EVALUATIONS) }).unwrap();

    let find = |number| store.find(&Revision { sweep: "s".into(), number });
    assert_eq!(
        [find(Some(1)), find(Some(3)), find(None)].map(Result::unwrap),
        [first, third, third]
    );
    assert!(matches!(find(Some(4)), Err(StoreError::UnknownSweep { .. })));
    assert_ne!(store.trainings(first).unwrap(), store.trainings(third).unwrap());
}

#[test]
fn work_of_a_replaced_revision_or_of_other_numerics_is_not_wanted() {
    let (_folder, store) = new_store();
    store.submit(&submission("name: s\ntask: point_cloud\nseeds: 5")).unwrap();
    assert_eq!(store.wanted_jobs(NUMERICS).unwrap().len(), 5);
    store.submit(&submission(ONE_TRAINING)).unwrap();
    assert_eq!(store.wanted_jobs(NUMERICS).unwrap().len(), 1);
    assert_eq!(store.wanted_jobs(NUMERICS + 1).unwrap(), []);
}

#[test]
fn first_seed_of_every_cell_is_ranked_before_any_second() {
    let (_folder, store) = new_store();
    let yaml = "name: s\ntask: point_cloud\nseeds: 2\ngrid: {model: [node, anode]}";
    let (_, rows) = store.results(store.submit(&submission(yaml)).unwrap()).unwrap();
    let mut jobs = store.wanted_jobs(NUMERICS).unwrap();
    jobs.sort_by_key(|job| job.rank);
    let seed_of = |training| rows.iter().find(|row| row.training == training).unwrap().seed;
    assert_eq!(jobs.iter().map(|job| seed_of(job.training)).collect::<Vec<_>>(), [0, 0, 1, 1]);
}

#[test]
fn evaluation_added_during_a_lease_waits_for_the_next() {
    let (_folder, store) = new_store();
    store.submit(&submission(ONE_TRAINING)).unwrap();
    let lease = lease_next(&store);
    let revision = store.submit(&submission(TWO_EVALUATIONS)).unwrap();
    assert!(matches!(store.finish(lease, &success(2)), Err(StoreError::MismatchedOutcomes)));
    assert_eq!(store.finish(lease, &success(1)).unwrap(), Ending::Unfinished);
    assert_eq!(statuses(&store, revision), [Status::Pending, Status::Succeeded]);
}

#[test]
fn new_evaluation_of_a_diverged_training_is_diverged_at_once() {
    let (_folder, store) = new_store();
    store.submit(&submission(ONE_TRAINING)).unwrap();
    let diverged = Findings { training: Some(finding(Status::Diverged)), ..Findings::default() };
    assert_eq!(store.finish(lease_next(&store), &diverged).unwrap(), Ending::Complete);
    let revision = store.submit(&submission(TWO_EVALUATIONS)).unwrap();
    assert_eq!(statuses(&store, revision), [Status::Diverged; 2]);
    assert_eq!(store.wanted_jobs(NUMERICS).unwrap(), []);
}

#[test]
fn faults_are_remembered_across_restarts() {
    let (folder, store) = new_store();
    store.submit(&submission(ONE_TRAINING)).unwrap();
    let fault = Findings { fault: Some("out of memory".into()), ..Findings::default() };
    assert_eq!(store.finish(lease_next(&store), &fault).unwrap(), Ending::Fault);
    drop(store);
    let store = open(&folder).unwrap();
    store.serve_all().unwrap();
    let job = store.wanted_jobs(NUMERICS).unwrap()[0];
    assert_eq!((job.faults, job.last_attempt), (1, 1));
}

#[test]
fn curve_repeats_no_epoch_and_keeps_none_from_an_abandoned_attempt() {
    let (_folder, store) = new_store();
    store.submit(&submission(ONE_TRAINING)).unwrap();
    let epochs = |numbers: &[u32]| numbers.iter().map(|&n| (n, Metrics::new())).collect::<Vec<_>>();
    let training = lease_next(&store).training;
    store.record_progress(training, 0.9, &epochs(&[1, 2, 3, 4])).unwrap();
    store.end_lease(training).unwrap();
    lease_next(&store);
    store.record_progress(training, 0.2, &epochs(&[1])).unwrap();
    store.record_progress(training, 0.4, &epochs(&[1, 2])).unwrap();
    let curve = store.curve(training).unwrap();
    assert_eq!(curve.epochs.iter().map(|epoch| epoch.number).collect::<Vec<_>>(), [1, 2]);
}
