//! What a head should give, and how near it comes.

use crate::loss::{Fit, cross_entropy, smooth_l1};
use crate::scores::Scores;

/// The targets of a batch's cases.
pub enum Targets {
    /// The head gives a logit for each class.
    Classes(Vec<u8>),
    /// One of two classes, for which the head gives -1 or 1.
    Signs(Vec<u8>),
    /// The head gives these values. The loss is the mean squared error.
    Values {
        /// Equally many for each case. NaN is a value that was not observed.
        values: Vec<f64>,
        /// How many cases there are.
        cases: usize,
        /// What each column was divided by. The metric `mse` undoes that.
        scales: Vec<f64>,
    },
}

impl Targets {
    /// Scores a head's outputs, and gives the loss's gradient by them.
    pub fn score(&self, outputs: Vec<f64>) -> (Scores, Vec<f64>) {
        let (scores, gradient) = match self {
            Self::Signs(labels) => classified(smooth_l1(&outputs, labels), Vec::new()),
            Self::Classes(labels) => {
                let pairs =
                    outputs.chunks(2).zip(labels).filter(|_| outputs.len() == 2 * labels.len());
                let ranked = pairs.map(|(logits, &label)| (logits[1] - logits[0], label == 1));
                classified(cross_entropy(&outputs, labels), ranked.collect())
            }
            Self::Values { values, cases, scales } => regressed(&outputs, values, *cases, scales),
        };
        (Scores { outputs, ..scores }, gradient)
    }

    pub(crate) fn into_numbers(self) -> Vec<f64> {
        match self {
            Self::Classes(labels) | Self::Signs(labels) => {
                labels.into_iter().map(f64::from).collect()
            }
            Self::Values { values, .. } => values,
        }
    }
}

fn classified(
    Fit { loss, gradient, correct }: Fit,
    ranked: Vec<(f64, bool)>,
) -> (Scores, Vec<f64>) {
    let answers: Vec<_> = correct.iter().map(|&is_correct| f64::from(is_correct)).collect();
    let weight = answers.len() as f64;
    let means = vec![("accuracy", answers.iter().sum::<f64>() / weight)];
    (Scores { loss, means, weight, ranked, answers, correct, ..Scores::default() }, gradient)
}

/// Each observed value counts alike, whatever its batch.
fn regressed(outputs: &[f64], values: &[f64], cases: usize, scales: &[f64]) -> (Scores, Vec<f64>) {
    let weight = values.iter().filter(|value| !value.is_nan()).count().max(1) as f64;
    let error = |(output, value): (&f64, &f64)| if value.is_nan() { 0.0 } else { output - value };
    let errors: Vec<_> = outputs.iter().zip(values).map(error).collect();
    let squares = |errors: &[f64]| errors.iter().map(|error| error * error).sum::<f64>();
    let unscaled =
        errors.iter().zip(scales.iter().cycle()).map(|(error, scale)| (error * scale).powi(2));
    let scores = Scores {
        loss: squares(&errors) / weight,
        means: vec![("mse", unscaled.sum::<f64>() / weight)],
        weight,
        answers: errors.chunks(errors.len() / cases).map(squares).collect(),
        ..Scores::default()
    };
    (scores, errors.iter().map(|error| 2.0 * error / weight).collect())
}
