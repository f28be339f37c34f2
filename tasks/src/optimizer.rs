//! Update rules and schedules, with PyTorch's constants. Each update is one pass over a flat tensor.

use odesweep_nets::{Tensor, map};
use odesweep_sweeps::{Optimizer, Schedule};

const BETAS: [f64; 2] = [0.9, 0.999];
const EPSILON: f64 = 1e-8;

/// The learning rate after this many whole epochs and updates.
pub(crate) fn learning_rate(schedule: &Schedule, initial: f64, epoch: u32, updates: u64) -> f64 {
    match *schedule {
        Schedule::Constant => initial,
        Schedule::Steps { ref epochs, factor } => {
            initial * factor.powi(epochs.partition_point(|&drop| drop <= epoch) as i32)
        }
        Schedule::Exponential { factor, every, floor } => {
            (initial * factor.powf((updates / u64::from(every)) as f64)).max(floor.min(initial))
        }
    }
}

/// One update's settings.
#[derive(Clone, Copy)]
pub(crate) struct Update {
    pub(crate) rule: Optimizer,
    /// Updates before this one.
    pub(crate) earlier: u64,
    pub(crate) rate: f64,
    /// What clipping multiplies the gradient by.
    pub(crate) scale: f64,
    /// Weight decay: this multiple of the parameters joins the gradient after clipping.
    pub(crate) decay: f64,
}

/// What an optimiser remembers about one flat tensor.
pub(crate) struct Moments {
    pub(crate) first: Tensor,
    pub(crate) second: Tensor,
}

impl Moments {
    pub(crate) fn new(parameters: &Tensor) -> Self {
        let zeros = parameters.zeros_like();
        Self { first: zeros.clone(), second: zeros }
    }

    pub(crate) fn step(
        &mut self,
        x: &mut Tensor,
        gradient: &Tensor,
        Update { rule, earlier, rate, scale, decay }: Update,
    ) {
        let g = match (scale, decay) {
            (1.0, 0.0) => gradient.clone(),
            _ => Tensor::combine(&[(scale.into(), gradient), (decay.into(), x)]),
        };
        let [first_bias, second_bias] = BETAS.map(|beta| 1.0 - beta.powf(earlier as f64 + 1.0));
        let (m, v, step, unbias) =
            (&self.first, &self.second, rate / first_bias, second_bias.sqrt().recip());
        match rule {
            Optimizer::Sgd { momentum } => {
                [*x, self.first] = map!(|x, g, m, momentum, rate| -> [_; 2] {
                    let m = momentum * m + g;
                    [x - rate * m, m]
                });
            }
            Optimizer::Adam => {
                [*x, self.first, self.second] = map!(|x, g, m, v, step, unbias| -> [_; 3] {
                    let (m, v) = (
                        m * BETAS[0] + g * (1.0 - BETAS[0]),
                        v * BETAS[1] + g * g * (1.0 - BETAS[1]),
                    );
                    [x - step * m / (v.sqrt() * unbias + EPSILON), m, v]
                });
            }
            Optimizer::Adamax => {
                [*x, self.first, self.second] = map!(|x, g, m, v, step| -> [_; 3] {
                    let (m, v) = (
                        m * BETAS[0] + g * (1.0 - BETAS[0]),
                        (v * BETAS[1]).max(g.abs() + EPSILON),
                    );
                    [x - step * m / v, m, v]
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use odesweep_nets::{DType, Engine, Shape};

    use super::*;

    /// Three updates on `x²/2` from `[1, -2]`, at rate 0.1 with weight decay 0.01.
    fn descend(rule: Optimizer) -> Vec<f64> {
        let mut x = Engine::cpu(DType::Float64).tensor(Shape::flat(2), &[1.0, -2.0]);
        let mut moments = Moments::new(&x);
        for earlier in 0..3 {
            let gradient = x.clone();
            moments.step(
                &mut x,
                &gradient,
                Update { rule, earlier, rate: 0.1, scale: 1.0, decay: 0.01 },
            );
        }
        x.to_vec()
    }

    #[test]
    fn updates_equal_those_of_pytorch() {
        let expected = [
            (Optimizer::Sgd { momentum: 0.9 }, [0.4813244989999999, -0.9626489979999998]),
            (Optimizer::Adam, [0.7015862744735559, -1.7006233927969525]),
            (Optimizer::Adamax, [0.7154994747101823, -1.707648236250069]),
        ];
        for (rule, expected) in expected {
            let actual = descend(rule);
            assert!(
                actual.iter().zip(expected).all(|(a, e)| (a - e).abs() < 1e-13),
                "{rule:?}: {actual:?}"
            );
        }
    }

    #[test]
    fn schedules_drop_when_they_are_due_and_stop_at_the_floor() {
        let steps = Schedule::Steps { epochs: vec![2, 4], factor: 0.5 };
        assert_eq!(
            [1, 2, 3, 4].map(|epoch| learning_rate(&steps, 1.0, epoch, 0)),
            [1.0, 0.5, 0.5, 0.25]
        );
        let decay = Schedule::Exponential { factor: 0.5, every: 10, floor: 0.2 };
        assert_eq!(
            [9, 10, 20, 30].map(|updates| learning_rate(&decay, 1.0, 0, updates)),
            [1.0, 0.5, 0.25, 0.2]
        );
        assert_eq!(learning_rate(&decay, 0.1, 0, 100), 0.1);
    }
}
