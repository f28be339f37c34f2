use std::cell::{Cell, RefCell};

use odesweep_ode::{Control, End, ErrorNorm, Field, Samplewise, Solver, Tolerance, methods};

use crate::problems::{Forced, dopri5, wave};

fn per_sample(tolerance: f64, end: End) -> Solver {
    let control =
        Control { tolerance: Tolerance::both(tolerance), end, error_norm: ErrorNorm::PerSample };
    Solver::adaptive(&methods::DOPRI5, control)
}

#[test]
fn falling_times_run_the_solution_backwards() {
    let solution = dopri5(1e-9).solve(&wave, &vec![2.0_f64.sin().exp()], &[2.0, 1.0, 0.0]).unwrap();
    assert!((solution.states[1][0] - 1.0_f64.sin().exp()).abs() < 1e-6);
    assert!((solution.states[2][0] - 1.0).abs() < 1e-7);
}

#[test]
fn tied_times_get_the_same_state() {
    for solver in [dopri5(1e-6), Solver::fixed(&methods::RK4, 0.3)] {
        let tied = solver.solve(&wave, &vec![1.0], &[0.0, 0.0, 0.5, 0.5, 1.0, 1.0]).unwrap().states;
        let distinct = solver.solve(&wave, &vec![1.0], &[0.0, 0.5, 1.0]).unwrap().states;
        assert_eq!(tied, [0, 0, 1, 1, 2, 2].map(|i| distinct[i].clone()));
    }
}

#[test]
fn an_empty_interval_calls_nothing() {
    let solution = dopri5(1e-6).solve(&wave, &vec![3.0], &[1.0, 1.0]).unwrap();
    assert_eq!((solution.states, solution.progress.nfe), (vec![vec![3.0]; 2], 0));
}

#[test]
fn nfe_counts_the_real_calls() {
    for method in methods::ALL {
        let solver = match method.tableau.embedded {
            Some(_) => Solver::adaptive(method, Control::new(Tolerance::both(1e-4))),
            None => Solver::fixed(method, 0.3),
        };
        let calls = Cell::new(0);
        let counted = |t: &Samplewise, y: &Vec<f64>| {
            calls.set(calls.get() + 1);
            Forced([-1.0, 9.0]).slope(t, y)
        };
        let solution = solver.solve(&counted, &vec![1.0], &[0.0, 2.0]).unwrap();
        assert_eq!(solution.progress.nfe, calls.get(), "{}", method.name);
    }
}

#[test]
fn only_overshoot_shows_the_field_a_time_beyond_the_end() {
    // So slow a field makes the first probe longer than the interval.
    let latest = |end| {
        let seen = RefCell::new(Vec::new());
        let slow = |t: &Samplewise, y: &Vec<f64>| {
            seen.borrow_mut().push(t.get(0));
            vec![1e-3 * y[0]]
        };
        let solver = Solver::adaptive(
            &methods::DOPRI5,
            Control { end, ..Control::new(Tolerance::both(1e-5)) },
        );
        solver.solve(&slow, &vec![1.0], &[0.1, 0.7]).unwrap();
        seen.into_inner().into_iter().fold(0.0, f64::max)
    };
    assert_eq!(latest(End::Land), 0.7);
    assert!(latest(End::Overshoot) > 0.7);
}

#[test]
fn dense_output_equals_asking_for_the_time() {
    let (field, initial) = (Forced([-1.0, 4.0]), vec![1.0, -20.0]);
    for solver in
        [dopri5(1e-5), per_sample(1e-5, End::Land), Solver::fixed(&methods::MIDPOINT, 0.3)]
    {
        let dense = solver.dense(&field, &initial, 0.0, 2.0).unwrap();
        let times = [0.0, 0.01, 0.77, 1.5, 2.0];
        let asked = solver.solve(&field, &initial, &times).unwrap().states;
        assert_eq!(times.map(|t| dense.at(t).unwrap())[..], asked);
        assert_eq!((dense.at(-0.1), dense.at(2.1)), (None, None));
    }
}

#[test]
fn under_per_sample_control_an_answer_does_not_depend_on_its_batch() {
    let (field, batch, times) = (Forced([-1.0, 4.0]), vec![0.1, -30.0, 5.0], [0.0, 0.3, 1.1, 2.0]);
    for end in [End::Land, End::Overshoot] {
        let together = per_sample(1e-3, end).solve(&field, &batch, &times).unwrap().states;
        for (sample, &initial) in batch.iter().enumerate() {
            let alone = per_sample(1e-3, end).solve(&field, &vec![initial], &times).unwrap().states;
            assert!(
                together.iter().zip(&alone).all(|(together, alone)| together[sample] == alone[0])
            );
        }
    }
    let shared = |batch: Vec<f64>| dopri5(1e-3).solve(&field, &batch, &times).unwrap().states[3][0];
    assert_ne!(shared(batch), shared(vec![0.1]));
}
