# Table 14 of the DISE paper (Kang, Park, Jun and Park): a Latent ODE on PhysioNet, 14 rows from 5 trainings a seed.
# What is omitted here is the task's default, which is the authors': dopri5 at rtol 1e-3 and atol 1e-4, 100 epochs of Adamax.
# A quick look: --set epochs=1 --set seeds=1 --set train_limit=400 --set test_limit=200
name: dise-physionet
task: physionet
seeds: 5                                # reconstruction: the paper does not say how many runs it made
train:
  gradient: backprop
  end: overshoot                        # as torchdiffeq does
grid:
  regularizer:                          # the three baselines' weights are a reconstruction: the authors tried
    - none                              # them all, among others, and do not say which went into the table
    - {name: kinetic, weight: 0.045}
    - {name: l1, weight: 0.003}
    - {name: l2, weight: 0.0025}
    - {name: step_size, weight: 0.015}  # that of the authors' checkpoint
evaluate:
  integrator:
    - as_trained
    - euler                             # the task's step of 0.1 gives the published NFE of 10 and 40
    - rk4
    - bosh3
    - &dise                             # as the authors ran it
      {name: dise, alpha: 0.05, miss_cost: 10, latent: resampled}
    - {name: random, distribution: uniform, draw: independent}
    - {name: random, distribution: *dise, draw: fixed_counts}
exclude:                                # these name an `evaluate` axis, so they drop evaluations only
  - {regularizer: [kinetic, l1, l2], integrator: [euler, rk4, bosh3, dise, random]}
  - {regularizer: none, integrator: [euler, rk4, bosh3]}
paper: {gradient: backprop, end: overshoot}
report:
  - title: PhysioNet mortality prediction (DISE Table 14)
    columns:
      - {name: auc, label: AUC, digits: 4}
      - {name: nfe, label: NFE, digits: 2}
      - {name: mse, label: MSE, digits: 5}  # the classifier reads the state before the solve: only MSE shows an integrator
    plots:
      - {title: AUC and MSE against NFE (DISE Table 14), x: nfe, y: [auc, mse]}
    rows:                               # published values are [mean, sd]
      - label: No reg.
        where: {regularizer: none, integrator: as_trained}
        published: {auc: [0.7190, 0.027], nfe: [74, 0]}
      - label: Kinetic energy reg.
        where: {regularizer: kinetic, integrator: as_trained}
        published: {auc: [0.7581, 0.0401], nfe: [63.5, 7.55]}
      - label: L1 reg.
        where: {regularizer: l1, integrator: as_trained}
        published: {auc: [0.7630, 0.0285], nfe: [68, 20.8]}
      - label: L2 reg.
        where: {regularizer: l2, integrator: as_trained}
        published: {auc: [0.7450, 0.0304], nfe: [59, 3.4641]}
      - label: Step reg.
        where: {regularizer: step_size, integrator: as_trained}
        published: {auc: [0.7509, 0.0254], nfe: [39.71, 2.93]}
      - label: No reg. & DISE
        where: {regularizer: none, integrator: dise}
        published: {auc: [0.7513, 0.002], nfe: [57.57, 1.378]}
        no_verdict: &one The published spread appears to be sampling noise of one checkpoint.
      - label: Step reg. & DISE
        where: {regularizer: step_size, integrator: dise}
        published: {auc: [0.7604, 0.004], nfe: [34.1, 0.369]}
        no_verdict: *one
      - label: Step reg. (Euler)
        where: {regularizer: step_size, integrator: euler}
        published: {auc: [0.7589, 0.0008], nfe: [10, 0]}
        no_verdict: *one
      - label: Step reg. (RK4)
        where: {regularizer: step_size, integrator: rk4}
        published: {auc: [0.7584, 0.0017], nfe: [40, 0]}
        no_verdict: *one
      - label: Step reg. (Bosh3)
        where: {regularizer: step_size, integrator: bosh3}
        published: {auc: [0.7584, 0.0011], nfe: [29, 0]}
        no_verdict: *one
      - label: Step reg. & Random
        where: {regularizer: step_size, integrator.distribution: uniform}
        published: {auc: [0.7582, 0.002], nfe: [34.5, 0.904]}
        no_verdict: &skewed The published NFE fits DISE's proportions, not uniform draws.
      - label: Step reg. & Random (DISE's mix)
        where: {regularizer: step_size, integrator.distribution: dise}
        published: {auc: [0.7578, 0.001], nfe: [34.5, 0]}
        no_verdict: *one
      - label: No reg. & Random
        where: {regularizer: none, integrator.distribution: uniform}
        published: {auc: [0.7494, 0.0014], nfe: [57.68, 6.234]}
        no_verdict: *skewed
      - label: No reg. & Random (DISE's mix)
        where: {regularizer: none, integrator.distribution: dise}
        published: {auc: [0.7491, 0.0008], nfe: [56.875, 0]}
        no_verdict: *one
  - title: Share of test batches that DISE gives to each integrator (its Table 6)
    columns:
      - {name: share.dopri5, label: DOPRI, digits: 3}
      - {name: share.euler, label: Euler, digits: 3}
      - {name: share.rk4, label: RK4, digits: 3}
    plots:
      - {title: DISE's choices (DISE Table 6), show: shares}
    rows:
      - {label: No reg., where: {regularizer: none, integrator: dise}}
      - {label: Step reg., where: {regularizer: step_size, integrator: dise}}
