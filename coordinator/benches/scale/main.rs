//! How far one coordinator goes, with every answer waiting for its commit to reach the disk.
//!
//! `cargo bench --bench scale`. The simulated workers share the process and its cores.

mod rig;

use std::fs;
use std::time::{Duration, Instant};

use odesweep_proto::v1::Verdict;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::task::JoinSet;
use tokio::time::sleep;

use self::rig::{EPOCH_METRICS, Rig};

/// A real worker's.
const HEARTBEAT: Duration = Duration::from_millis(500);

#[tokio::main]
async fn main() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    // First, because the peak of memory is the whole process's.
    lease_costs(million_trainings([100, 100], 100).await).await;
    million_trainings([1000, 1000], 1).await.stop().await;
    thousand_workers().await;
    metric_points().await;
}

async fn million_trainings(grid: [u32; 2], seeds: u32) -> Rig {
    let rig = Rig::start();
    let start = Instant::now();
    rig.submit(grid, seeds).await;
    let (time, peak, store) = (start.elapsed(), peak_mib(), rig.store_bytes() >> 20);
    assert_eq!(rig.trainings().await.pending, 1_000_000);
    let cells = grid[0] * grid[1];
    println!(
        "{cells} cells x {seeds} seeds: in {time:.1?}, peak memory {peak} MiB, store {store} MiB"
    );
    rig
}

async fn lease_costs(large: Rig) {
    // One slot waits for the disk at every call. Fifty share its flushes, which leaves the work
    // that could grow with the backlog.
    for slots in [1, 50] {
        let mut costs = [Vec::new(), Vec::new()];
        for _ in 0..5 {
            let small = Rig::start();
            small.submit([10, 1], 100).await;
            costs[0].push(lease_cost(&small, slots).await);
            costs[1].push(lease_cost(&large, slots).await);
            small.stop().await;
        }
        let [thousand, million] = costs.map(|costs| quantile(costs, 0.5));
        let ratio = million.div_duration_f64(thousand);
        println!(
            "a lease and its result, slots {slots}: {thousand:.0?} at a thousand, {million:.0?} at a million ({ratio:.2}x)"
        );
    }
    large.stop().await;
}

/// Each ends as diverged, so that no upload hides the cost.
async fn lease_cost(rig: &Rig, slots: u32) -> Duration {
    const LEASES: u32 = 1000;
    let start = Instant::now();
    let working = rig.workers(slots).map(|worker| async move {
        for _ in 0..LEASES / slots {
            worker.finish(worker.acquire().await, Verdict::Diverged, None).await;
        }
    });
    JoinSet::from_iter(working).join_all().await;
    start.elapsed() / LEASES
}

/// Each trial takes four heartbeats, sends an epoch with each, and ends with an upload.
async fn thousand_workers() {
    const WORKERS: u32 = 1000;
    const TRIALS_EACH: u32 = 5;
    let rig = Rig::start();
    rig.submit([WORKERS, 1], TRIALS_EACH).await;
    let start = Instant::now();
    let working = rig.workers(WORKERS).map(|worker| async move {
        sleep(HEARTBEAT.mul_f64(4.0 * rand::random::<f64>())).await;
        let mut waits = Vec::new();
        for _ in 0..TRIALS_EACH {
            let lease = worker.acquire().await;
            for epoch in 1..=4 {
                sleep(HEARTBEAT).await;
                let sent = Instant::now();
                worker.report(&lease, epoch..=epoch).await;
                waits.push(sent.elapsed());
            }
            worker.succeed(lease).await;
        }
        waits
    });
    let waits = JoinSet::from_iter(working).join_all().await.concat();
    let (time, results) = (start.elapsed(), rig.trainings().await.succeeded);
    assert_eq!(results, u64::from(WORKERS * TRIALS_EACH));
    let [median, tail] = [0.5, 0.99].map(|part| quantile(waits.clone(), part));
    println!(
        "{WORKERS} workers: {results} results in {time:.1?} (12 s with no waiting), no lease lost; \
         a heartbeat takes {median:.1?}, or {tail:.1?} at the 99th percentile"
    );
    rig.stop().await;
}

async fn metric_points() {
    const WORKERS: u32 = 100;
    const HEARTBEATS: u32 = 300;
    const EPOCHS: u32 = 10;
    let rig = Rig::start();
    rig.submit([WORKERS, 1], 1).await;
    let start = Instant::now();
    let working = rig.workers(WORKERS).map(|worker| async move {
        let lease = worker.acquire().await;
        for sent in 0..HEARTBEATS {
            worker.report(&lease, sent * EPOCHS + 1..=(sent + 1) * EPOCHS).await;
        }
    });
    JoinSet::from_iter(working).join_all().await;
    let points = WORKERS * HEARTBEATS * EPOCHS * EPOCH_METRICS.len() as u32;
    println!("metric points: {:.0} a second", f64::from(points) / start.elapsed().as_secs_f64());
    rig.stop().await;
}

fn quantile(mut times: Vec<Duration>, part: f64) -> Duration {
    times.sort();
    times[(times.len() as f64 * part) as usize]
}

fn peak_mib() -> u64 {
    let status = fs::read_to_string("/proc/self/status").expect("peak memory is read from Linux");
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    kib.unwrap().parse::<u64>().unwrap() >> 10
}
