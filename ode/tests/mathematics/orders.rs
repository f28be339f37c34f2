use odesweep_ode::{Control, Method, Samplewise, Solver, Stepping, Tolerance, methods};

use crate::problems::{dopri5, wave};

/// A circular orbit (DETEST class D), whose solution from `(1, 0, 0, 1)` is `(cos t, sin t, ..)`.
fn orbit(_: &Samplewise, y: &Vec<f64>) -> Vec<f64> {
    let cubed = y[0].hypot(y[1]).powi(3);
    vec![y[2], y[3], -y[0] / cubed, -y[1] / cubed]
}

fn orbit_error(solver: &Solver, end: f64) -> f64 {
    let y = &solver.solve(&orbit, &vec![1.0, 0.0, 0.0, 1.0], &[0.0, end]).unwrap().states[1];
    (y[0] - end.cos()).hypot(y[1] - end.sin())
}

/// Takes `count` equal steps over `[0, 1]` by the code that the method runs in use.
fn equal_steps(method: &'static Method, count: u32) -> Solver {
    let mut solver = Solver::fixed(method, 1.0 / f64::from(count));
    if method.tableau.embedded.is_some() {
        let ends = (1..=count).map(|i| f64::from(i) / f64::from(count)).collect();
        solver.stepping = Stepping::Replay(Control::new(Tolerance::both(1.0)), ends);
    }
    solver
}

#[test]
fn each_runge_kutta_method_converges_at_its_order() {
    let fast_wave = |t: &Samplewise, y: &Vec<f64>| vec![4.0 * wave(&t.map(|t| 4.0 * t), y)[0]];
    for method in methods::ALL.into_iter().filter(|method| method.history == 0) {
        // Enough steps for the leading term to rule the error, and few enough that it stays above rounding.
        let count = match method.tableau.order {
            8 => 12,
            5 => 128,
            _ => 1024,
        };
        let [coarse, fine] = [count, 2 * count].map(|count| {
            // The largest error over the steps, since the terms of one time's error can cancel.
            let times: Vec<_> = (0..=count).map(|i| f64::from(i) / f64::from(count)).collect();
            let states =
                equal_steps(method, count).solve(&fast_wave, &vec![1.0], &times).unwrap().states;
            times
                .iter()
                .zip(states)
                .map(|(t, y)| (y[0] - (4.0 * t).sin().exp()).abs())
                .fold(0.0, f64::max)
        });
        let fitted = (coarse / fine).log2();
        assert!(
            (fitted - f64::from(method.tableau.order)).abs() < 0.3,
            "{}: order {fitted}",
            method.name
        );
    }
}

#[test]
fn adams_converges_at_the_order_of_its_first_multistep() {
    // Its one third-order step has a local error of fourth order, which outweighs all later ones.
    let field = |t: &Samplewise, _: &Vec<f64>| vec![t.get(0).exp()];
    let error = |count| {
        let solution = equal_steps(&methods::EXPLICIT_ADAMS, count)
            .solve(&field, &vec![1.0], &[0.0, 1.0])
            .unwrap();
        (solution.states[1][0] - 1.0_f64.exp()).abs()
    };
    let fitted = (error(64) / error(128)).log2();
    assert!((fitted - 4.0).abs() < 0.3, "order {fitted}");
}

#[test]
fn each_adaptive_method_meets_its_tolerance_between_steps_too() {
    let times: Vec<f64> = (0..=40).map(|i| 0.1 * f64::from(i)).collect();
    for method in methods::ALL.into_iter().filter(|method| method.tableau.embedded.is_some()) {
        let solver = Solver::adaptive(method, Control::new(Tolerance::both(1e-7)));
        let solution = solver.solve(&wave, &vec![1.0], &times).unwrap();
        for (t, y) in times.iter().zip(&solution.states) {
            assert!((y[0] - t.sin().exp()).abs() < 2e-3, "{} at {t}: {}", method.name, y[0]);
        }
    }
}

#[test]
fn a_tighter_tolerance_gives_a_smaller_error() {
    let [loose, tight] = [1e-4, 1e-9].map(|tolerance| orbit_error(&dopri5(tolerance), 6.0));
    assert!(tight < 1e-3 * loose && tight < 1e-6, "{loose} then {tight}");
}
