use std::collections::HashSet;
use std::iter;

use odesweep_sweeps::DeviceKind::{self, Cpu, Cuda};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;

const NUMERICS: u32 = 7;
const LEASE: Duration = Duration::from_secs(30);

fn job(rank: u32) -> Job {
    // Identities run against ranks, so that no test passes by sorting on the wrong one.
    let training = format!("{:x}", 1000 - rank).parse().unwrap();
    Job { training, rank, needs_cuda: false, last_attempt: 0, faults: 0 }
}

fn lease(rank: u32, attempt: u32) -> Lease {
    Lease { training: job(rank).training, attempt }
}

/// A scheduler with a clock that moves only when told to.
struct Bench {
    scheduler: Scheduler,
    now: Instant,
    tickets: u64,
}

impl Bench {
    fn with(jobs: impl IntoIterator<Item = Job>) -> Self {
        let (mut scheduler, now) = (Scheduler::new(NUMERICS, LEASE), Instant::now());
        scheduler.on_plan(jobs, now);
        Self { scheduler, now, tickets: 0 }
    }

    fn offer(&mut self, device: DeviceKind) -> Ticket {
        self.tickets += 1;
        let offer = Offer { numerics_version: NUMERICS, device };
        self.scheduler.on_offer(Ticket(self.tickets), offer, self.now);
        Ticket(self.tickets)
    }

    /// What a slot gets if it does not wait.
    fn acquire(&mut self, device: DeviceKind) -> Option<Lease> {
        let offered = self.offer(device);
        self.scheduler.on_withdraw(offered);
        match self.actions()[..] {
            [] => None,
            [Action::Grant { ticket, lease }] if ticket == offered => Some(lease),
            ref other => panic!("unexpected {other:?}"),
        }
    }

    fn finish(&mut self, lease: Lease, ending: Ending) -> Result<(), Stale> {
        self.scheduler.on_finish(lease, ending, self.now)
    }

    fn wait(&mut self, time: Duration) -> Vec<Action> {
        self.now += time;
        self.scheduler.on_tick(self.now);
        self.actions()
    }

    fn actions(&mut self) -> Vec<Action> {
        iter::from_fn(|| self.scheduler.poll()).collect()
    }
}

#[test]
fn jobs_are_leased_once_each_in_order_of_rank() {
    let mut bench = Bench::with([job(2), job(0), job(1)]);
    let leases: Vec<_> = iter::from_fn(|| bench.acquire(Cpu)).collect();
    assert_eq!(leases, [lease(0, 1), lease(1, 1), lease(2, 1)]);
}

#[test]
fn waiting_slot_is_served_as_soon_as_work_arrives() {
    let mut bench = Bench::with([]);
    let [gone, ticket] = [bench.offer(Cpu), bench.offer(Cpu)];
    bench.scheduler.on_withdraw(gone);
    bench.scheduler.on_plan([job(0), job(1)], bench.now);
    assert_eq!(bench.actions(), [Action::Grant { ticket, lease: lease(0, 1) }]);
}

#[test]
fn heartbeats_keep_a_lease_alive() {
    let mut bench = Bench::with([job(0)]);
    let held = bench.acquire(Cpu).unwrap();
    for _ in 0..10 {
        assert_eq!(bench.wait(LEASE / 2), []);
        bench.scheduler.on_heartbeat(held, bench.now).unwrap();
    }
    assert_eq!(bench.scheduler.next_deadline(), Some(bench.now + LEASE));
    assert_eq!(bench.finish(held, Ending::Complete), Ok(()));
    assert_eq!(bench.scheduler.next_deadline(), None);
}

#[test]
fn late_result_from_expired_lease_is_refused() {
    let mut bench = Bench::with([job(0)]);
    let first = bench.acquire(Cpu).unwrap();
    let (ticket, second) = (bench.offer(Cpu), lease(0, 2));
    assert_eq!(bench.wait(LEASE), [Action::Expire(first), Action::Grant { ticket, lease: second }]);
    assert_eq!(bench.scheduler.on_heartbeat(first, bench.now), Err(Stale));
    assert_eq!(bench.finish(first, Ending::Complete), Err(Stale));
    assert_eq!(bench.finish(second, Ending::Complete), Ok(()));
}

#[test]
fn time_that_the_coordinator_slept_through_expires_nothing() {
    let mut bench = Bench::with([job(0)]);
    let held = bench.acquire(Cpu).unwrap();
    bench.now += 10 * LEASE;
    bench.scheduler.on_wake(bench.now);
    assert_eq!(bench.wait(LEASE / 2), []);
    assert_eq!(bench.wait(LEASE / 2), [Action::Expire(held)]);
}

#[test]
fn third_fault_gives_a_job_up() {
    let mut bench = Bench::with([job(0)]);
    for attempt in 1..=3 {
        assert_eq!(bench.acquire(Cpu), Some(lease(0, attempt)));
        bench.finish(lease(0, attempt), Ending::Fault).unwrap();
    }
    assert_eq!(bench.actions(), [Action::GiveUp(job(0).training)]);
    assert_eq!(bench.acquire(Cpu), None);
}

#[test]
fn expiry_and_handing_back_spend_no_retry() {
    let mut bench = Bench::with([Job { faults: MAX_FAULTS - 1, ..job(0) }]);
    for _ in 0..5 {
        let silent = bench.acquire(Cpu).unwrap();
        assert_eq!(bench.wait(LEASE), [Action::Expire(silent)]);
        let preempted = bench.acquire(Cpu).unwrap();
        bench.finish(preempted, Ending::Unfinished).unwrap();
    }
    assert_eq!(bench.acquire(Cpu), Some(lease(0, 11)));
}

#[test]
fn job_that_needs_cuda_waits_for_it_and_is_first_in_line_there() {
    let on_gpu = |rank| Job { needs_cuda: true, ..job(rank) };
    let mut bench = Bench::with([on_gpu(0), job(1), job(2), on_gpu(3)]);
    assert_eq!(bench.acquire(Cpu), Some(lease(1, 1)));
    let leases: Vec<_> = iter::from_fn(|| bench.acquire(Cuda)).collect();
    assert_eq!(leases, [lease(0, 1), lease(3, 1), lease(2, 1)]);
}

#[test]
fn worker_with_another_numerics_version_gets_no_work() {
    let mut bench = Bench::with([job(0)]);
    let offer = Offer { numerics_version: NUMERICS + 1, device: Cpu };
    bench.scheduler.on_offer(Ticket(99), offer, bench.now);
    assert_eq!(bench.actions(), [Action::Refuse { ticket: Ticket(99), required: NUMERICS }]);
    assert_eq!(bench.acquire(Cpu), Some(lease(0, 1)));
}

#[test]
fn new_plan_drops_what_nobody_needs_and_keeps_leases() {
    let mut bench = Bench::with([job(0), job(1), job(2)]);
    let [kept, dropped] = [bench.acquire(Cpu).unwrap(), bench.acquire(Cpu).unwrap()];
    bench.scheduler.on_plan([job(0)], bench.now);
    assert_eq!(bench.acquire(Cpu), None);
    bench.finish(dropped, Ending::Unfinished).unwrap();
    bench.finish(kept, Ending::Unfinished).unwrap();
    assert_eq!([bench.acquire(Cpu), bench.acquire(Cpu)], [Some(lease(0, 2)), None]);
}

#[test]
fn restored_lease_waits_for_its_holder_before_it_is_given_away() {
    let mut bench = Bench::with([]);
    let leased = Job { last_attempt: 4, ..job(0) };
    bench.scheduler.on_restore(leased, bench.now);
    bench.scheduler.on_plan([leased], bench.now);
    assert_eq!(bench.acquire(Cpu), None);
    assert_eq!(bench.wait(LEASE), [Action::Expire(lease(0, 4))]);
    assert_eq!(bench.acquire(Cpu), Some(lease(0, 5)));
}

#[test]
fn every_job_ends_exactly_once_however_messages_are_lost_delayed_or_repeated() {
    const JOBS: u32 = 8;
    for seed in 0..200 {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut bench = Bench::with((0..JOBS).map(job));
        let (mut ever_granted, mut ended) = (Vec::new(), HashSet::new());
        for _ in 0..10_000 {
            ever_granted.extend(bench.acquire(Cpu));
            let lease = *ever_granted.choose(&mut rng).unwrap();
            let ending =
                *[Ending::Complete, Ending::Unfinished, Ending::Fault].choose(&mut rng).unwrap();
            if rng.random_bool(0.3) {
                bench.scheduler.on_heartbeat(lease, bench.now).ok();
            } else if bench.finish(lease, ending).is_ok() && ending == Ending::Complete {
                assert!(ended.insert(lease.training), "seed {seed}");
            }
            for action in bench.wait(LEASE.mul_f64(rng.random_range(0.0..0.1))) {
                if let Action::GiveUp(training) = action {
                    assert!(ended.insert(training), "seed {seed}");
                }
            }
            if ended.len() == JOBS as usize {
                break;
            }
        }
        assert_eq!((ended.len(), bench.acquire(Cpu)), (JOBS as usize, None), "seed {seed}");
    }
}
