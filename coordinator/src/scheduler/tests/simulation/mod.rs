//! A whole cluster around the real scheduler, in virtual time. A seed replays a run.
//!
//! For a while the network loses, delays and repeats messages, slots are cut off or killed, trials
//! break, a sweep is cancelled and submitted again, and the coordinator crashes with a transaction
//! open. Then the faults stop, and all must be finished within a fixed time.

mod coordinator;
mod slot;

use std::collections::BTreeMap;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use self::coordinator::Coordinator;
use self::slot::Slot;
use super::*;

const SCHEDULES: u64 = 10_000;
const JOBS: u32 = 8;
const SLOTS: usize = 4;

/// Time passes in ticks, each a third of a lease.
const TICK: Duration = Duration::from_secs(10);
const STORMY_TICKS: u32 = 40;
/// Long enough for a worker that is set aside to come back, and then to do everything alone.
const LAST_TICK: u32 = STORMY_TICKS + 200;

#[derive(Clone, Debug)]
enum Call {
    Acquire,
    Heartbeat(Lease),
    Finish(Lease, Ending),
}

#[derive(Clone, Debug)]
enum Answer {
    Work(Lease),
    Lost(Lease),
    Unwanted(Lease),
    Finished { lease: Lease, is_result: bool },
}

/// Messages in flight to or from each slot, by when they arrive.
struct Network<T>(Vec<(u32, usize, T)>);

impl<T: Clone> Network<T> {
    fn send(&mut self, slot: usize, message: T, weather: &mut Weather) {
        let copies = if weather.strikes(0.1) { 0 } else { 1 + usize::from(weather.strikes(0.1)) };
        for _ in 0..copies {
            let delay = if weather.strikes(0.15) { weather.rng.random_range(1..8) } else { 0 };
            self.0.push((weather.tick + delay, slot, message.clone()));
        }
    }

    fn arrivals(&mut self, tick: u32) -> Vec<(usize, T)> {
        let due = self.0.extract_if(.., |(arrival, ..)| *arrival <= tick);
        due.map(|(_, slot, message)| (slot, message)).collect()
    }
}

struct Weather {
    rng: SmallRng,
    tick: u32,
}

impl Weather {
    fn is_stormy(&self) -> bool {
        self.tick < STORMY_TICKS
    }

    fn strikes(&mut self, chance: f64) -> bool {
        self.is_stormy() && self.rng.random_bool(chance)
    }
}

/// How often each thing has happened, which shows that the schedules reach what they should.
type Census = BTreeMap<&'static str, u64>;

fn simulate(seed: u64, census: &mut Census) {
    let mut weather = Weather { rng: SmallRng::seed_from_u64(seed), tick: 0 };
    let mut coordinator = Coordinator::new(&mut weather);
    let mut slots: [Slot; SLOTS] = Default::default();
    let (mut calls, mut answers) = (Network(Vec::new()), Network(Vec::new()));
    let mut acknowledged = Vec::new();

    while weather.is_stormy() || !coordinator.is_finished() {
        assert!(weather.tick < LAST_TICK, "the sweeps never finish");
        for (index, slot) in slots.iter_mut().enumerate() {
            slot.step(&mut weather)
                .into_iter()
                .for_each(|call| calls.send(index, call, &mut weather));
        }
        let mut arrived = calls.arrivals(weather.tick);
        arrived.retain(|&(index, _)| !slots[index].is_cut_off(&weather));
        for (index, answer) in coordinator.step(arrived, &mut weather, census) {
            answers.send(index, answer, &mut weather);
        }
        for (index, answer) in answers.arrivals(weather.tick) {
            if let Answer::Finished { lease, is_result: true } = answer {
                acknowledged.push(lease);
            }
            slots[index].hear(answer, &mut weather);
        }
        weather.tick += 1;
    }
    for lease in acknowledged {
        assert!(coordinator.has_result_of(lease), "the result of {lease:?} is lost");
    }
}

/// Names the seed when a schedule fails.
struct Replay(u64);

impl Drop for Replay {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the schedule's seed is {}", self.0);
        }
    }
}

#[test]
fn every_training_ends_once_and_no_result_is_lost_in_ten_thousand_schedules() {
    let mut census = Census::new();
    for seed in (0..SCHEDULES).map(Replay) {
        simulate(seed.0, &mut census);
    }
    println!("{census:#?}");
    for event in ["cancel", "crash", "expiry", "failure", "refusal", "result"] {
        assert!(census[event] > SCHEDULES / 10, "{event} is too rare to be tested: {census:?}");
    }
}
