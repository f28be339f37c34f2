use odesweep_nets::{DType, Engine};

use super::*;
use crate::fixtures::training;
use crate::training::{Snapshot, train};
use crate::{Next, solvers};

#[test]
fn the_learned_density_integrates_to_one() {
    let training =
        training("cnf_circles", "epochs: 3, batch_size: 64, learning_rate: 0.01, field.width: 16");
    let task = Circles::new(&training.settings).unwrap();
    let mut snapshot = Snapshot::start(&task, &Engine::cpu(DType::Float32), 0);
    let outcome =
        train(&task, &training, &crate::Toolkit::builtin(), &mut snapshot, None, &mut |_| {
            Next::Continue
        })
        .unwrap();
    // The best Gaussian gives 1.68 nats, and the base density 2.7.
    assert!(outcome.metrics["train_loss"] < 1.7, "{outcome:?}");

    let (side, spacing) = (200, 0.03);
    let at = |i: usize| spacing * (i as f64 - side as f64 / 2.0);
    let grid: Vec<_> = (0..side * side).map(|i| [at(i / side), at(i % side)]).collect();
    let solver =
        solvers::solver(&training.settings.solver.candidates()[0], &training.settings).unwrap();
    let batch = &task.parts.batches(Part::Test, 0, 0, &training.settings)[0];
    let (scores, _) = task
        .run_points(&snapshot.parameters, &grid, &mut Pass::evaluating(&solver, batch, 0))
        .unwrap();
    let mass: f64 = scores.answers.iter().map(|loss| (-loss).exp() * spacing * spacing).sum();
    assert!((mass - 1.0).abs() < 2e-3, "{mass}");
}
