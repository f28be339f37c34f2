//! What a task measures on a batch, and how batches pool into metrics.

use odesweep_sweeps::Metrics;

/// One batch's measurements.
#[derive(Default)]
pub struct Scores {
    /// The task's loss, without regularisers.
    pub loss: f64,
    /// The task's metrics, as means over the batch.
    pub means: Vec<(&'static str, f64)>,
    /// What the batch counts for when means are pooled.
    pub weight: f64,
    /// Logits with their labels, for a task that reports AUC.
    pub ranked: Vec<(f64, bool)>,
    /// A number for each case, from which the task tells a policy whether its answer is correct.
    pub answers: Vec<f64>,
    /// Whether each case's class was found, in a classification.
    pub correct: Vec<bool>,
    /// What the model predicts, case by case.
    pub outputs: Vec<f64>,
    /// A row for each case: what DISE's selector sees of it. Empty when training.
    pub features: Vec<f64>,
}

/// How much worse than the reference's a case's error may be, and still be correct.
const AGREEMENT: f64 = 1.05;

impl Scores {
    /// Of a batch whose answers are its cases' own losses.
    pub fn of_losses(losses: Vec<f64>, features: Vec<f64>) -> Self {
        let weight = losses.len() as f64;
        Self {
            loss: losses.iter().sum::<f64>() / weight,
            weight,
            answers: losses,
            features,
            ..Self::default()
        }
    }

    /// For answers that are errors: whether each is about as small as the reference's.
    pub(crate) fn keeps_up_with(&self, reference: &Self) -> Vec<bool> {
        self.answers
            .iter()
            .zip(&reference.answers)
            .map(|(own, reference)| *own <= AGREEMENT * reference)
            .collect()
    }
}

/// The loss and the task's metrics over these batches. AUC is left out unless both classes occur.
pub(crate) fn pool(batches: &[&Scores]) -> Metrics {
    let total: f64 = batches.iter().map(|scores| scores.weight).sum();
    let mut metrics = Metrics::new();
    for scores in batches {
        for (name, mean) in [("loss", scores.loss)].iter().chain(&scores.means) {
            *metrics.entry((*name).to_owned()).or_default() += mean * scores.weight;
        }
    }
    metrics.values_mut().for_each(|sum| *sum /= total);
    let curve = roc(batches.iter().flat_map(|scores| scores.ranked.iter().copied()).collect());
    if !curve.is_empty() {
        let area = curve.windows(2).map(|pair| {
            (pair[1].false_rate - pair[0].false_rate) * (pair[0].true_rate + pair[1].true_rate)
        });
        metrics.insert("auc".to_owned(), area.sum::<f64>() / 2.0);
    }
    metrics
}

/// The rates of true and false positives when logits of at least `threshold` count as positive.
pub(crate) struct RocPoint {
    pub(crate) threshold: f64,
    pub(crate) true_rate: f64,
    pub(crate) false_rate: f64,
}

/// The ROC curve from (0, 0) to (1, 1), or nothing unless both classes occur.
pub(crate) fn roc(mut ranked: Vec<(f64, bool)>) -> Vec<RocPoint> {
    let positives = ranked.iter().filter(|case| case.1).count();
    if positives == 0 || positives == ranked.len() {
        return Vec::new();
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut curve = vec![RocPoint { threshold: f64::INFINITY, true_rate: 0.0, false_rate: 0.0 }];
    let (mut seen, mut hits) = (0, 0);
    for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
        seen += tied.len();
        hits += tied.iter().filter(|case| case.1).count();
        let (true_rate, false_rate) = (
            hits as f64 / positives as f64,
            (seen - hits) as f64 / (ranked.len() - positives) as f64,
        );
        curve.push(RocPoint { threshold: tied[0].0, true_rate, false_rate });
    }
    curve
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auc_pools_batches_and_counts_a_tie_as_half() {
        let batch = |ranked: &[(f64, bool)], loss| Scores {
            loss,
            weight: ranked.len() as f64,
            ranked: ranked.to_vec(),
            ..Scores::default()
        };
        let (first, second) =
            (batch(&[(0.9, true)], 1.0), batch(&[(0.5, true), (0.5, false), (0.1, false)], 5.0));
        let metrics = pool(&[&first, &second]);
        assert_eq!((metrics["auc"], metrics["loss"]), (3.5 / 4.0, 4.0));
        assert!(!pool(&[&first]).contains_key("auc"));
    }
}
