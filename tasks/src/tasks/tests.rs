//! Every task's gradient against finite differences, and its size against its paper.

use odesweep_nets::{DType, Engine};
use odesweep_sweeps::Training;

use crate::fixtures::{Data, MODELS, narrow, shrunk, training};
use crate::parameters::{Parameters, flat};
use crate::parts::Part;
use crate::pass::Pass;
use crate::random::{Purpose, normals, stream};
use crate::regularizers::Regularizers;
use crate::solvers;

const SMALL: &str = "dtype: float64, batch_size: 3, train_limit: 9, field.width: 8";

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
    for task in crate::fixtures::all_tasks() {
        for model in MODELS.map(narrow).iter().chain(&forms) {
            assert_gradient_matches(
                &data,
                &training(
                    &shrunk(task),
                    &format!("{SMALL}, {}, model: {model}", fixed_solver(task)),
                ),
                1e-5,
            );
        }
    }
}

#[test]
fn regularisers_add_the_gradient_of_their_penalty() {
    let data = Data::new();
    let weighted = |name| format!("{{name: {name}, weight: 30}}");
    for task in [
        "point_cloud",
        "mnist_odenet",
        "physionet",
        "cnf_circles",
        "silverbox",
        "walker2d",
        "ffjord_vae",
    ] {
        let mut regularizers = vec![
            weighted("kinetic"),
            "{name: l1, weight: 0.01}".to_owned(),
            "{name: steer, width: 0.1}".to_owned(),
        ];
        regularizers
            .extend((!matches!(task, "cnf_circles" | "ffjord_vae")).then(|| weighted("jacobian")));
        for regularizer in regularizers {
            let train = format!(
                "{SMALL}, {}, model: gnesterov, regularizer: {regularizer}",
                fixed_solver(task)
            );
            assert_gradient_matches(&data, &training(&shrunk(task), &train), 1e-5);
        }
        // With `step_size`, the gradient is that of the whole solve, its choice of steps included.
        let on_steps = ["step_size", "error_estimate", "stiffness"].map(weighted).join(", ");
        let train = format!(
            "{SMALL}, model: ghbnode, tolerance: 1e-3, regularizer: {{name: sum, of: [{on_steps}]}}"
        );
        assert_gradient_matches(&data, &training(&shrunk(task), &train), 1e-4);
    }
}

#[test]
fn adjoints_and_per_sample_steps_give_the_gradient_at_a_tight_tolerance() {
    let data = Data::new();
    for task in ["point_cloud", "physionet", "cnf_circles", "silverbox", "walker2d", "ffjord_vae"] {
        for choice in ["gradient: adjoint", "gradient: seminorm", "error_norm: per_sample"] {
            let train = format!(
                "{SMALL}, {choice}, model: nesterov, tolerance: 1e-10, regularizer: {{name: kinetic, weight: 1}}"
            );
            assert_gradient_matches(&data, &training(&shrunk(task), &train), 1e-4);
        }
    }
}

fn parameters(data: &Data, task: &str, model: &str) -> usize {
    data.task(&training(task, &format!("model: {model}, train_limit: 1"))).layouts().size()
}

#[test]
fn parameter_counts_are_those_of_dise() {
    let data = Data::new();
    let counts =
        ["mnist_odenet", "physionet", "cnf_circles"].map(|task| parameters(&data, task, "node"));
    assert_eq!(counts, [208_266, 126_572, 15_904]);
}

#[test]
fn parameter_counts_are_those_of_nesterovnode_but_for_its_unused_scalars() {
    // The paper's Table 1, then the scalars that it counts and never trains: SONODE's γ, and a frozen ξ.
    let published = [
        ("point_cloud", [545, 587, 541, 582, 582, 581, 581], [0, 0, 1, 0, 0, 0, 0]),
        ("mnist", [85_316, 85_462, 86_179, 85_931, 85_931, 85_930, 85_930], [0, 0, 0, 1, 0, 1, 0]),
        ("cifar10", [173_611, 172_452, 171_635, 172_916, 172_916, 172_915, 172_915], [0; 7]),
        (
            "{name: walker2d, window: 3}",
            [9929, 10_019, 11_471, 10_099, 10_099, 10_098, 10_098],
            [0, 0, 0, 1, 0, 1, 0],
        ),
    ];
    let data = Data::new();
    for (task, counts, unused) in published {
        let ours =
            std::array::from_fn(|model| parameters(&data, task, MODELS[model]) + unused[model]);
        assert_eq!(ours, counts, "{task}");
    }
}

#[test]
fn parameter_counts_follow_the_architectures_of_ffjord_and_the_latent_ode() {
    let data = Data::new();
    assert_eq!(parameters(&data, "ffjord_vae", "node"), 145_473_121);
    let activity = ["node", "nesterov"].map(|model| parameters(&data, "human_activity", model));
    assert_eq!(activity, [11_310, 18_870].map(|cell| 1_017_515 + cell + 98_411));
}
