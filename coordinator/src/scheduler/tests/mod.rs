//! The scheduler in virtual time: first one rule at a time, then all together under random faults.

mod faults;
mod order;
mod race;
mod simulation;

use odesweep_sweeps::{DeviceKind, Needs, Resources};

use super::*;

const NUMERICS: u32 = 7;
const LEASE: Duration = Duration::from_secs(30);
const SWEEP: SweepKey = SweepKey(1);
const OTHER: SweepKey = SweepKey(2);
const PLAIN: Terms = Terms {
    priority: 0,
    share: 1,
    resources: Resources { gpu: false, memory_mib: 0, exclusive: false },
};

fn job(rank: u32) -> Job {
    // Identities run against ranks, so that no test passes by sorting on the wrong one.
    let training = format!("{:x}", 1000 - rank).parse().unwrap();
    Job { training, rank, needs: Needs::default(), history: History::default() }
}

fn lease(rank: u32, attempt: u32) -> Lease {
    Lease { training: job(rank).training, attempt }
}

fn cpu(name: &str) -> Worker {
    worker(name, SlotKind::Cpu)
}

fn worker(name: &str, kind: SlotKind) -> Worker {
    Worker {
        name: name.into(),
        hardware: "".into(),
        capacity: Capacity { kind, memory_mib: 1024, allows_commands: false },
    }
}

fn on(device: DeviceKind, rank: u32) -> Job {
    Job { needs: Needs { device: Some(device), is_large: false, is_program: false }, ..job(rank) }
}

fn gpu(name: &str) -> Worker {
    worker(name, SlotKind::Gpu)
}

fn fault() -> Ending {
    Ending::Fault("broken".into())
}

/// A scheduler with a clock that moves only when told to.
struct Bench {
    scheduler: Scheduler,
    now: Instant,
    tickets: u64,
}

impl Bench {
    fn with(jobs: impl IntoIterator<Item = Job>) -> Self {
        let scheduler = Scheduler::new(NUMERICS, LEASE);
        let mut bench = Self { scheduler, now: Instant::now(), tickets: 0 };
        bench.serve(SWEEP, PLAIN, jobs);
        bench
    }

    fn serve(&mut self, sweep: SweepKey, terms: Terms, jobs: impl IntoIterator<Item = Job>) {
        self.scheduler.on_serve(sweep, terms, jobs, self.now);
    }

    fn offer(&mut self, worker: Worker) -> Ticket {
        self.tickets += 1;
        let offer = Offer { numerics_version: NUMERICS, worker };
        self.scheduler.on_offer(Ticket(self.tickets), offer, self.now);
        Ticket(self.tickets)
    }

    /// What a slot gets if it does not wait.
    fn grant(&mut self, worker: Worker) -> Option<Grant> {
        let offered = self.offer(worker);
        self.scheduler.on_withdraw(offered);
        match &self.actions()[..] {
            [] => None,
            [Action::Grant(ticket, grant)] if *ticket == offered => Some(grant.clone()),
            other => panic!("unexpected {other:?}"),
        }
    }

    fn acquire(&mut self) -> Option<Lease> {
        self.grant(cpu("w")).map(|grant| grant.lease)
    }

    fn finish(&mut self, lease: Lease, ending: Ending) -> Result<Vec<Action>, Stale> {
        self.scheduler.on_finish(lease, ending, self.now).map(|()| self.actions())
    }

    fn heartbeat(&mut self, lease: Lease, fraction: f64) -> Result<Demand, Stale> {
        self.scheduler.on_heartbeat(lease, fraction, self.now)
    }

    fn wait(&mut self, time: Duration) -> Vec<Action> {
        self.now += time;
        self.scheduler.on_tick(self.now);
        self.actions()
    }

    fn actions(&mut self) -> Vec<Action> {
        iter::from_fn(|| self.scheduler.poll()).collect()
    }

    fn waiting_for(&self, sweep: SweepKey) -> String {
        self.scheduler.outlook(sweep, self.now).obstacle.unwrap().to_string()
    }
}

fn granted(ticket: Ticket, worker: Worker, lease: Lease) -> Action {
    Action::Grant(ticket, Grant { lease, worker, is_exclusive: false })
}
