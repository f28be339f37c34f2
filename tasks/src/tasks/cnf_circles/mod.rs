//! A continuous normalising flow from two noisy circles to a Gaussian (DISE, Table 12, completed from
//! torchdiffeq's example).

mod hypernetwork;

use std::f64::consts::TAU;
use std::rc::Rc;

use odesweep_nets::Shape;
use odesweep_ode::SolveError;
use odesweep_sweeps::{Latent, Settings};
use rand::seq::SliceRandom;

use hypernetwork::Hypernetwork;

use super::flow::{Flow, agrees};
use super::{Built, Entry, Ran, Task};
use crate::block::Block;
use crate::data::Arrays;
use crate::parameters::{Layouts, Parameters};
use crate::parts::{Batch, Order, Part, Parts, validation_size};
use crate::pass::Pass;
use crate::random::{Purpose, Stream, normals, stream};
use crate::scores::Scores;
use crate::series::{Recorder, Series};

pub(super) const ENTRY: Entry = Entry { name: "cnf_circles", dataset: None, build };

const PLANE: Shape = Shape::rows(1, 2);
const BATCHES_IN_AN_EPOCH: usize = 50;
const TEST_POINTS: usize = 512;
const NOISE: f64 = 0.06;
const BASE_VARIANCE: f64 = 0.1;

/// The density is recorded on a square grid with this many points a side, which reaches this far from 0.
const GRID_SIDE: usize = 48;
const GRID_REACH: f64 = 1.5;

struct Circles {
    parts: Parts,
    /// The validation set, then the test set. Training draws fresh points.
    held: [Vec<[f64; 2]>; 2],
    layouts: Layouts,
    block: Block,
    function: Hypernetwork,
    records_density: bool,
}

/// Evenly spaced points on circles of radius 1 and 0.5, shuffled and blurred.
fn draw_points(count: usize, rng: &mut Stream) -> Vec<[f64; 2]> {
    let circle = |count: usize, radius: f64| {
        (0..count)
            .map(move |i| (TAU * i as f64 / count as f64).sin_cos())
            .map(move |(sin, cos)| [radius * cos, radius * sin])
    };
    let mut points: Vec<_> = circle(count / 2, 1.0).chain(circle(count - count / 2, 0.5)).collect();
    points.shuffle(rng);
    points
        .as_flattened_mut()
        .iter_mut()
        .zip(normals(rng, 2 * count))
        .for_each(|(value, noise)| *value += NOISE * noise);
    points
}

fn build(settings: &Settings, _: Rc<Arrays>) -> Built {
    Ok(Box::new(Circles::new(settings)?))
}

impl Circles {
    fn new(settings: &Settings) -> Result<Self, odesweep_nets::ShapeError> {
        let train = settings.train_limit.unwrap_or(BATCHES_IN_AN_EPOCH * settings.batch_size);
        let sizes =
            [train, validation_size(train, settings), settings.test_limit.unwrap_or(TEST_POINTS)];
        let parts = Parts::new(sizes.map(|size| (0..size).collect()), Order::Fixed, settings);
        let held = [1, 2].map(|part| {
            draw_points(
                sizes[part],
                &mut stream(settings.split().seed, Purpose::Data, [part as u64, 0]),
            )
        });
        let mut layouts = Layouts::default();
        let block = Block::new(settings.model, PLANE, [10.0, 0.0], &mut layouts.field);
        let function = Hypernetwork::new(&block, settings.field.width, &mut layouts.field)?;
        let records_density = settings.task.options.contains_key("record");
        Ok(Self { parts, held, layouts, block, function, records_density })
    }

    /// Scores points by their log-density.
    fn run_points(&self, parameters: &Parameters, points: &[[f64; 2]], pass: &mut Pass) -> Ran {
        let flow = Flow::draw(&self.block, BASE_VARIANCE, points.len(), &mut pass.noise);
        let data =
            parameters.field.engine().tensor(PLANE.with_batch(points.len()), points.as_flattened());
        let field = self.block.field_of(
            Rc::new(self.function.bind(&parameters.field)),
            &self.layouts,
            parameters,
            pass,
        );
        flow.run(&field, flow.start(&data), 0.0, points.as_flattened().to_vec(), parameters, pass)
    }
}

impl Task for Circles {
    fn layouts(&self) -> &Layouts {
        &self.layouts
    }

    fn parts(&self) -> &Parts {
        &self.parts
    }

    fn run(&self, parameters: &Parameters, batch: &Batch, pass: &mut Pass) -> Ran {
        let points = match batch.part {
            Part::Train => draw_points(batch.samples.len(), &mut pass.noise),
            held => {
                batch.samples.iter().map(|&point| self.held[held as usize - 1][point]).collect()
            }
        };
        self.run_points(parameters, &points, pass)
    }

    fn correct(&self, scores: &Scores, reference: &Scores, _: Latent) -> Vec<bool> {
        agrees(scores, reference)
    }

    fn series(
        &self,
        parameters: &Parameters,
        recorder: &Recorder,
    ) -> Result<Vec<Series>, SolveError> {
        if !self.records_density {
            return Ok(Vec::new());
        }
        let at = |index: usize| GRID_REACH * ((2 * index + 1) as f64 / GRID_SIDE as f64 - 1.0);
        let grid = (0..GRID_SIDE * GRID_SIDE).map(|it| [at(it % GRID_SIDE), at(it / GRID_SIDE)]);
        let batch = &recorder.batches(self, Part::Test)[0];
        let (scores, _) =
            self.run_points(parameters, &Vec::from_iter(grid), &mut recorder.evaluating(batch))?;
        Ok(vec![Series::new("density", scores.answers.iter().map(|loss| (-loss).exp()))])
    }
}

#[cfg(test)]
mod tests;
