use super::report;

const CLOUD: &str = "model: anode, epochs: 60, tolerance: 1e-4, test_batch_size: 12";

#[test]
fn a_random_policy_mixes_its_candidates_own_results() {
    let policy = "{name: random, distribution: {euler: 0.3, rk4: 0.7}, draw: fixed_counts}";
    let certain = "{name: random, distribution: {euler: 0, rk4: 1}}";
    let outcomes = report("point_cloud", CLOUD, &format!("rk4, {policy}, {certain}")).evaluations;
    let [rk4, mixed, certain] = [0, 1, 2].map(|i| &outcomes[i].metrics);
    assert_eq!(
        [mixed["share.euler"], mixed["share.rk4"], mixed["nfe"], mixed["nfe_total"]],
        [0.3, 0.7, 31.0, 310.0]
    );
    assert_eq!(certain["loss"], rk4["loss"]);
}

#[test]
fn dise_and_the_oracle_take_the_cheapest_candidate_that_is_right() {
    // One step of Euler misclassifies in many batches, and three of rk4 are as good as fifty.
    let candidates = "candidates: [{name: rk4, step: 0.02}, {name: euler, step: 1}, {name: rk4, step: 0.34}], alpha: 0.3";
    let dise = format!("{{name: dise, {candidates}}}");
    let integrators = format!(
        "{{name: euler, step: 1}}, {{name: oracle, {candidates}}}, {dise}, {{name: random, distribution: {dise}, draw: fixed_counts}}"
    );
    let outcomes = report("point_cloud", CLOUD, &integrators).evaluations;
    let [euler, oracle, dise, imitation] = [0, 1, 2, 3].map(|i| &outcomes[i].metrics);
    assert!(euler["accuracy"] < 0.9, "{euler:?}");
    for policy in [oracle, dise] {
        assert!(
            policy["share.rk4"] == 0.0 && policy["share.rk4_2"] > 0.5 && policy["accuracy"] > 0.95,
            "{policy:?}"
        );
    }
    assert_eq!(imitation["nfe"], dise["nfe"]);
}

#[test]
fn the_integrator_changes_physionets_mse_and_not_its_auc() {
    let outcomes = report(
        "physionet",
        "epochs: 2, batch_size: 12",
        "as_trained, {name: euler, step: 1}, {name: dise, latent: resampled, epochs: 2}",
    )
    .evaluations;
    assert_eq!(outcomes[0].metrics["auc"], outcomes[1].metrics["auc"]);
    assert_ne!(outcomes[0].metrics["mse"], outcomes[1].metrics["mse"]);
    assert_eq!(
        outcomes[2]
            .metrics
            .iter()
            .filter(|(name, _)| name.starts_with("share."))
            .map(|(_, share)| share)
            .sum::<f64>(),
        1.0
    );
}

#[test]
fn a_policy_can_draw_the_training_solver() {
    let solver = "{name: random, distribution: {euler: 0.25, rk4: 0.75}, draw: fixed_counts}";
    let report = report(
        "point_cloud",
        &format!("epochs: 2, batch_size: 30, solver: {solver}"),
        "as_trained",
    );
    assert_eq!(
        [report.curve[1]["share.euler"], report.training.metrics["train_nfe_forward"]],
        [0.25, 32.5]
    );
}

#[test]
fn the_oracle_never_takes_a_candidate_that_failed() {
    // A miss costs less than a right answer here, and rk4 passes its budget.
    let oracle = "{name: oracle, candidates: [euler, {name: rk4, step: 0.01}], alpha: 2}";
    let outcomes =
        report("point_cloud", "epochs: 1, solver: euler, max_nfe: 50", oracle).evaluations;
    assert_eq!(outcomes[0].metrics["share.euler"], 1.0);
}
