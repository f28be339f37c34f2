# Table 15 of the DISE paper (Kang, Park, Jun and Park): a flow on two circles, 14 rows from 5 trainings a seed.
# The training length and the 16 test batches of 32 are a reconstruction, from torchdiffeq's example. Needs no data files.
# A quick look: --set epochs=1 --set seeds=1
name: dise-cnf
task: {name: cnf_circles, record: series}
seeds: 5                                # reconstruction: the paper does not say how many runs it made
train:
  gradient: backprop
  end: overshoot                        # as torchdiffeq does
grid:
  regularizer:                          # reconstruction: the paper gives no weights for this task
    - none
    - {name: kinetic, weight: 0.01}
    - {name: l1, weight: 1e-4}
    - {name: l2, weight: 1e-4}
    - {name: step_size, weight: 0.01}
evaluate:
  integrator:
    - as_trained
    - euler                             # reconstruction: the task's step of 0.25 gives the published 640 and 2560
    - rk4
    - bosh3
    - &dise                             # reconstruction: the costs are those of the authors' PhysioNet code
      {name: dise, alpha: 0.05, miss_cost: 10}
    - {name: random, distribution: uniform, draw: independent}
    - {name: random, distribution: *dise, draw: fixed_counts}
exclude:                                # these name an `evaluate` axis, so they drop evaluations only
  - {regularizer: [kinetic, l1, l2], integrator: [euler, rk4, bosh3, dise, random]}
  - {regularizer: none, integrator: [euler, rk4, bosh3]}
paper: {gradient: backprop, end: overshoot}
report:
  - title: Density estimation (DISE Table 15)
    columns:
      - {name: nll, label: NLP, digits: 5}
      - {name: nfe_total, label: NFE, digits: 1}  # reconstruction: the published NFE is probably a sum over the test batches
    plots:
      - {title: NLP against NFE (DISE Table 15), x: nfe_total, y: nll}
      - {title: The learned density, show: density, where: {integrator: as_trained}}
    rows:                               # published values are [mean, sd]
      - label: No reg.
        where: {regularizer: none, integrator: as_trained}
        published: {nll: [0.89113, 0.0555], nfe_total: [2297, 51.718]}
      - label: Kinetic energy reg.
        where: {regularizer: kinetic, integrator: as_trained}
        published: {nll: [0.89148, 0.0555], nfe_total: [2286, 49.249]}
      - label: L1 reg.
        where: {regularizer: l1, integrator: as_trained}
        published: {nll: [0.89011, 0.0556], nfe_total: [2259, 23.520]}
      - label: L2 reg.
        where: {regularizer: l2, integrator: as_trained}
        published: {nll: [0.87607, 0.0493], nfe_total: [2904, 23.597]}
      - label: Step reg.
        where: {regularizer: step_size, integrator: as_trained}
        published: {nll: [0.88418, 0.0536], nfe_total: [2166, 85.163]}
      - label: No reg. & DISE
        where: {regularizer: none, integrator: dise}
        published: {nll: [0.88837, 0.0318], nfe_total: [2104, 94.728]}
      - label: Step reg. & DISE
        where: {regularizer: step_size, integrator: dise}
        published: {nll: [0.87420, 0.0262], nfe_total: [1984, 152.450]}
      - label: Step reg. (Euler)
        where: {regularizer: step_size, integrator: euler}
        published: {nll: [0.93941, 0.0550], nfe_total: [640, 0]}
      - label: Step reg. (RK4)
        where: {regularizer: step_size, integrator: rk4}
        published: {nll: [0.88418, 0.0536], nfe_total: [2560, 0]}
      - label: Step reg. (Bosh3)
        where: {regularizer: step_size, integrator: bosh3}
        published: {nll: [0.88425, 0.0536], nfe_total: [5309.5, 45.593]}
      - label: Step reg. & Random
        where: {regularizer: step_size, integrator.distribution: uniform}
        published: {nll: [0.84360, 0.0009], nfe_total: [1887.6, 135.554]}
        no_verdict: &mix The published NLP beats every integrator that it mixes, so it must come from another checkpoint or test set.
      - label: Step reg. & Random (DISE's mix)
        where: {regularizer: step_size, integrator.distribution: dise}
        published: {nll: [0.83344, 0.0067], nfe_total: [1888.8, 24.519]}
        no_verdict: *mix
      - label: No reg. & Random
        where: {regularizer: none, integrator.distribution: uniform}
        published: {nll: [0.85292, 0.0083], nfe_total: [1975.2, 154.277]}
        no_verdict: *mix
      - label: No reg. & Random (DISE's mix)
        where: {regularizer: none, integrator.distribution: dise}
        published: {nll: [0.84470, 0.0054], nfe_total: [2108.4, 5.367]}
        no_verdict: *mix
  - title: Share of test batches that DISE gives to each integrator (its Table 9)
    columns:
      - {name: share.dopri5, label: DOPRI, digits: 3}
      - {name: share.euler, label: Euler, digits: 3}
      - {name: share.rk4, label: RK4, digits: 3}
    plots:
      - {title: DISE's choices (DISE Table 9), show: shares}
    rows:
      - {label: No reg., where: {regularizer: none, integrator: dise}}
      - {label: Step reg., where: {regularizer: step_size, integrator: dise}}
