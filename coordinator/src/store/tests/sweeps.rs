//! Revisions, and the statuses of their work.

use odesweep_proto::v1::Revision;

use super::*;

#[test]
fn edit_or_new_data_makes_a_revision_and_repeating_does_not() {
    let store = Fixture::new();
    let first = store.submit(ONE_TRAINING);
    assert_eq!(store.submit(ONE_TRAINING), first);
    store.submit(TWO_EVALUATIONS);
    let data = BTreeMap::from([("point_cloud".into(), "digest".into())]);
    let third = store.take(&Submission { data, ..submission(TWO_EVALUATIONS) });

    let find = |number| store.find(&Revision { sweep: "s".into(), number });
    assert_eq!(
        [find(Some(1)), find(Some(3)), find(None)].map(Result::unwrap),
        [first, third, third]
    );
    assert!(matches!(find(Some(4)), Err(StoreError::UnknownSweep { .. })));
    assert_ne!(
        store.trainings(first, Vec::new()).unwrap(),
        store.trainings(third, Vec::new()).unwrap()
    );
}

#[test]
fn work_of_other_numerics_is_not_handed_out() {
    let store = Fixture::new();
    assert_eq!(store.jobs(store.submit(ONE_TRAINING), NUMERICS + 1, None).unwrap(), []);
}

#[test]
fn rows_come_in_pages_with_the_first_seed_of_every_cell_before_any_second() {
    let store = Fixture::new();
    let yaml = "name: s\ntask: point_cloud\nseeds: 200\ngrid: {model: [node, anode]}\n\
                evaluate: {integrator: [euler, rk4, as_trained]}";
    let revision = store.submit(yaml);
    let (mut rows, next) = store.rows(revision, Cursor::default()).unwrap();
    let (rest, end) = store.rows(revision, next.unwrap()).unwrap();
    rows.extend(rest);
    assert!(end.is_none());

    let sweep = submission(yaml).sweep;
    assert!(rows.iter().map_while(|row| row.labels.clone()).eq(sweep.conditions()));
    assert!(rows.iter().map(|row| row.condition).eq((0..1200).map(|row| row % 6)));
    assert!(rows.iter().map(|row| row.seed).eq((0..1200).map(|row| row / 6)));
    let ranked = store.jobs(revision, NUMERICS, None).unwrap().into_iter().map(|job| job.training);
    assert!(ranked.eq(rows.iter().step_by(3).map(|row| row.training)));
}

#[test]
fn evaluation_added_during_a_lease_waits_for_the_next() {
    let store = Fixture::new();
    let first = store.submit(ONE_TRAINING);
    let (lease, _) = store.lease(first);
    let second = store.submit(TWO_EVALUATIONS);
    assert!(matches!(store.end(lease, Status::Succeeded, 2), Err(StoreError::MismatchedOutcomes)));
    assert_eq!(store.end(lease, Status::Succeeded, 1).unwrap(), Ending::Unfinished);
    assert_eq!(store.statuses(first), [Status::Succeeded]);
    assert_eq!(store.statuses(second), [Status::Pending, Status::Succeeded]);
}

#[test]
fn new_evaluation_of_a_diverged_training_is_diverged_at_once_and_never_retried() {
    let store = Fixture::new();
    let (lease, _) = store.lease(store.submit(ONE_TRAINING));
    assert_eq!(store.end(lease, Status::Diverged, 0).unwrap(), Ending::Complete);
    let revision = store.submit(TWO_EVALUATIONS);
    assert_eq!(store.retry("s").unwrap(), 0);
    assert_eq!(store.statuses(revision), [Status::Diverged; 2]);
    assert_eq!(store.jobs(revision, NUMERICS, None).unwrap(), []);
}

#[test]
fn cancelling_belongs_to_one_sweep_and_submitting_takes_it_back() {
    let store = Fixture::new();
    let [ours, theirs] =
        [ONE_TRAINING, "name: t\ntask: point_cloud"].map(|yaml| store.submit(yaml));
    store.cancel("s").unwrap();
    assert_eq!(
        [store.statuses(ours), store.statuses(theirs)],
        [[Status::Cancelled], [Status::Pending]]
    );
    assert_eq!(store.terms(ours).unwrap(), None);
    assert_eq!(store.statuses(store.submit(ONE_TRAINING)), [Status::Pending]);
}

#[test]
fn priority_and_share_last_until_they_are_given_again() {
    let store = Fixture::new();
    store.take(&Submission { priority: Some(-2), share: Some(3), ..submission(ONE_TRAINING) });
    let revision = store.take(&Submission { share: Some(5), ..submission(TWO_EVALUATIONS) });
    let (_, terms) = store.terms(revision).unwrap().unwrap();
    assert_eq!((terms.priority, terms.share), (-2, 5));
}
