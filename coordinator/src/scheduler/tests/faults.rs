//! Silence, crashes and broken workers.

use super::super::pool::TIME_ASIDE;
use super::*;

#[test]
fn heartbeats_keep_a_lease_alive() {
    let mut bench = Bench::with([job(0)]);
    let held = bench.acquire().unwrap();
    for _ in 0..10 {
        assert_eq!(bench.wait(LEASE / 2), []);
        bench.heartbeat(held, 0.0).unwrap();
    }
    assert_eq!(bench.scheduler.next_deadline(), Some(bench.now + LEASE));
    assert_eq!(bench.finish(held, Ending::Complete), Ok(vec![]));
    assert_eq!(bench.scheduler.next_deadline(), None);
}

#[test]
fn late_result_from_expired_lease_is_refused() {
    let mut bench = Bench::with([job(0)]);
    let first = bench.acquire().unwrap();
    let (ticket, second) = (bench.offer(cpu("x")), lease(0, 2));
    assert_eq!(bench.wait(LEASE), [Action::Expire(first), granted(ticket, cpu("x"), second)]);
    assert_eq!(bench.heartbeat(first, 0.0), Err(Stale));
    assert_eq!(bench.finish(first, Ending::Complete), Err(Stale));
    assert_eq!(bench.finish(second, Ending::Complete), Ok(vec![]));
}

#[test]
fn time_that_the_coordinator_slept_through_expires_nothing() {
    let mut bench = Bench::with([job(0)]);
    let held = bench.acquire().unwrap();
    bench.now += 10 * LEASE;
    bench.scheduler.on_wake(bench.now);
    assert_eq!(bench.wait(LEASE / 2), []);
    assert_eq!(bench.wait(LEASE / 2), [Action::Expire(held)]);
}

#[test]
fn third_fault_gives_a_job_up() {
    let mut bench = Bench::with([job(0)]);
    for attempt in 1..=3 {
        assert_eq!(bench.acquire(), Some(lease(0, attempt)));
        let actions = bench.finish(lease(0, attempt), fault()).unwrap();
        assert_eq!(actions == [Action::GiveUp(job(0).training)], attempt == 3);
    }
    assert_eq!(bench.acquire(), None);
}

#[test]
fn expiry_and_handing_back_spend_no_retry() {
    let history = History { faults: MAX_FAULTS - 1, ..History::default() };
    let mut bench = Bench::with([Job { history, ..job(0) }]);
    for _ in 0..5 {
        let silent = bench.acquire().unwrap();
        assert_eq!(bench.wait(LEASE), [Action::Expire(silent)]);
        let preempted = bench.acquire().unwrap();
        assert_eq!(bench.finish(preempted, Ending::Unfinished), Ok(vec![]));
    }
    assert_eq!(bench.acquire(), Some(lease(0, 11)));
}

#[test]
fn job_that_keeps_expiring_lets_all_the_others_go_first() {
    let mut bench = Bench::with((0..20).map(job));
    for attempt in 1..=MAX_FAULTS {
        assert_eq!(bench.acquire(), Some(lease(0, attempt)));
        bench.wait(LEASE);
    }
    assert_eq!(iter::from_fn(|| bench.acquire()).last(), Some(lease(0, MAX_FAULTS + 1)));
}

#[test]
fn out_of_memory_is_retried_once_alone() {
    let mut bench = Bench::with([job(0)]);
    assert!(!bench.grant(gpu("g")).unwrap().is_exclusive);
    bench.finish(lease(0, 1), Ending::OutOfMemory).unwrap();
    assert!(bench.grant(gpu("g")).unwrap().is_exclusive);
    let actions = bench.finish(lease(0, 2), Ending::OutOfMemory);
    assert_eq!(actions, Ok(vec![Action::GiveUp(job(0).training)]));
}

#[test]
fn broken_worker_is_set_aside_for_a_while_before_it_fails_any_trial() {
    let mut bench = Bench::with((0..20).map(job));
    let healthy = bench.acquire().unwrap();
    let mut actions = Vec::new();
    while let Some(grant) = bench.grant(cpu("broken")) {
        assert_eq!(grant.lease.attempt, 1);
        actions.extend(bench.finish(grant.lease, fault()).unwrap());
    }
    assert_eq!(actions.pop(), Some(Action::SetAside("broken".into())));
    assert_eq!(actions.len(), SUSPICIOUS_TRIALS);

    bench.finish(healthy, Ending::Complete).unwrap();
    let waiting = bench.offer(cpu("broken"));
    let (_, member) = bench.scheduler.workers().next().unwrap();
    assert_eq!(member.set_aside.as_deref(), Some("broken"));
    assert_eq!(bench.waiting_for(SWEEP), "a worker that is not set aside");
    assert!(matches!(bench.wait(TIME_ASIDE)[..], [Action::Grant(ticket, _)] if ticket == waiting));
}

#[test]
fn only_worker_is_never_set_aside_so_a_hopeless_sweep_ends() {
    let mut bench = Bench::with((0..20).map(job));
    let mut given_up = 0;
    while let Some(lease) = bench.acquire() {
        let actions = bench.finish(lease, fault()).unwrap();
        given_up += usize::from(actions == [Action::GiveUp(lease.training)]);
    }
    assert_eq!(given_up, 20);
}

#[test]
fn restored_lease_waits_for_its_holder_before_it_is_given_away() {
    let mut bench = Bench::with([]);
    let leased = Job { history: History { last_attempt: 4, ..History::default() }, ..job(0) };
    let grant = Grant { lease: lease(0, 4), worker: cpu("gone"), is_exclusive: false };
    bench.scheduler.on_restore(leased, grant, bench.now);
    bench.serve(SWEEP, PLAIN, [leased]);
    assert_eq!(bench.acquire(), None);
    assert_eq!(bench.wait(LEASE), [Action::Expire(lease(0, 4))]);
    assert_eq!(bench.acquire(), Some(lease(0, 5)));
}
