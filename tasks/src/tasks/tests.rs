//! Every task's gradient against finite differences, and its size against its paper.

use odesweep_nets::{DType, Engine};
use odesweep_sweeps::Training;

use super::ALL;
use crate::fixtures::{Data, MODELS, training};
use crate::parameters::{Parameters, flat};
use crate::parts::Part;
use crate::pass::Pass;
use crate::random::{Purpose, normals, stream};
use crate::regularizers::Regularizers;
use crate::solvers;

const SMALL: &str = "dtype: float64, batch_size: 3, field.width: 8";

/// One step of rk4, where the interval allows it.
fn fixed_solver(task: &str) -> &'static str {
    if task == "cnf_circles" {
        "solver: {name: rk4, step: 5}"
    } else {
        "solver: {name: rk4, step: 0.6}"
    }
}

/// Compares the derivative of the loss and its penalties along a random direction, in each group of parameters.
fn assert_gradient_matches(data: &Data, training: &Training, tolerance: f64) {
    let (task, settings, engine) =
        (data.task(training), &training.settings, Engine::cpu(DType::Float64));
    let solver = solvers::solver(&settings.solver.candidates()[0], settings).unwrap();
    let regularizers = Regularizers::new(&settings.regularizer).unwrap();
    // Late enough for every term of the loss to have a weight.
    let batch = &task.parts().batches(Part::Train, 50, 0, settings)[0];
    let run = |parameters: &Parameters| {
        let mut pass = Pass::training(&solver, batch, settings.gradient, regularizers);
        let (scores, gradient) = task.run(parameters, batch, &mut pass).unwrap();
        let mut gradient = gradient.unwrap();
        let l1 = regularizers.add_l1(&task.layouts().field, &parameters.field, &mut gradient.field);
        (scores.loss + pass.tally.penalty + l1, gradient)
    };
    let mut rng = stream(0, Purpose::Noise, [0, 0]);
    let mut direction =
        || task.layouts().map(|layout| flat(&engine, normals(&mut rng, layout.size())));
    let moved = |from: &Parameters, along: &Parameters, [field, outer]: [f64; 2]| Parameters {
        field: from.field.plus(&along.field.scaled(field)),
        outer: from.outer.plus(&along.outer.scaled(outer)),
    };
    // Off the start, where zero biases put some activations exactly on a kink.
    let (parameters, along) =
        (moved(&task.layouts().initial(&engine, 0), &direction(), [1e-2; 2]), direction());
    let gradient = run(&parameters).1;

    for group in 0..2 {
        let actual = gradient.both()[group].dot(along.both()[group]);
        let difference = |nudge: f64| {
            let [above, below] = [nudge, -nudge].map(|nudge| {
                run(&moved(&parameters, &along, [0, 1].map(|i| f64::from(i == group) * nudge))).0
            });
            (above - below) / (2.0 * nudge)
        };
        // A long nudge may cross a kink and a short one drowns in rounding. A wrong gradient matches none.
        let nudges = [1e-7, 1e-5, 1e-6, 1e-8, 1e-9];
        let matches = |nudge| (actual - difference(nudge)).abs() <= tolerance * actual.abs();
        assert!(
            nudges.into_iter().any(matches),
            "group {group}: {actual}, not {:?}, in {settings:?}",
            nudges.map(difference)
        );
    }
}

#[test]
fn every_model_has_the_gradient_of_its_loss_on_every_task() {
    let data = Data::new();
    let forms = ["{name: gnesterov, form: code}", "{name: gnesterov, form: direct}"];
    for task in ALL.iter().map(|entry| entry.name) {
        for model in MODELS.iter().chain(&forms) {
            assert_gradient_matches(
                &data,
                &training(task, &format!("{SMALL}, {}, model: {model}", fixed_solver(task))),
                1e-5,
            );
        }
    }
}

#[test]
fn regularisers_add_the_gradient_of_their_penalty() {
    let data = Data::new();
    let weighted = |name| format!("{{name: {name}, weight: 30}}");
    for task in ["point_cloud", "mnist_odenet", "physionet", "cnf_circles"] {
        let mut regularizers = vec![
            weighted("kinetic"),
            "{name: l1, weight: 0.01}".to_owned(),
            "{name: steer, width: 0.1}".to_owned(),
        ];
        regularizers.extend((task != "cnf_circles").then(|| weighted("jacobian")));
        for regularizer in regularizers {
            let train = format!(
                "{SMALL}, {}, model: gnesterov, regularizer: {regularizer}",
                fixed_solver(task)
            );
            assert_gradient_matches(&data, &training(task, &train), 1e-5);
        }
        // With `step_size`, the gradient is that of the whole solve, its choice of steps included.
        let on_steps = ["step_size", "error_estimate", "stiffness"].map(weighted).join(", ");
        let train = format!(
            "{SMALL}, model: ghbnode, tolerance: 1e-3, regularizer: {{name: sum, of: [{on_steps}]}}"
        );
        assert_gradient_matches(&data, &training(task, &train), 1e-4);
    }
}

#[test]
fn adjoints_and_per_sample_steps_give_the_gradient_at_a_tight_tolerance() {
    let data = Data::new();
    for task in ["point_cloud", "physionet", "cnf_circles"] {
        for choice in ["gradient: adjoint", "gradient: seminorm", "error_norm: per_sample"] {
            let train = format!(
                "{SMALL}, {choice}, model: nesterov, tolerance: 1e-10, regularizer: {{name: kinetic, weight: 1}}"
            );
            assert_gradient_matches(&data, &training(task, &train), 1e-4);
        }
    }
}

#[test]
fn parameter_counts_are_the_papers() {
    let data = Data::new();
    let count =
        |task, model| data.task(&training(task, &format!("model: {model}"))).layouts().size();
    assert_eq!(
        ["mnist_odenet", "physionet", "cnf_circles"].map(|task| count(task, "node")),
        [208_266, 126_572, 15_904]
    );
    // Table 1 of NesterovNODE counts an unused γ in SONODE's 541.
    assert_eq!(
        MODELS.map(|model| count("point_cloud", model)),
        [545, 587, 540, 582, 582, 581, 581]
    );
}
