//! The scheduler beside a disk that records its actions, and checks each against the rules.

use super::*;

/// The two sweeps share the jobs in the middle.
const SWEEPS: [(SweepKey, std::ops::Range<u32>); 2] = [(SWEEP, 0..5), (OTHER, 3..JOBS)];

#[derive(Clone)]
struct Record {
    job: Job,
    holder: Option<Grant>,
    /// The attempt at which it ended.
    end: Option<u32>,
}

#[derive(Clone)]
struct Disk {
    records: BTreeMap<TrainingId, Record>,
    is_other_cancelled: bool,
}

pub(super) struct Coordinator {
    /// A ticket's number is its slot's. Two slots share each worker.
    bench: Bench,
    terms: [Terms; 2],
    disk: Disk,
    down_until: u32,
}

impl Coordinator {
    pub(super) fn new(weather: &mut Weather) -> Self {
        let rng = &mut weather.rng;
        let records = (0..JOBS)
            .map(|rank| if rng.random_bool(0.2) { on(DeviceKind::Cuda, rank) } else { job(rank) });
        let records = records.map(|job| (job.training, Record { job, holder: None, end: None }));
        let disk = Disk { records: records.collect(), is_other_cancelled: false };
        let terms = [(); 2].map(|()| Terms {
            priority: rng.random_range(0..2),
            share: rng.random_range(1..4),
            resources: Resources { exclusive: rng.random_bool(0.2), ..PLAIN.resources },
        });
        let mut coordinator = Self { bench: Bench::with([]), terms, disk, down_until: 0 };
        coordinator.restart();
        coordinator
    }

    pub(super) fn is_finished(&self) -> bool {
        self.disk.records.values().all(|record| record.end.is_some())
    }

    pub(super) fn has_result_of(&self, lease: Lease) -> bool {
        self.disk.records[&lease.training].end == Some(lease.attempt)
    }

    /// One transaction. Its answers leave only if it commits.
    pub(super) fn step(
        &mut self,
        calls: Vec<(usize, Call)>,
        weather: &mut Weather,
        census: &mut Census,
    ) -> Vec<(usize, Answer)> {
        self.bench.now += TICK;
        if weather.tick < self.down_until {
            self.restart();
            return Vec::new();
        }
        let before = self.disk.clone();
        let mut answers = Vec::new();
        if self.disk.is_other_cancelled && (weather.strikes(0.2) || !weather.is_stormy()) {
            self.disk.is_other_cancelled = false;
            self.serve(1);
        } else if weather.strikes(0.03) {
            *census.entry("cancel").or_default() += 1;
            self.disk.is_other_cancelled = true;
            self.bench.scheduler.on_cancel(OTHER);
        }
        self.carry_out_actions(&mut answers, census);
        for (slot, call) in calls {
            answers.extend(self.answer(slot, call, census).map(|answer| (slot, answer)));
            self.carry_out_actions(&mut answers, census);
        }
        self.bench.scheduler.on_tick(self.bench.now);
        self.carry_out_actions(&mut answers, census);

        if weather.strikes(0.05) {
            *census.entry("crash").or_default() += 1;
            let has_committed: bool = weather.rng.random();
            if !has_committed {
                self.disk = before;
            }
            self.down_until = weather.tick + weather.rng.random_range(0..6);
            self.restart();
            answers.clear();
        }
        answers
    }

    fn answer(&mut self, slot: usize, call: Call, census: &mut Census) -> Option<Answer> {
        let (scheduler, now) = (&mut self.bench.scheduler, self.bench.now);
        let holds = |disk: &Disk, lease: Lease| {
            disk.records[&lease.training].holder.as_ref().is_some_and(|held| held.lease == lease)
        };
        match call {
            Call::Acquire => {
                let (ticket, worker) =
                    (Ticket(slot as u64), if slot < 2 { cpu("c") } else { gpu("g") });
                scheduler.on_withdraw(ticket);
                scheduler.on_offer(ticket, Offer { worker, numerics_version: NUMERICS }, now);
                None
            }
            Call::Heartbeat(lease) => {
                let demand = scheduler.on_heartbeat(lease, 0.0, now);
                assert_eq!(demand.is_ok(), holds(&self.disk, lease));
                match demand {
                    Ok(Demand::Wanted) => None,
                    Ok(Demand::Unwanted) => Some(Answer::Unwanted(lease)),
                    Err(Stale) => Some(Answer::Lost(lease)),
                }
            }
            Call::Finish(lease, ending) => {
                let is_complete = ending == Ending::Complete;
                let is_accepted = scheduler.on_finish(lease, ending, now).is_ok();
                assert_eq!(is_accepted, holds(&self.disk, lease));
                let record = self.disk.records.get_mut(&lease.training).unwrap();
                if !is_accepted {
                    *census.entry("refusal").or_default() += 1;
                } else if record.holder.take().is_some() && is_complete {
                    *census.entry("result").or_default() += 1;
                    assert_eq!(record.end.replace(lease.attempt), None, "a second result");
                }
                Some(Answer::Finished { lease, is_result: is_accepted && is_complete })
            }
        }
    }

    fn carry_out_actions(&mut self, answers: &mut Vec<(usize, Answer)>, census: &mut Census) {
        let records = &mut self.disk.records;
        while let Some(action) = self.bench.scheduler.poll() {
            match action {
                Action::Grant(Ticket(slot), grant) => {
                    let mut held = records.values().filter_map(|record| record.holder.as_ref());
                    assert!(!held.any(|held| held.is_exclusive && held.worker == grant.worker));
                    let Record { job, holder, end } =
                        records.get_mut(&grant.lease.training).unwrap();
                    job.history.last_attempt += 1;
                    assert_eq!((grant.lease.attempt, *end), (job.history.last_attempt, None));
                    assert!(
                        grant.worker.capacity.kind == SlotKind::Gpu || job.needs.device.is_none()
                    );
                    answers.push((slot as usize, Answer::Work(grant.lease)));
                    assert_eq!(holder.replace(grant), None, "two leases at once");
                }
                Action::Expire(lease) => {
                    *census.entry("expiry").or_default() += 1;
                    let holder = records.get_mut(&lease.training).unwrap().holder.take();
                    assert_eq!(holder.map(|held| held.lease), Some(lease));
                }
                Action::Charge(training, history) => {
                    records.get_mut(&training).unwrap().job.history = history;
                }
                Action::GiveUp(training) => {
                    *census.entry("failure").or_default() += 1;
                    let Record { job: Job { history, .. }, end, .. } =
                        records.get_mut(&training).unwrap();
                    let may_be_alone = self.terms.iter().any(|terms| terms.resources.exclusive);
                    assert!(
                        history.faults + 1 == MAX_FAULTS
                            || history.ran_out_of_memory
                            || may_be_alone
                    );
                    assert_eq!(end.replace(history.last_attempt), None, "a second ending");
                }
                Action::SetAside(_) => *census.entry("set aside").or_default() += 1,
                Action::Refuse { .. } => panic!("every slot has the right version"),
            }
        }
    }

    fn restart(&mut self) {
        self.bench.scheduler = Scheduler::new(NUMERICS, LEASE);
        for Record { job, holder, .. } in self.disk.records.values() {
            if let Some(grant) = holder {
                self.bench.scheduler.on_restore(*job, grant.clone(), self.bench.now);
            }
        }
        (0..2 - usize::from(self.disk.is_other_cancelled)).for_each(|sweep| self.serve(sweep));
    }

    fn serve(&mut self, index: usize) {
        let (sweep, ranks) = &SWEEPS[index];
        let unfinished = self.disk.records.values().filter(|record| record.end.is_none());
        let jobs = unfinished.map(|record| record.job).filter(|job| ranks.contains(&job.rank));
        self.bench.serve(*sweep, self.terms[index], jobs);
    }
}
