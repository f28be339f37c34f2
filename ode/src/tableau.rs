//! Explicit Runge-Kutta methods as data.

/// A Butcher tableau. The first stage, at node 0, is implied.
#[derive(Debug)]
pub struct Tableau {
    /// The order of the solution that the method advances with.
    pub order: u32,
    /// Where in the step each later stage is evaluated.
    pub nodes: &'static [f64],
    /// For each later stage, the weights of the stages before it.
    pub rows: &'static [&'static [f64]],
    /// The weight of each stage in the step.
    pub weights: &'static [f64],
    /// What adaptive stepping needs.
    pub embedded: Option<Embedded>,
}

/// The error estimate and interpolant of an adaptive method.
#[derive(Debug)]
pub struct Embedded {
    /// The weight of each stage in the error estimate.
    pub error: &'static [f64],
    /// The weight of each stage in the solution half-way through the step.
    pub midpoint: &'static [f64],
}

impl Tableau {
    /// Whether the last stage is evaluated at the step's result.
    pub(crate) fn ends_on_its_result(&self) -> bool {
        self.weights
            .split_last()
            .is_some_and(|(&last, rest)| last == 0.0 && self.rows.last() == Some(&rest))
    }

    /// Whether the last two stages both sit at the step's end, so that their difference shows stiffness.
    pub fn estimates_stiffness(&self) -> bool {
        self.nodes.ends_with(&[1.0, 1.0])
    }

    /// The longest `h * λ`, to within 0.01, for which a step does not amplify `y' = -λ y`.
    pub(crate) fn stability_interval(&self) -> f64 {
        let amplification = |z: f64| {
            let advance = |row: &[f64], stages: &[f64]| {
                1.0 - z * row.iter().zip(stages).map(|(a, y)| a * y).sum::<f64>()
            };
            let mut stages = vec![1.0];
            for row in self.rows {
                stages.push(advance(row, &stages));
            }
            advance(self.weights, &stages).abs()
        };
        (1..).take_while(|&n| amplification(0.01 * f64::from(n)) <= 1.0).count() as f64 * 0.01
    }
}
