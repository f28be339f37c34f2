use odesweep_ode::{
    AdjointNorm, Control, Penalties, Samplewise, SolveError, Solver, Tolerance, methods,
};

use crate::problems::{Forced, dopri5, wave};

fn square(_: &Samplewise, y: &Vec<f64>) -> Vec<f64> {
    y.iter().map(|y| y * y).collect()
}

#[test]
fn a_blow_up_stops_at_its_time() {
    match dopri5(1e-6).solve(&square, &vec![1.0], &[0.0, 2.0]) {
        Err(SolveError::StepUnderflow(at)) => {
            assert!((at.time - 1.0).abs() < 1e-4 && at.step < 1e-14, "{at}")
        }
        other => panic!("{other:?}"),
    }
    match Solver::fixed(&methods::RK4, 0.01).solve(&square, &vec![1.0], &[0.0, 2.0]) {
        Err(SolveError::NonFiniteState(at)) => assert!((at.time - 1.0).abs() < 0.05, "{at}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_non_finite_start_or_field_is_reported_quickly() {
    let undefined_later = |t: &Samplewise, _: &Vec<f64>| vec![(-t.get(0)).sqrt()];
    let errors = [
        dopri5(1e-6).solve(&wave, &vec![f64::NAN], &[0.0, 1.0]).unwrap_err(),
        dopri5(1e-6).solve(&undefined_later, &vec![1.0], &[0.0, 1.0]).unwrap_err(),
    ];
    for error in errors {
        assert!(matches!(error, SolveError::NonFiniteState(at) if at.nfe < 70), "{error}");
    }
}

#[test]
fn budgets_are_never_passed() {
    for mut solver in [dopri5(1e-12), Solver::fixed(&methods::RK4, 1e-300)] {
        solver.budget.steps = 5;
        let error = solver.solve(&wave, &vec![1.0], &[0.0, 10.0]).unwrap_err();
        assert!(
            matches!(error, SolveError::TooManySteps(at) if at.accepted + at.rejected == 5),
            "{error}"
        );
        solver.budget.nfe = 15;
        let error = solver.solve(&wave, &vec![1.0], &[0.0, 10.0]).unwrap_err();
        assert!(
            matches!(error, SolveError::TooManyCalls(at) if (10..=15).contains(&at.nfe)),
            "{error}"
        );
    }
}

#[test]
fn bad_times_name_their_index() {
    let error = |times: &[f64]| dopri5(1e-6).solve(&wave, &vec![1.0], times).unwrap_err();
    assert_eq!(error(&[0.0, 0.0, 1.0, 0.5, 2.0]), SolveError::UnorderedTimes { index: 3 });
    assert_eq!(error(&[1.0, 0.0, 1.0]), SolveError::UnorderedTimes { index: 2 });
    assert_eq!(error(&[0.0, f64::NAN]), SolveError::NonFiniteTime { index: 1 });
    assert_eq!(error(&[]), SolveError::NoTimes);
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let control = Control::new(Tolerance::both(1e-3));
    let on_steps = Penalties { step_size: 1.0, ..Penalties::default() };
    let on_stiffness = Penalties { stiffness: 1.0, ..Penalties::default() };
    for (solver, penalties) in [
        (Solver::fixed(&methods::EULER, 0.0), Penalties::default()),
        (Solver::adaptive(&methods::EULER, control), Penalties::default()),
        (dopri5(0.0), Penalties::default()),
        (Solver::fixed(&methods::RK4, 0.1), on_steps),
        (Solver::adaptive(&methods::BOSH3, control), on_stiffness),
    ] {
        let result =
            solver.record(&Forced([1.0, 1.0]), &vec![1.0], &[0.0, 1.0], penalties).map(|_| ());
        assert!(matches!(result, Err(SolveError::Unsupported(_))), "{solver:?}");
    }
}

#[test]
fn an_overflowing_gradient_is_an_error() {
    let (field, times, cotangents) = (Forced([5.0, 0.0]), [0.0, 1.0], [None, Some(vec![f64::MAX])]);
    let solver = Solver::fixed(&methods::RK4, 0.1);
    let (solution, tape) = solver.record(&field, &vec![1.0], &times, Penalties::default()).unwrap();
    assert!(matches!(tape.backward(&cotangents), Err(SolveError::NonFiniteGradient(_))));
    let by_adjoint =
        solver.adjoint(&field, &times, &solution.states, &cotangents, AdjointNorm::Full);
    assert!(matches!(by_adjoint, Err(SolveError::NonFiniteGradient(_))));
}
