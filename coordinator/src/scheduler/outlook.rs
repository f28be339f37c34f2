//! What the scheduler can tell people: what runs, how long the rest will take, and why it waits.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use odesweep_sweeps::DeviceKind;

use super::pool::Member;
use super::queue::Queue;
use super::{Grant, Need, Scheduler, SweepKey};

/// A sweep at one moment.
#[derive(Debug, Default)]
pub(crate) struct Outlook {
    /// Its leases, each with the part of its training that is done.
    pub(crate) running: Vec<(Grant, f64)>,
    pub(crate) waiting: u64,
    pub(crate) obstacle: Option<Obstacle>,
    pub(crate) time_left: Option<Duration>,
}

/// What queued jobs are waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    NoWorker,
    /// No worker has this much.
    NoneFits(Need),
    SetAside,
    Outranked,
    Busy,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NoWorker => f.write_str("a worker"),
            Self::NoneFits(Need { device, is_large, is_program, memory_mib }) => {
                let device = match device {
                    Some(DeviceKind::Cuda) => Some("a GPU"),
                    Some(DeviceKind::Cpu) => Some("a CPU slot"),
                    None => (is_large && memory_mib == 0).then_some("more than spare cores"),
                };
                let gib = memory_mib as f64 / 1024.0;
                let memory = (memory_mib > 0).then(|| format!("{gib:.1} GiB of memory a slot"));
                let named =
                    [is_program.then_some("`--allow-commands`"), device].into_iter().flatten();
                let needs: Vec<_> = named.map(str::to_owned).chain(memory).collect();
                write!(f, "a worker with {}", needs.join(" and "))
            }
            Self::SetAside => f.write_str("a worker that is not set aside"),
            Self::Outranked => f.write_str("a sweep with a higher priority"),
            Self::Busy => f.write_str("a free slot"),
        }
    }
}

impl Scheduler {
    pub(crate) fn outlook(&self, sweep: SweepKey, now: Instant) -> Outlook {
        let Some(queue) = self.backlog.queues().get(&sweep) else { return Outlook::default() };
        let held: Vec<_> = queue.running.iter().filter_map(|&job| self.leases.get(job)).collect();
        let under_way: f64 = held.iter().map(|held| held.fraction).sum();
        let spent = queue.spent + held.iter().map(|held| now - held.since).sum::<Duration>();
        // Measured in the time of slots, so that it is right whenever workers join or leave.
        let seconds_a_job = spent.as_secs_f64() / (queue.ended as f64 + under_way);
        let jobs_left = queue.waiting() as f64 + held.len() as f64 - under_way;
        let seconds_left = seconds_a_job * jobs_left / held.len() as f64;
        Outlook {
            running: held.iter().map(|held| (held.grant.clone(), held.fraction)).collect(),
            waiting: queue.waiting(),
            obstacle: queue.heads().last().map(|(_, need)| self.obstacle(queue, need)),
            time_left: Duration::try_from_secs_f64(seconds_left).ok(),
        }
    }

    pub(crate) fn serves(&self, sweep: SweepKey) -> bool {
        self.backlog.queues().contains_key(&sweep)
    }

    /// The workers that hold a lease or wait for one, in the order of their names.
    pub(crate) fn workers(&self) -> impl Iterator<Item = (&Arc<str>, &Member)> {
        self.pool.present()
    }

    fn obstacle(&self, queue: &Queue, need: Need) -> Obstacle {
        let fitting = || self.workers().filter(|(_, member)| member.capacity.covers(need));
        let outranks = |other: &Queue| {
            other.terms.priority > queue.terms.priority && !other.running.is_empty()
        };
        if self.workers().next().is_none() {
            Obstacle::NoWorker
        } else if fitting().next().is_none() {
            Obstacle::NoneFits(need)
        } else if fitting().all(|(_, member)| member.set_aside.is_some()) {
            Obstacle::SetAside
        } else if self.backlog.queues().values().any(outranks) {
            Obstacle::Outranked
        } else {
            Obstacle::Busy
        }
    }
}
