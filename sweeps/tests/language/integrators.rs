use odesweep_sweeps::*;

use crate::{TABLE_14, assert_refused, cloud, labels, only_settings, parse, trainings};

fn adaptive(method: &str, rtol: f64, atol: f64, end: End) -> Solver {
    Solver {
        method: method.to_owned(),
        stepping: Stepping::Adaptive { rtol, atol, end, error_norm: ErrorNorm::Batch },
    }
}

fn fixed(method: &str, step: f64) -> Solver {
    Solver { method: method.to_owned(), stepping: Stepping::Fixed { step } }
}

/// Of the first training.
fn integrators(text: &str) -> Vec<Integrator> {
    trainings(text)
        .remove(0)
        .evaluations
        .into_iter()
        .map(|planned| planned.evaluation.integrator)
        .collect()
}

#[test]
fn the_nearest_tolerance_wins() {
    let solver = |train| {
        only_settings(&cloud(&format!("train: {{{train}}}"))).solver.candidates()[0].clone()
    };
    let dopri5 = |rtol, atol| adaptive("dopri5", rtol, atol, End::Land);
    assert_eq!(solver("tolerance: 0.1"), dopri5(0.1, 0.1));
    assert_eq!(solver("atol: 0.1"), dopri5(1e-7, 0.1));
    assert_eq!(solver("tolerance: 0.1, rtol: 0.2"), dopri5(0.2, 0.1));
    assert_eq!(
        solver("rtol: 0.2, solver: {name: dopri5, tolerance: 0.3, atol: 0.4}"),
        dopri5(0.3, 0.4)
    );
}

#[test]
fn tolerance_label_shows_what_the_solver_really_uses() {
    let sweep = parse(
        "{name: t, task: physionet, grid: {solver: [dopri5, {name: bosh3, tolerance: 0.5}]}}",
    );
    assert_eq!(labels(&sweep, "tolerance"), ["rtol=0.001 atol=0.0001", "0.5"]);
}

#[test]
fn evaluation_takes_the_tasks_step_and_tolerance_but_the_trainings_end() {
    let text = cloud(
        "train: {solver: rk4, step: 0.5, tolerance: 0.5, end: overshoot}\nevaluate: {integrator: [as_trained, rk4, bosh3]}",
    );
    let expected =
        [fixed("rk4", 0.5), fixed("rk4", 0.1), adaptive("bosh3", 1e-7, 1e-7, End::Overshoot)];
    assert_eq!(integrators(&text), expected.map(Integrator::Solver));
}

#[test]
fn as_trained_beside_the_same_solver_is_two_rows_of_one_identity() {
    let planned =
        trainings(&cloud("evaluate: {integrator: [as_trained, dopri5, dopri5]}")).remove(0);
    let [first, second] = planned.evaluations.try_into().unwrap();
    assert_eq!(first.evaluation, second.evaluation);
    assert_ne!(first.labels, second.labels);
}

#[test]
fn evaluation_axis_with_no_effect_is_dropped() {
    let text = cloud("evaluate: {integrator: [as_trained, euler], integrator.step: [0.5, 1]}");
    assert_eq!(
        integrators(&text)[1..],
        [fixed("euler", 0.5), fixed("euler", 1.0)].map(Integrator::Solver)
    );
    let latents = |task| {
        format!(
            "{{name: t, task: {task}, evaluate: {{integrator: {{name: dise, latent: [resampled, shared]}}}}}}"
        )
    };
    assert_eq!(integrators(&latents("physionet")).len(), 2);
    assert_eq!(integrators(&latents("mnist_odenet")).len(), 1);
}

#[test]
fn given_probabilities_follow_the_order_of_the_candidates() {
    let probabilities = |options| match integrators(&cloud(&format!(
        "evaluate: {{integrator: {{name: random, {options}}}}}"
    )))
    .remove(0)
    {
        Integrator::Random(Random { distribution: Distribution::Given(probabilities), .. }) => {
            probabilities
        }
        other => panic!("{other:?}"),
    };
    assert_eq!(probabilities("distribution: {euler: 0.5, rk4: 0.3, dopri5: 0.2}"), [0.2, 0.5, 0.3]);
    assert_eq!(probabilities("candidates: [euler, rk4]"), [0.5, 0.5]);
    let repeated = "candidates: [as_trained, euler, {name: euler, step: 1}], distribution: {euler_2: 0.75, as_trained: 0.25}";
    assert_eq!(probabilities(repeated), [0.25, 0.0, 0.75]);
}

#[test]
fn random_policy_that_follows_dise_has_that_selector() {
    let [_, Integrator::Dise(dise), _, Integrator::Random(random)] = &integrators(TABLE_14)[..]
    else {
        panic!()
    };
    let candidates =
        [adaptive("dopri5", 1e-3, 1e-4, End::Overshoot), fixed("euler", 0.1), fixed("rk4", 0.1)];
    assert_eq!(
        (&dise.costs.candidates[..], dise.costs.latent),
        (&candidates[..], Latent::Resampled)
    );
    let distribution = Distribution::Dise(dise.clone());
    assert_eq!(
        *random,
        Random { candidates: candidates.to_vec(), distribution, draw: Draw::FixedCounts }
    );
}

#[test]
fn training_can_draw_its_solver_for_each_batch() {
    let text = cloud(
        "train: {solver: {name: random, candidates: [bosh3, euler]}}\ngrid: {tolerance: [0.1, 0.2]}",
    );
    assert_eq!(labels(&parse(&text), "tolerance"), ["0.1", "0.2"]);
    assert_eq!(
        integrators(&text)[0].candidates(),
        [adaptive("bosh3", 0.1, 0.1, End::Land), fixed("euler", 0.1)]
    );
}

#[test]
fn backward_tolerance_counts_only_where_it_differs_from_the_forward_one() {
    let gradient =
        |train| only_settings(&cloud(&format!("train: {{tolerance: 0.1, {train}}}"))).gradient;
    let tolerance = Some(Tolerance { rtol: 0.1, atol: 0.5 });
    assert_eq!(gradient("gradient: {name: seminorm, atol: 0.5}"), Gradient::Seminorm { tolerance });
    assert_eq!(
        gradient("gradient: {name: adjoint, tolerance: 0.1}"),
        Gradient::Adjoint { tolerance: None }
    );
    assert_eq!(
        gradient("gradient: {name: seminorm, atol: 0.5}, solver: rk4"),
        Gradient::Adjoint { tolerance: None }
    );
}

#[test]
fn policy_that_cannot_work_is_refused() {
    let random = |options| cloud(&format!("evaluate:\n  integrator: {{name: random, {options}}}"));
    assert_refused(&random("distribution: {euler: 0.5, rk4: 0.4}"), "{euler", "sum to 0.9, not 1");
    assert_refused(&random("distribution: {euler: 1.5, rk4: -0.5}"), "1.5", "from 0 up to 1");
    assert_refused(&random("distribution: {eulr: 1}"), "{eulr", "did you mean `euler`?");
    assert_refused(
        &random("candidates: [rk4], distribution: {name: dise, candidates: [euler]}"),
        "[rk4]",
        "differ",
    );
    assert_refused(&cloud("train: {solver: dise}"), "dise", "unknown solver `dise`");
    let nested =
        format!("{}\ngrid: {{solver: [rk4, random]}}", random("candidates: [as_trained, euler]"));
    assert_refused(&nested, "as_trained", "itself a policy");
}
