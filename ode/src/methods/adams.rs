//! Adams-Bashforth weights of any order.

/// With fewer past slopes than this, a step is taken by the method's tableau.
pub(crate) const LOWEST_ORDER: usize = 3;

/// The weights of the latest `order` slopes, newest first, for equal steps.
pub(crate) fn weights(order: usize) -> Vec<f64> {
    // The step is Σ γ_i ∇^i f, in backward differences of the slopes.
    let mut gammas: Vec<f64> = Vec::with_capacity(order);
    let mut weights = vec![0.0; order];
    for i in 0..order {
        let gamma =
            1.0 - gammas.iter().enumerate().map(|(l, g)| g / (i + 1 - l) as f64).sum::<f64>();
        gammas.push(gamma);
        let mut signed_binomial = 1.0;
        for (j, weight) in weights.iter_mut().enumerate().take(i + 1) {
            *weight += signed_binomial * gamma;
            signed_binomial *= -((i - j) as f64) / (j + 1) as f64;
        }
    }
    weights
}
