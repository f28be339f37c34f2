//! Fields whose solutions or derivatives are known.

use odesweep_ode::{Control, Differentiable, Field, Samplewise, Solver, Tolerance, methods};

pub(crate) fn dopri5(tolerance: f64) -> Solver {
    Solver::adaptive(&methods::DOPRI5, Control::new(Tolerance::both(tolerance)))
}

/// `y' = y cos t` for each sample, solved by `y(0) exp(sin t)` (DETEST problem A3).
pub(crate) fn wave(t: &Samplewise, y: &Vec<f64>) -> Vec<f64> {
    y.iter().enumerate().map(|(i, y)| y * t.get(i).cos()).collect()
}

/// `y' = a y + b sin(y + 3t)` for each sample, with parameters `[a, b]`.
pub(crate) struct Forced(pub(crate) [f64; 2]);

impl Field<Vec<f64>> for Forced {
    fn slope(&self, t: &Samplewise, y: &Vec<f64>) -> Vec<f64> {
        let [a, b] = self.0;
        y.iter().enumerate().map(|(i, y)| a * y + b * (y + 3.0 * t.get(i)).sin()).collect()
    }
}

impl Differentiable<Vec<f64>> for Forced {
    type Trace = (Samplewise, Vec<f64>);
    type Gradient = Vec<f64>;

    fn trace(&self, t: &Samplewise, y: &Vec<f64>) -> (Vec<f64>, Self::Trace) {
        (self.slope(t, y), (t.clone(), y.clone()))
    }

    fn trace_bytes(&self, (_, y): &Self::Trace) -> usize {
        size_of_val(&y[..])
    }

    fn pull_back(
        &self,
        (t, y): Self::Trace,
        cotangent: &Vec<f64>,
        gradient: &mut Vec<f64>,
        mut time: Option<&mut Samplewise>,
    ) -> Vec<f64> {
        let [a, b] = self.0;
        let by_sample = |(i, (y, g)): (usize, (&f64, &f64))| {
            let (sin, cos) = (y + 3.0 * t.get(i)).sin_cos();
            gradient[0] += g * y;
            gradient[1] += g * sin;
            if let Some(time) = &mut time {
                **time = time.map(|time| time + g * 3.0 * b * cos);
            }
            g * (a + b * cos)
        };
        y.iter().zip(cotangent).enumerate().map(by_sample).collect()
    }

    fn zero_gradient(&self) -> Vec<f64> {
        vec![0.0; 2]
    }
}
