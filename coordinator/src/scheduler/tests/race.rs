//! Successive halving, on curves that are made up.

use odesweep_sweeps::TrainingId;
use odesweep_sweeps::report::{Goal, StopEarly};
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};

use crate::scheduler::{Entrant, Race, Standing};

/// Rungs lie at epochs 1, 2, 4 and 8.
const RUNGS: usize = 4;

/// A race, and each training's loss, which is the same at every rung.
struct Field {
    rules: StopEarly,
    cells: usize,
    losses: Vec<Option<f64>>,
    standings: Vec<Standing>,
    race: Race,
    pruned: Vec<(u32, Option<u32>)>,
}

fn id(position: usize) -> TrainingId {
    format!("{position:x}").parse().unwrap()
}

fn start(
    rules: &StopEarly,
    cells: usize,
    standings: &[Standing],
) -> (Race, Vec<(u32, Option<u32>)>) {
    let entrant = |(position, standing): (usize, &Standing)| Entrant {
        training: id(position),
        position: position as u32,
        cell: (position % cells) as u32,
        standing: standing.clone(),
    };
    let (race, verdicts) =
        Race::new(rules.clone(), standings.iter().enumerate().map(entrant).collect());
    (race, verdicts.pruned)
}

impl Field {
    /// `losses` has each seed's cells. An infinite one diverges at once.
    fn new(rows: &[&[u32]], losses: &[&[Option<f64>]]) -> Self {
        let rows = rows.iter().map(|row| row.to_vec()).collect();
        let rules = StopEarly { metric: "loss".into(), goal: Goal::Min, after: 1, factor: 2, rows };
        let (cells, losses) = (losses[0].len(), losses.concat());
        let standings = vec![Standing::default(); losses.len()];
        let (race, pruned) = start(&rules, cells, &standings);
        Self { rules, cells, losses, standings, race, pruned }
    }

    fn runnable(&self) -> impl Iterator<Item = usize> {
        (0..self.losses.len())
            .filter(|&it| !self.standings[it].has_ended && self.race.is_running(id(it)))
    }

    fn run(&mut self, position: usize) {
        let rungs = self
            .race
            .pause(id(position))
            .map_or(usize::MAX, |pause| pause.epoch.ilog2() as usize + 1);
        let is_lost = self.losses[position] == Some(f64::INFINITY);
        let scores = vec![self.losses[position]; if is_lost { 0 } else { rungs.min(RUNGS) }];
        self.standings[position] =
            Standing { scores, has_ended: is_lost || rungs > RUNGS, is_lost };
        self.pruned.extend(self.race.on_standing(id(position), &self.standings[position]).pruned);
    }

    /// The cells that train to their end, when the earliest position always goes first.
    fn finishers(mut self) -> Vec<usize> {
        while let Some(position) = { self.runnable().next() } {
            self.run(position);
        }
        let has_finished = |cell: &usize| {
            self.standings[*cell..].iter().step_by(self.cells).all(|it| it.has_ended && !it.is_lost)
        };
        (0..self.cells).filter(has_finished).collect()
    }
}

#[test]
fn cell_is_judged_by_the_mean_of_its_seeds() {
    let field = Field::new(&[&[0, 1]], &[&[Some(0.0), Some(2.0)], &[Some(9.0), Some(2.0)]]);
    assert_eq!(field.finishers(), [1]);
}

#[test]
fn slow_baseline_is_not_pruned_by_another_row_nor_one_that_a_row_needs() {
    let losses = [8.0, 9.0, 1.0, 2.0].map(Some);
    assert_eq!(Field::new(&[&[0, 1], &[2, 3]], &[&losses]).finishers(), [0, 2]);
    assert_eq!(Field::new(&[&[0, 1], &[2, 3], &[1]], &[&losses]).finishers(), [0, 1, 2]);
}

#[test]
fn leader_goes_on_before_the_rest_have_arrived() {
    let mut field = Field::new(&[&[0, 1, 2, 3]], &[&[3.0, 4.0, 1.0, 2.0].map(Some)]);
    field.run(0);
    assert_eq!(Vec::from_iter(field.runnable()), [1, 2, 3]);
    field.run(1);
    assert_eq!(Vec::from_iter(field.runnable()), [0, 2, 3]);
    assert_eq!(field.race.pause(id(0)).unwrap().epoch, 2);
}

#[test]
fn cell_with_a_diverged_seed_loses_and_an_unmeasured_one_is_let_through() {
    let field = Field::new(
        &[&[0, 1, 2]],
        &[&[Some(0.0), Some(5.0), None], &[Some(f64::INFINITY), Some(5.0), Some(9.0)]],
    );
    assert_eq!(field.finishers(), [1, 2]);
}

#[test]
fn runner_up_goes_on_when_the_leader_is_lost_later() {
    for restarts in [false, true] {
        let mut field = Field::new(&[&[0, 1]], &[&[Some(1.0), Some(2.0)]]);
        [0, 1].into_iter().for_each(|position| field.run(position));
        assert_eq!(field.pruned, [(1, Some(1))]);
        field.standings[0] = Standing { scores: vec![Some(1.0)], has_ended: true, is_lost: true };
        let verdicts = field.race.on_standing(id(0), &field.standings[0]);
        assert_eq!((verdicts.pruned, verdicts.promoted), (vec![(1, None)], vec![1]));
        if restarts {
            field.race = start(&field.rules, field.cells, &field.standings).0;
        }
        assert_eq!(field.finishers(), [1]);
    }
}

#[test]
fn in_any_order_and_through_restarts_every_cell_ends_or_is_pruned_and_each_rows_best_ends() {
    for seed in 0..200 {
        let mut rng = rand::rngs::StdRng::seed_from_u64(seed);
        let losses: [_; 2] = [(); 2].map(|()| [(); 9].map(|()| Some(rng.random::<f64>())));
        let rows: [&[u32]; 3] = [&[0, 1, 2, 3, 4], &[3, 4, 5, 6], &[7, 8]];
        let mut field = Field::new(&rows, &[&losses[0], &losses[1]]);
        while let Some(position) = { field.runnable().choose(&mut rng) } {
            field.run(position);
            if rng.random_bool(0.1) {
                (field.race, field.pruned) = start(&field.rules, field.cells, &field.standings);
            }
        }
        let has_ended =
            |cell: u32| [0, 9].iter().all(|seed| field.standings[cell as usize + seed].has_ended);
        let is_pruned = |cell: u32| {
            field.pruned.iter().rfind(|it| it.0 == cell).is_some_and(|(_, epoch)| epoch.is_some())
        };
        assert!(
            (0..9).all(|cell| has_ended(cell) != is_pruned(cell)) && (0..9).any(is_pruned),
            "{seed}"
        );
        let mean =
            |cell: &&u32| losses[0][**cell as usize].unwrap() + losses[1][**cell as usize].unwrap();
        assert!(
            rows.iter().all(|row| has_ended(
                *row.iter().min_by(|a, b| mean(a).total_cmp(&mean(b))).unwrap()
            )),
            "{seed}"
        );
    }
}
