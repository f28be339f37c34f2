//! Who gets which job, when nothing goes wrong.

use super::*;

fn drain(bench: &mut Bench, worker: &Worker) -> Vec<Lease> {
    iter::from_fn(|| bench.grant(worker.clone())).map(|grant| grant.lease).collect()
}

fn needing(resources: Resources) -> Terms {
    Terms { resources, ..PLAIN }
}

#[test]
fn jobs_are_leased_once_each_in_order_of_rank() {
    let mut bench = Bench::with([job(2), job(0), job(1)]);
    assert_eq!(drain(&mut bench, &cpu("w")), [lease(0, 1), lease(1, 1), lease(2, 1)]);
}

#[test]
fn waiting_slot_is_served_as_soon_as_work_arrives_and_a_gpu_only_after_a_cpu() {
    let mut bench = Bench::with([]);
    let [_, gone, ticket] = [gpu("g"), cpu("w"), cpu("w")].map(|worker| bench.offer(worker));
    bench.scheduler.on_withdraw(gone);
    bench.serve(SWEEP, PLAIN, [job(0)]);
    assert_eq!(bench.actions(), [granted(ticket, cpu("w"), lease(0, 1))]);
}

#[test]
fn job_that_needs_cuda_waits_for_it_and_is_first_in_line_there() {
    let on_gpu = |rank| on(DeviceKind::Cuda, rank);
    let mut bench = Bench::with([on_gpu(0), job(1), job(2), on_gpu(3)]);
    assert_eq!(bench.acquire(), Some(lease(1, 1)));
    assert_eq!(bench.waiting_for(SWEEP), "a worker with a GPU");
    assert_eq!(drain(&mut bench, &gpu("g")), [lease(0, 1), lease(3, 1), lease(2, 1)]);
}

#[test]
fn job_that_needs_a_cpu_never_takes_a_gpu_even_if_its_sweep_asks_for_one() {
    let mut bench = Bench::with([]);
    let terms = needing(Resources { gpu: true, ..PLAIN.resources });
    bench.serve(SWEEP, terms, [on(DeviceKind::Cpu, 0), job(1)]);
    assert_eq!(drain(&mut bench, &gpu("g")), [lease(1, 1)]);
    assert_eq!(bench.waiting_for(SWEEP), "a worker with a CPU slot");
    assert_eq!(drain(&mut bench, &worker("s", SlotKind::Spare)), [lease(0, 1)]);
}

#[test]
fn small_jobs_share_a_gpu_and_a_large_one_has_it_alone_and_no_spare_core() {
    let large = |rank| Job {
        needs: Needs { device: None, is_large: true, is_program: false },
        ..job(rank)
    };
    let mut bench = Bench::with([large(0), large(1), large(2), job(3), job(4), job(5)]);
    assert_eq!(bench.grant(worker("s", SlotKind::Spare)).unwrap().lease, lease(3, 1));
    assert!(!bench.grant(cpu("w")).unwrap().is_exclusive);
    assert_eq!(drain(&mut bench, &gpu("g")), [lease(1, 1)]);
    assert_eq!(drain(&mut bench, &gpu("h")), [lease(2, 1)]);
    assert_eq!(drain(&mut bench, &gpu("i")), [lease(4, 1), lease(5, 1)]);
}

#[test]
fn large_job_goes_to_the_idlest_gpu_and_a_small_one_to_a_gpu_before_a_spare_core() {
    let mut bench = Bench::with([]);
    let [_, first, _, other] =
        [worker("s", SlotKind::Spare), gpu("g"), gpu("g"), gpu("h")].map(|slot| bench.offer(slot));
    bench.serve(SWEEP, PLAIN, [job(0)]);
    assert_eq!(bench.actions(), [granted(first, gpu("g"), lease(0, 1))]);
    bench.offer(cpu("w"));
    bench.serve(
        OTHER,
        PLAIN,
        [Job { needs: Needs { device: None, is_large: true, is_program: false }, ..job(1) }],
    );
    assert!(matches!(bench.actions()[..], [Action::Grant(ticket, _)] if ticket == other));
}

#[test]
fn sweep_waits_for_its_resources_and_holds_up_no_other() {
    let mut bench = Bench::with([job(0)]);
    let large = needing(Resources { gpu: true, memory_mib: 2048, exclusive: false });
    bench.serve(OTHER, Terms { priority: 1, ..large }, [job(1)]);
    assert_eq!(bench.waiting_for(OTHER), "a worker");
    assert_eq!(drain(&mut bench, &gpu("small")), [lease(0, 1)]);
    assert_eq!(bench.waiting_for(OTHER), "a worker with a GPU and 2.0 GiB of memory a slot");
    let capacity = Capacity { kind: SlotKind::Gpu, memory_mib: 2048, allows_commands: false };
    assert_eq!(drain(&mut bench, &Worker { capacity, ..gpu("large") }), [lease(1, 1)]);
}

#[test]
fn exclusive_trial_closes_its_device_until_it_ends() {
    let mut bench = Bench::with([]);
    let [_, second] = [bench.offer(gpu("g")), bench.offer(gpu("g"))];
    bench.serve(SWEEP, needing(Resources { exclusive: true, ..PLAIN.resources }), [job(0), job(1)]);
    assert!(matches!(bench.actions()[..], [Action::Grant(_, Grant { is_exclusive: true, .. })]));
    let next = bench.finish(lease(0, 1), Ending::Complete).unwrap();
    assert!(matches!(next[..], [Action::Grant(ticket, _)] if ticket == second));
}

#[test]
fn higher_priority_takes_every_slot_first() {
    let mut bench = Bench::with([job(0)]);
    bench.serve(OTHER, Terms { priority: 1, ..PLAIN }, [job(5), job(6)]);
    assert_eq!(bench.acquire(), Some(lease(5, 1)));
    assert_eq!(bench.waiting_for(SWEEP), "a sweep with a higher priority");
    assert_eq!(bench.waiting_for(OTHER), "a free slot");
    assert_eq!(drain(&mut bench, &cpu("w")), [lease(6, 1), lease(0, 1)]);
}

#[test]
fn slots_are_divided_in_proportion_to_shares() {
    let mut bench = Bench::with((0..20).map(job));
    bench.serve(OTHER, Terms { share: 3, ..PLAIN }, (20..40).map(job));
    (0..12).for_each(|_| assert!(bench.acquire().is_some()));
    let running = |sweep| bench.scheduler.outlook(sweep, bench.now).running.len();
    assert_eq!([SWEEP, OTHER].map(running), [3, 9]);
}

#[test]
fn sweeps_take_turns_on_a_single_slot() {
    let mut bench = Bench::with([job(0), job(1)]);
    bench.serve(OTHER, PLAIN, [job(10), job(11)]);
    for rank in [0, 10, 1, 11] {
        assert_eq!(bench.acquire(), Some(lease(rank, 1)));
        bench.finish(lease(rank, 1), Ending::Complete).unwrap();
    }
}

#[test]
fn shared_job_runs_once_and_is_wanted_until_every_sweep_is_cancelled() {
    let mut bench = Bench::with([job(0)]);
    bench.serve(OTHER, PLAIN, [job(0)]);
    assert_eq!(drain(&mut bench, &cpu("w")), [lease(0, 1)]);
    bench.scheduler.on_cancel(SWEEP);
    assert_eq!(bench.heartbeat(lease(0, 1), 0.0), Ok(Demand::Wanted));
    bench.scheduler.on_cancel(OTHER);
    assert_eq!(bench.heartbeat(lease(0, 1), 0.0), Ok(Demand::Unwanted));
    bench.finish(lease(0, 1), Ending::Unfinished).unwrap();
    assert_eq!(bench.acquire(), None);
}

#[test]
fn new_revision_drops_what_nobody_needs_and_keeps_leases() {
    let mut bench = Bench::with([job(0), job(1), job(2)]);
    let [kept, dropped] = [bench.acquire().unwrap(), bench.acquire().unwrap()];
    bench.serve(SWEEP, PLAIN, [job(0)]);
    assert_eq!(bench.acquire(), None);
    bench.finish(dropped, Ending::Unfinished).unwrap();
    bench.finish(kept, Ending::Unfinished).unwrap();
    assert_eq!(drain(&mut bench, &cpu("w")), [lease(0, 2)]);
}

#[test]
fn worker_with_another_numerics_version_gets_no_work() {
    let mut bench = Bench::with([job(0)]);
    let offer = Offer { numerics_version: NUMERICS + 1, worker: cpu("old") };
    bench.scheduler.on_offer(Ticket(99), offer, bench.now);
    assert_eq!(bench.actions(), [Action::Refuse { ticket: Ticket(99), required: NUMERICS }]);
    assert_eq!(bench.acquire(), Some(lease(0, 1)));
}

#[test]
fn time_left_follows_the_pace_and_the_number_of_slots() {
    let mut bench = Bench::with((0..5).map(job));
    let time_left = |bench: &Bench| bench.scheduler.outlook(SWEEP, bench.now).time_left;
    let first = bench.acquire().unwrap();
    assert_eq!(time_left(&bench), None);
    bench.wait(Duration::from_secs(10));
    bench.heartbeat(first, 0.5).unwrap();
    assert_eq!(time_left(&bench), Some(Duration::from_secs(90)));
    bench.acquire();
    assert_eq!(time_left(&bench), Some(Duration::from_secs(45)));
}
