//! Finds a pendulum's damping from where it ends, by gradient descent through the solver.

use odesweep_ode::{
    AdjointNorm, Control, Differentiable, Field, Penalties, Samplewise, SolveError, Solver,
    Tolerance, methods,
};

/// The state is the angle and the speed.
struct Pendulum {
    damping: f64,
}

impl Field<Vec<f64>> for Pendulum {
    fn slope(&self, _: &Samplewise, y: &Vec<f64>) -> Vec<f64> {
        vec![y[1], -y[0].sin() - self.damping * y[1]]
    }
}

impl Differentiable<Vec<f64>> for Pendulum {
    /// The derivative needs only the state.
    type Trace = Vec<f64>;
    type Gradient = Vec<f64>;

    fn trace(&self, t: &Samplewise, y: &Vec<f64>) -> (Vec<f64>, Vec<f64>) {
        (self.slope(t, y), y.clone())
    }

    fn trace_bytes(&self, y: &Vec<f64>) -> usize {
        size_of_val(&y[..])
    }

    /// The field does not depend on the time, so it adds nothing to that cotangent.
    fn pull_back(
        &self,
        y: Vec<f64>,
        cotangent: &Vec<f64>,
        gradient: &mut Vec<f64>,
        _: Option<&mut Samplewise>,
    ) -> Vec<f64> {
        gradient[0] -= cotangent[1] * y[1];
        vec![-cotangent[1] * y[0].cos(), cotangent[0] - cotangent[1] * self.damping]
    }

    fn zero_gradient(&self) -> Vec<f64> {
        vec![0.0]
    }
}

fn main() -> Result<(), SolveError> {
    let solver = Solver::adaptive(&methods::TSIT5, Control::new(Tolerance::both(1e-9)));
    let (start, times) = (vec![1.0, 0.0], [0.0, 3.0]);
    let observed = solver.solve(&Pendulum { damping: 0.3 }, &start, &times)?.states.remove(1);

    let mut pendulum = Pendulum { damping: 0.0 };
    for _ in 0..60 {
        let (solution, tape) = solver.record(&pendulum, &start, &times, Penalties::default())?;
        // The gradient of half the squared miss, by the state at each time.
        let miss = solution.states[1].iter().zip(&observed).map(|(ours, seen)| ours - seen);
        let cotangents = [None, Some(miss.collect())];
        let exact = tape.backward(&cotangents)?.parameters[0];

        // The adjoint needs no tape, and agrees to within the tolerance.
        let adjoint =
            solver.adjoint(&pendulum, &times, &solution.states, &cotangents, AdjointNorm::Full)?;
        assert!((adjoint.parameters[0] - exact).abs() < 1e-6);
        pendulum.damping -= 0.4 * exact;
    }
    println!("damping: {:.6}", pendulum.damping);
    assert!((pendulum.damping - 0.3).abs() < 1e-5);
    Ok(())
}
