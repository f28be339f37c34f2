//! Losses on a read-out. It has a few values a sample, and the metrics need them too, so these run on the host in float64.

/// A mean loss, its gradient by the predictions, and whether each sample is classified correctly.
pub(crate) struct Fit {
    pub(crate) loss: f64,
    pub(crate) gradient: Vec<f64>,
    pub(crate) correct: Vec<bool>,
}

impl Fit {
    /// From each sample's loss and correctness. `sample` also writes that loss's gradient over the predictions.
    fn mean(
        predictions: &[f64],
        labels: &[u8],
        sample: impl Fn(&mut [f64], u8) -> (f64, bool),
    ) -> Self {
        let (mut gradient, count) = (predictions.to_vec(), labels.len() as f64);
        let rows = gradient.chunks_mut(predictions.len() / labels.len()).zip(labels);
        let (losses, correct): (Vec<_>, _) = rows.map(|(row, &label)| sample(row, label)).unzip();
        gradient.iter_mut().for_each(|value| *value /= count);
        Self { loss: losses.iter().sum::<f64>() / count, gradient, correct }
    }
}

/// Replaces the values by their softmax, and gives the logarithm of the sum of their exponentials.
pub(crate) fn softmax(values: &mut [f64]) -> f64 {
    let largest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let log_sum = largest + values.iter().map(|value| (value - largest).exp()).sum::<f64>().ln();
    values.iter_mut().for_each(|value| *value = (*value - log_sum).exp());
    log_sum
}

/// Softmax cross-entropy. A tie for the largest logit goes to the first class.
pub(crate) fn cross_entropy(logits: &[f64], labels: &[u8]) -> Fit {
    Fit::mean(logits, labels, |row, label| {
        let (label, own) = (usize::from(label), row[usize::from(label)]);
        let is_correct = row[..label].iter().all(|&other| other < own)
            && row[label..].iter().all(|&other| other <= own);
        let loss = softmax(row) - own;
        row[label] -= 1.0;
        (loss, is_correct)
    })
}

/// The logistic loss of one logit.
pub(crate) fn logistic(logits: &[f64], labels: &[u8]) -> Fit {
    Fit::mean(logits, labels, |row, label| {
        let (logit, mut pair) = (row[0], [0.0, row[0]]);
        let loss = softmax(&mut pair) - f64::from(label) * logit;
        row[0] = pair[1] - f64::from(label);
        (loss, (logit > 0.0) == (label == 1))
    })
}

/// The smooth L1 distance from -1 or 1.
pub(crate) fn smooth_l1(predictions: &[f64], labels: &[u8]) -> Fit {
    Fit::mean(predictions, labels, |row, label| {
        let (error, is_correct) =
            (row[0] - (2.0 * f64::from(label) - 1.0), (row[0] > 0.0) == (label == 1));
        row[0] = error.clamp(-1.0, 1.0);
        (row[0] * (error - row[0] / 2.0), is_correct)
    })
}
