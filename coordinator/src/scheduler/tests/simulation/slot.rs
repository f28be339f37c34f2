//! A worker's slot, as far as the coordinator can tell.

use super::*;

#[derive(Default)]
pub(super) struct Slot {
    /// The lease that it works on, and the ticks that this still takes.
    working: Option<(Lease, u32)>,
    /// Repeated until they are acknowledged.
    unsent: Vec<(Lease, Ending)>,
    cut_off_until: u32,
}

impl Slot {
    pub(super) fn is_cut_off(&self, weather: &Weather) -> bool {
        weather.tick < self.cut_off_until
    }

    pub(super) fn step(&mut self, weather: &mut Weather) -> Vec<Call> {
        if weather.strikes(0.03) {
            self.cut_off_until = weather.tick + weather.rng.random_range(1..10);
        }
        if weather.strikes(0.03) {
            // Killed. Only what had reached the spool is left.
            self.working = None;
            self.unsent.retain(|_| weather.rng.random());
        }
        match self.working {
            Some((lease, 0)) => self.end(lease, Self::ending(weather)),
            Some((lease, left)) => self.working = Some((lease, left - 1)),
            None => {}
        }
        let own = self.working.map_or(Call::Acquire, |(lease, _)| Call::Heartbeat(lease));
        let finishes =
            self.unsent.iter().map(|(lease, ending)| Call::Finish(*lease, ending.clone()));
        finishes.chain([own]).collect()
    }

    pub(super) fn hear(&mut self, answer: Answer, weather: &mut Weather) {
        let current = self.working.map(|(lease, _)| lease);
        match answer {
            _ if self.is_cut_off(weather) => {}
            Answer::Work(lease) if current.is_none() => {
                self.working = Some((lease, weather.rng.random_range(0..6)));
            }
            Answer::Lost(lease) if current == Some(lease) => self.working = None,
            Answer::Unwanted(lease) if current == Some(lease) => {
                self.end(lease, Ending::Unfinished)
            }
            Answer::Finished { lease, .. } => self.unsent.retain(|(unsent, _)| *unsent != lease),
            _ => {}
        }
    }

    fn ending(weather: &mut Weather) -> Ending {
        let mishaps = [(0.3, fault()), (0.1, Ending::OutOfMemory), (0.1, Ending::Unfinished)];
        let mishap = mishaps.into_iter().find(|(chance, _)| weather.strikes(*chance));
        mishap.map_or(Ending::Complete, |(_, ending)| ending)
    }

    fn end(&mut self, lease: Lease, ending: Ending) {
        self.working = None;
        self.unsent.push((lease, ending));
    }
}
