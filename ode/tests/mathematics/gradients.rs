use odesweep_ode::{
    AdjointNorm, Control, End, ErrorNorm, Penalties, Solver, State, Stepping, Tolerance, methods,
};

use crate::problems::{Forced, dopri5};

/// The field's two parameters, then the initial state.
const POINT: [f64; 4] = [-0.7, 4.0, 0.4, -1.3];
const TIMES: [f64; 3] = [0.0, 0.8, 2.0];

fn cotangents() -> Vec<Option<Vec<f64>>> {
    vec![None, Some(vec![0.3, -0.2]), Some(vec![1.0, 0.5])]
}

/// The loss at a point, and its gradient by the tape.
fn backprop(solver: &Solver, penalties: Penalties, point: [f64; 4]) -> (f64, Vec<f64>) {
    let field = Forced([point[0], point[1]]);
    let (solution, tape) = solver.record(&field, &point[2..].to_vec(), &TIMES, penalties).unwrap();
    let fit: f64 =
        solution.states.iter().zip(cotangents()).filter_map(|(y, g)| Some(y.dot(&g?))).sum();
    let gradient = tape.backward(&cotangents()).unwrap();
    (fit + solution.penalty, [gradient.parameters, gradient.initial].concat())
}

fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    let size = expected.iter().fold(0.0, |size: f64, value| size.max(value.abs()));
    let is_close = actual.iter().zip(expected).all(|(a, e)| (a - e).abs() <= tolerance * size);
    assert!(is_close && size > 0.0, "{what}: {actual:?} is not {expected:?}");
}

/// Checks the gradient under `solver` against differences of the loss under `differenced`.
fn assert_matches_differences(solver: &Solver, differenced: &Solver, penalties: Penalties) {
    let difference = |i: usize| {
        let [above, below] = [1e-6, -1e-6].map(|nudge| {
            let mut point = POINT;
            point[i] += nudge;
            backprop(differenced, penalties, point).0
        });
        (above - below) / 2e-6
    };
    let what = format!("{} {penalties:?}", solver.method.name);
    assert_close(&backprop(solver, penalties, POINT).1, &[0, 1, 2, 3].map(difference), 1e-5, &what);
}

/// The solver held to the steps that it takes at `POINT`.
fn frozen(solver: &Solver) -> Solver {
    let Stepping::Adaptive(control) = solver.stepping else { return solver.clone() };
    let ends = solver
        .solve(&Forced([POINT[0], POINT[1]]), &POINT[2..].to_vec(), &TIMES)
        .unwrap()
        .step_ends;
    Solver { stepping: Stepping::Replay(control, ends), ..solver.clone() }
}

#[test]
fn backprop_is_the_gradient_at_constant_step_sizes() {
    for method in methods::ALL {
        let solver = match method.tableau.embedded {
            Some(_) => Solver::adaptive(method, Control::new(Tolerance::both(1e-3))),
            None => Solver::fixed(method, 0.3),
        };
        assert_matches_differences(&solver, &frozen(&solver), Penalties::default());
    }
}

#[test]
fn the_step_size_penalty_differentiates_the_controller_and_its_rejected_steps() {
    for end in [End::Land, End::Overshoot] {
        let solver = Solver::adaptive(
            &methods::DOPRI5,
            Control { end, ..Control::new(Tolerance::both(1e-4)) },
        );
        let solution =
            solver.solve(&Forced([POINT[0], POINT[1]]), &POINT[2..].to_vec(), &TIMES).unwrap();
        assert!(solution.progress.rejected > 0);
        assert_matches_differences(
            &solver,
            &solver,
            Penalties { step_size: 1.0, ..Penalties::default() },
        );
        assert_matches_differences(
            &solver,
            &solver,
            Penalties { step_size: 0.1, error_estimate: 3.0, stiffness: 1.0 },
        );
    }
}

#[test]
fn error_and_stiffness_penalties_hold_the_step_sizes_constant() {
    let solver = dopri5(1e-4);
    assert_matches_differences(
        &solver,
        &frozen(&solver),
        Penalties { error_estimate: 10.0, ..Penalties::default() },
    );
    assert_matches_differences(
        &solver,
        &frozen(&solver),
        Penalties { stiffness: 10.0, ..Penalties::default() },
    );
}

#[test]
fn landing_does_not_add_a_short_step_to_the_step_size_penalty() {
    let penalty = |end| {
        let solver = Solver::adaptive(
            &methods::DOPRI5,
            Control { end, ..Control::new(Tolerance::both(1e-5)) },
        );
        let penalties = Penalties { step_size: 1.0, ..Penalties::default() };
        solver.record(&Forced([-1.0, 0.0]), &vec![1.0], &[0.0, 1.0], penalties).unwrap().0.penalty
    };
    assert_eq!(penalty(End::Land), penalty(End::Overshoot));
}

#[test]
fn stiffness_is_the_decay_rate_over_the_stability_interval() {
    let penalties = Penalties { stiffness: 1.0, ..Penalties::default() };
    let penalty = dopri5(1e-4)
        .record(&Forced([-7.0, 0.0]), &vec![1.0], &[0.0, 1.0], penalties)
        .unwrap()
        .0
        .penalty;
    assert_close(&[penalty], &[7.0 / 3.3], 1e-6, "stiffness");
}

#[test]
fn adjoints_and_per_sample_backprop_agree_with_backprop() {
    let (solver, field) = (dopri5(1e-9), Forced([POINT[0], POINT[1]]));
    let expected = backprop(&solver, Penalties::default(), POINT).1;
    let states = solver.solve(&field, &POINT[2..].to_vec(), &TIMES).unwrap().states;
    let control =
        Control { error_norm: ErrorNorm::PerSample, ..Control::new(Tolerance::both(1e-9)) };
    let per_sample = Solver::adaptive(&methods::DOPRI5, control);
    for (solver, norm) in [
        (&solver, AdjointNorm::Full),
        (&solver, AdjointNorm::Seminorm),
        (&per_sample, AdjointNorm::Full),
    ] {
        let gradient = solver.adjoint(&field, &TIMES, &states, &cotangents(), norm).unwrap();
        assert!(gradient.reconstruction_error.get(0) < 1e-5);
        assert_close(&[gradient.parameters, gradient.initial].concat(), &expected, 1e-5, "adjoint");
    }
    assert_close(
        &backprop(&per_sample, Penalties::default(), POINT).1,
        &expected,
        1e-5,
        "per sample",
    );
}

#[test]
fn the_adjoint_reports_that_it_cannot_retrace_a_fast_decay() {
    let (solver, field, times) = (dopri5(1e-6), Forced([-50.0, 0.0]), [0.0, 1.0]);
    let states = solver.solve(&field, &vec![1.0], &times).unwrap().states;
    let gradient = solver
        .adjoint(&field, &times, &states, &[None, Some(vec![1.0])], AdjointNorm::Full)
        .unwrap();
    assert!(gradient.reconstruction_error.get(0) > 1.0, "{gradient:?}");
}

#[test]
fn a_tape_out_of_memory_recomputes_the_same_gradient() {
    let field = Forced([POINT[0], POINT[1]]);
    let [ample, tight] = [usize::MAX, 100].map(|bytes| {
        let mut solver = dopri5(1e-5);
        solver.budget.tape_bytes = bytes;
        let (_, tape) =
            solver.record(&field, &POINT[2..].to_vec(), &TIMES, Penalties::default()).unwrap();
        tape.backward(&cotangents()).unwrap()
    });
    assert_eq!((&ample.parameters, &ample.initial), (&tight.parameters, &tight.initial));
    assert!(ample.nfe == 0 && tight.nfe > 0);
}
