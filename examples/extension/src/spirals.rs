//! A task: which of two interleaved spirals a point lies on.

use std::f64::consts::{PI, TAU};

use odesweep_nets::{Engine, Shape, Tensor};
use odesweep_sweeps::Settings;
use odesweep_sweeps::registry::{Description, Range, SPLIT, Setting, Task};
use odesweep_tasks::extend::{
    Architecture, Batch, Built, Examples, Order, Parts, Stream, Supervised, Targets,
};

const POINTS: usize = 500;

/// What sweeps can say of it.
pub(crate) const DESCRIPTION: Task = Task {
    description: Description::new(
        "spirals",
        &[SPLIT, Setting::number("turns", Range::POSITIVE).or(1.0)],
    ),
    metrics: &["accuracy", "auc"],
    columns: |_| &["accuracy", "loss", "nfe"],
    defaults: "
        field.width: 32
        tolerance: 1e-4
        step: 0.1
        epochs: 60
        batch_size: 50
        test_batch_size: 100
        learning_rate: 0.01
    ",
    ..Task::USUAL
};

/// The points alternate between the two spirals.
struct Spirals {
    turns: f64,
}

impl Examples for Spirals {
    fn load(&self, engine: &Engine, batch: &Batch, _: &mut Stream) -> (Tensor, Targets) {
        let point = |&sample: &usize| {
            let radius = 0.2 + sample as f64 / POINTS as f64;
            let (sin, cos) = (TAU * self.turns * radius + PI * sample as f64).sin_cos();
            [radius * cos, radius * sin]
        };
        let points: Vec<_> = batch.samples.iter().flat_map(point).collect();
        let classes = batch.samples.iter().map(|sample| (sample % 2) as u8).collect();
        (engine.tensor(Shape::rows(batch.samples.len(), 2), &points), Targets::Classes(classes))
    }
}

pub(crate) fn build(settings: &Settings) -> Built {
    let turns = settings.task.options["turns"].as_f64().expect("the description makes it a number");
    let (test, train): (Vec<_>, Vec<_>) = (0..POINTS).partition(|sample| sample % 5 == 0);
    Ok(Box::new(Supervised {
        model: Architecture::for_rows(settings, 2, 2)?,
        examples: Box::new(Spirals { turns }),
        parts: Parts::holding_out(train, test, Order::Shuffled, settings),
        records_positions: false,
    }))
}
