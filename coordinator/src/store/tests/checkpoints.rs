//! Resuming, and freeing.

use std::fs::{self, File};
use std::time::SystemTime;

use super::*;

fn lasting(epochs: u32) -> String {
    format!("{ONE_TRAINING}train: {{epochs: {epochs}}}")
}

#[test]
fn next_attempt_gets_the_newest_checkpoint_and_a_curve_that_ends_there() {
    let store = Fixture::new();
    let revision = store.submit(ONE_TRAINING);
    let (lease, _) = store.lease(revision);
    let (older, newer) = (store.progress_to(lease, 2, 1), store.progress_to(lease, 5, 3));
    for heartbeat in [&older, &newer, &older, &newer] {
        store.record(heartbeat).unwrap();
    }
    store.expire(lease).unwrap();
    store.save();
    assert_eq!(store.blob_count(), 1);

    let (lease, work) = store.lease(revision);
    assert_eq!(work.checkpoint.unwrap().digest, newer.checkpoint.unwrap().digest.to_string());
    assert_eq!((work.is_trained, store.curve_of(lease)), (false, vec![1, 2, 3]));
}

#[test]
fn crash_before_the_commit_keeps_the_older_checkpoint_on_disk() {
    let store = Fixture::new();
    let revision = store.submit(ONE_TRAINING);
    let (lease, _) = store.lease(revision);
    store.record(&store.progress_to(lease, 1, 1)).unwrap();
    store.save();
    store.record(&store.progress_to(lease, 2, 2)).unwrap();

    let store = store.crash();
    store.expire(lease).unwrap();
    assert_eq!(store.lease(revision).1.checkpoint.unwrap().epochs, 1);
}

#[test]
fn longer_training_goes_on_from_a_shorter_one_and_never_the_reverse() {
    let store = Fixture::new();
    let (short, _) = store.lease(store.submit(&lasting(3)));
    store.end(short, Status::Succeeded, 1).unwrap();

    let (long, work) = store.lease(store.submit(&lasting(9)));
    assert_eq!((work.is_trained, work.checkpoint.unwrap().epochs), (false, 3));
    assert_eq!(store.curve_of(long), [1, 2, 3]);
    store.record(&store.progress_to(long, 5, 5)).unwrap();
    store.save();
    assert_eq!(store.blob_count(), 2);

    for unrelated in
        [lasting(2), lasting(9) + "\nseeds: [1]", lasting(9) + "\ngrid: {model: anode}"]
    {
        assert_eq!(store.lease(store.submit(&unrelated)).1.checkpoint, None);
    }
}

#[test]
fn success_without_its_weights_is_refused() {
    let store = Fixture::new();
    let (lease, _) = store.lease(store.submit(ONE_TRAINING));
    let last = store.progress_to(lease, 1, 1);
    fs::remove_file(store.blobs.path(last.checkpoint.unwrap().digest)).unwrap();
    let training =
        Some(Finding { status: Status::Succeeded, reason: None, metrics: Metrics::new() });
    let refusal = store.finish(&last, &Findings { training, ..Findings::default() });
    assert!(matches!(refusal, Err(StoreError::NoWeights)));
}

#[test]
fn retry_forgets_a_damaged_checkpoint() {
    let store = Fixture::new();
    let revision = store.submit(ONE_TRAINING);
    let (lease, _) = store.lease(revision);
    let progress = store.progress_to(lease, 2, 2);
    store.record(&progress).unwrap();
    fs::write(store.blobs.path(progress.checkpoint.unwrap().digest), "damaged").unwrap();
    store.expire(lease).and_then(|()| store.give_up(lease.training)).unwrap();
    assert_eq!(store.statuses(revision), [Status::Failed]);

    assert_eq!(store.retry("s").unwrap(), 1);
    assert_eq!(store.lease(revision).1.checkpoint, None);
}

#[test]
fn collecting_frees_what_is_replaced_or_abandoned_and_the_rest_only_when_asked() {
    let store = Fixture::new();
    for yaml in [lasting(3) + "\nseeds: [1]", lasting(3)] {
        store.end(store.lease(store.submit(&yaml)).0, Status::Succeeded, 1).unwrap();
    }
    let [abandoned, in_flight] = [b"old", b"new"].map(|bytes| store.blobs.insert(bytes).unwrap());
    let file = File::open(store.blobs.path(abandoned)).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();

    assert_eq!((store.collect_garbage(false).unwrap().blobs, store.blob_count()), (2, 2));
    assert_eq!(store.collect_garbage(true).unwrap().blobs, 1);
    assert!(store.has_blob(in_flight));

    let revision = store.submit(&(lasting(3) + "\nevaluate: {integrator: [euler, as_trained]}"));
    assert_eq!(store.statuses(revision), [Status::Pending, Status::Succeeded]);
    let (lease, work) = store.lease(revision);
    assert!(!work.is_trained);
    assert_eq!(store.end(lease, Status::Succeeded, 1).unwrap(), Ending::Complete);
}

#[test]
fn training_again_for_freed_weights_leaves_the_finished_curve_whole() {
    let store = Fixture::new();
    store.end(store.lease(store.submit(&lasting(3))).0, Status::Succeeded, 1).unwrap();
    store.collect_garbage(true).unwrap();
    let revision = store.submit(&(lasting(3) + "\nevaluate: {integrator: [euler]}"));
    let (lease, _) = store.lease(revision);
    store.record(&store.progress_to(lease, 1, 1)).unwrap();
    store.expire(lease).unwrap();
    let (lease, work) = store.lease(revision);
    assert_eq!((work.checkpoint.unwrap().epochs, store.curve_of(lease)), (1, vec![1, 2, 3]));
}

#[test]
fn collecting_keeps_what_a_queued_training_will_go_on_from() {
    let store = Fixture::new();
    store.end(store.lease(store.submit(&lasting(3))).0, Status::Succeeded, 1).unwrap();
    let longer = store.submit(&lasting(9));
    assert_eq!(store.collect_garbage(false).unwrap().blobs, 0);
    assert_eq!(store.lease(longer).1.checkpoint.unwrap().epochs, 3);
}

#[test]
fn longer_training_inherits_only_the_series_that_it_would_have_recorded() {
    for (every, inherited) in [(3, 2), (2, 1)] {
        let store = Fixture::new();
        let sweep =
            |epochs| format!("{ONE_TRAINING}train: {{epochs: {epochs}, evaluate_every: {every}}}");
        let (short, _) = store.lease(store.submit(&sweep(3)));
        let mut last = store.progress_to(short, 3, 3);
        last.epochs[2].1.extend([("loss".to_owned(), 1.0), ("path[0]".to_owned(), 2.0)]);
        store.record(&last).unwrap();
        store.expire(short).unwrap();

        let (long, _) = store.lease(store.submit(&sweep(9)));
        assert_eq!(store.curve(long.training).unwrap().epochs[2].metrics.len(), inherited);
    }
}

#[test]
fn cancelled_sweep_is_not_retried() {
    let store = Fixture::new();
    store.submit(ONE_TRAINING);
    store.cancel("s").unwrap();
    assert!(matches!(store.retry("s"), Err(StoreError::Cancelled(_))));
}
