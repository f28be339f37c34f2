//! Asynchronous successive halving over one sweep's cells.
//!
//! A cell runs to a rung, and waits there once all its seeds have arrived. It goes on as soon as it is
//! among the best `1 / factor` of those that have arrived for one of its rows. Once no more can arrive,
//! the rest are pruned, unless a cell that beat them is lost later. All of this follows from the curves, so a restart loses nothing.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use odesweep_proto::v1::Pause;
use odesweep_sweeps::TrainingId;
use odesweep_sweeps::report::StopEarly;

/// How far a training has come.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Standing {
    /// One for each rung that its curve has reached, unless the metric was not measured there.
    pub(crate) scores: Vec<Option<f64>>,
    pub(crate) has_ended: bool,
    /// It diverged, failed or passed a budget, so its cell cannot win a row.
    pub(crate) is_lost: bool,
}

/// A training in its place in the sweep.
pub(crate) struct Entrant {
    pub(crate) training: TrainingId,
    pub(crate) position: u32,
    pub(crate) cell: u32,
    pub(crate) standing: Standing,
}

/// What has changed for whole cells.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Verdicts {
    /// The positions of the trainings that may run again.
    pub(crate) promoted: Vec<u32>,
    /// Each with the epoch of the rung at which it lost, or with none if it is back in the race.
    pub(crate) pruned: Vec<(u32, Option<u32>)>,
    /// The trainings that must not run now.
    pub(crate) halted: Vec<TrainingId>,
}

pub(crate) struct Race {
    rules: StopEarly,
    entrants: Vec<Entrant>,
    by_training: HashMap<TrainingId, Vec<usize>>,
    cells: Vec<Cell>,
}

#[derive(Clone, Default)]
struct Cell {
    entrants: Vec<usize>,
    rows: Vec<usize>,
    /// At each rung that it has reached: its mean, with lower better. `None` where a seed has no score.
    losses: Vec<Option<f64>>,
    /// How many rungs it has been let past.
    passed: usize,
    is_lost: bool,
    state: State,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Racing,
    /// It runs to its end: some row has nothing else to show, or it has ended.
    Free,
    Pruned,
}

impl Race {
    pub(crate) fn new(rules: StopEarly, entrants: Vec<Entrant>) -> (Self, Verdicts) {
        let count = entrants.iter().map(|entrant| entrant.cell as usize + 1).max().unwrap_or(0);
        let mut cells = vec![Cell::default(); count];
        for (index, entrant) in entrants.iter().enumerate() {
            cells[entrant.cell as usize].entrants.push(index);
        }
        for (row, members) in rules.rows.iter().enumerate() {
            members.iter().for_each(|&cell| cells[cell as usize].rows.push(row));
        }
        let by_training = entrants.iter().map(|entrant| entrant.training).zip(0..).into_group_map();
        let mut race = Self { rules, entrants, by_training, cells };
        let verdicts = race.settle((0..count).collect());
        (race, verdicts)
    }

    pub(crate) fn rules(&self) -> &StopEarly {
        &self.rules
    }

    pub(crate) fn has(&self, training: TrainingId) -> bool {
        self.by_training.contains_key(&training)
    }

    /// A lease of one of its trainings has ended.
    pub(crate) fn on_standing(&mut self, training: TrainingId, standing: &Standing) -> Verdicts {
        let mut cells = Vec::new();
        for &index in &self.by_training[&training] {
            self.entrants[index].standing = standing.clone();
            cells.push(self.entrants[index].cell as usize);
        }
        let reopened = if standing.is_lost { self.reopen(&cells) } else { Vec::new() };
        let mut verdicts = self.settle([&cells[..], &reopened].concat());
        verdicts.pruned.splice(..0, reopened.into_iter().map(|cell| (cell as u32, None)));
        verdicts.halted.push(training);
        verdicts.halted.retain(|&training| !self.is_running(training));
        verdicts
    }

    /// Whether a training has further to go now.
    pub(crate) fn is_running(&self, training: TrainingId) -> bool {
        self.places(training).any(|(Entrant { standing, .. }, cell)| match cell.state {
            // One that has ended may still have evaluations to do.
            State::Racing => standing.has_ended || standing.scores.len() <= cell.passed,
            state => state == State::Free,
        })
    }

    /// Where it must next be handed back, if anywhere.
    pub(crate) fn pause(&self, training: TrainingId) -> Option<Pause> {
        let mut last = 0;
        for (Entrant { standing, .. }, cell) in self.places(training) {
            (cell.state != State::Free && !standing.has_ended).then_some(())?;
            last = last.max(self.rules.rungs().nth(cell.passed)?);
        }
        Some(Pause { epoch: last, metric: self.rules.metric.clone() })
    }

    fn places(&self, training: TrainingId) -> impl Iterator<Item = (&Entrant, &Cell)> {
        let entrants = self.by_training[&training].iter().map(|&index| &self.entrants[index]);
        entrants.map(|entrant| (entrant, &self.cells[entrant.cell as usize]))
    }

    /// Takes back the pruning of some cells' rivals, and gives those.
    fn reopen(&mut self, lost: &[usize]) -> Vec<usize> {
        let rows = lost.iter().flat_map(|&cell| &self.cells[cell].rows);
        let rivals = rows.flat_map(|&row| &self.rules.rows[row]).map(|&cell| cell as usize);
        let pruned =
            rivals.filter(|&cell| self.cells[cell].state == State::Pruned).unique().collect_vec();
        pruned.iter().for_each(|&cell| self.cells[cell].state = State::Racing);
        pruned
    }

    /// Draws every consequence of news about some cells.
    fn settle(&mut self, mut changed: Vec<usize>) -> Verdicts {
        let mut verdicts = Verdicts::default();
        while !changed.is_empty() {
            changed.iter().for_each(|&cell| self.catch_up(cell));
            let rows: BTreeSet<_> =
                changed.iter().flat_map(|&cell| self.cells[cell].rows.clone()).collect();
            let waiting =
                rows.iter().flat_map(|&row| &self.rules.rows[row]).map(|&cell| cell as usize);
            let waiting =
                waiting.chain(changed).filter(|&cell| self.cells[cell].state == State::Racing);
            let mut cuts = HashMap::new();
            let decided = waiting
                .sorted()
                .dedup()
                .filter_map(|cell| Some((cell, self.decide(cell, &mut cuts)?)));
            changed = Vec::new();
            for (index, state) in decided.collect_vec() {
                let cell = &mut self.cells[index];
                let entrants = cell.entrants.iter().map(|&index| &self.entrants[index]);
                if state == State::Pruned {
                    verdicts.pruned.push((index as u32, self.rules.rungs().nth(cell.passed)));
                    verdicts.halted.extend(entrants.map(|entrant| entrant.training));
                } else {
                    verdicts.promoted.extend(entrants.map(|entrant| entrant.position));
                    cell.passed += 1;
                }
                cell.state = state;
                changed.push(index);
            }
        }
        verdicts
    }

    /// Scores a cell at the rungs that all its seeds have reached. To reach one shows that it passed the last.
    fn catch_up(&mut self, index: usize) {
        let cell = &mut self.cells[index];
        let standings = cell.entrants.iter().map(|&index| &self.entrants[index].standing);
        let running = standings.clone().filter(|standing| !standing.has_ended);
        let reached = running.map(|standing| standing.scores.len()).min();
        cell.is_lost = standings.clone().any(|standing| standing.is_lost);
        let loss = |rung: usize| {
            let score = |standing: &Standing| match standing.scores.get(rung) {
                _ if cell.is_lost => Some(f64::INFINITY),
                score => Some(self.rules.goal.as_loss((*score?)?)),
            };
            standings
                .clone()
                .map(score)
                .sum::<Option<f64>>()
                .map(|sum| sum / cell.entrants.len() as f64)
        };
        let furthest = standings
            .clone()
            .map(|standing| standing.scores.len() + usize::from(standing.is_lost))
            .max();
        cell.losses = (0..reached.or(furthest).unwrap_or(0)).map(loss).collect();
        if cell.state == State::Racing {
            cell.passed = cell.passed.max(cell.losses.len().saturating_sub(1));
            if reached.is_none() {
                cell.state = State::Free;
            }
        }
    }

    /// A racing cell's next state, once that can be told: racing again, if it is to pass its rung.
    fn decide(&self, index: usize, cuts: &mut HashMap<(usize, usize), Cut>) -> Option<State> {
        let Cell { rows, losses, passed, .. } = &self.cells[index];
        let has_rival = |&row: &usize| {
            let others = self.rules.rows[row].iter().filter(|&&other| other as usize != index);
            let mut others = others.map(|&other| &self.cells[other as usize]);
            others.any(|other| other.state != State::Pruned && !other.is_lost)
        };
        if rows.is_empty() || !rows.iter().all(has_rival) {
            return Some(State::Free);
        }
        // What was not measured is not held against it.
        let Some(loss) = *losses.get(*passed)? else { return Some(State::Racing) };
        let mut is_final = true;
        for &row in rows {
            let cut = cuts.entry((row, *passed)).or_insert_with(|| self.cut(row, *passed));
            if cut.last_kept.is_some_and(|last| (loss, index) <= last) {
                return Some(State::Racing);
            }
            is_final &= cut.is_final;
        }
        is_final.then_some(State::Pruned)
    }

    fn cut(&self, row: usize, rung: usize) -> Cut {
        let cells =
            self.rules.rows[row].iter().map(|&cell| (cell as usize, &self.cells[cell as usize]));
        let is_final =
            cells.clone().all(|(_, cell)| cell.state != State::Racing || cell.losses.len() > rung);
        let arrived = cells.filter_map(|(index, cell)| Some(((*cell.losses.get(rung)?)?, index)));
        let ranked = arrived.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        let factor = self.rules.factor as usize;
        let kept = if is_final { ranked.len().div_ceil(factor) } else { ranked.len() / factor };
        Cut { last_kept: ranked[..kept].last().copied(), is_final }
    }
}

/// Who passes one rung of one row.
struct Cut {
    /// The loss of the worst that does, and its cell, which breaks ties.
    last_kept: Option<(f64, usize)>,
    /// Whether all that will ever arrive have.
    is_final: bool,
}
