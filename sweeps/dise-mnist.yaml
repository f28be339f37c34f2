# Table 13 and Figure 4 of the DISE paper (Kang, Park, Jun and Park): an ODE-Net on MNIST, 14 rows from 5 trainings a seed.
# What is omitted here is the task's default, which is the paper's: dopri5 at 1e-3, 160 epochs of SGD.
# A quick look: --set epochs=1 --set seeds=1 --set train_limit=6400 --set test_limit=2000
name: dise-mnist
task: mnist_odenet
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
    - euler                             # the task's step of 1 gives the published NFE of 1 and 4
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
  - title: MNIST classification (DISE Table 13)
    columns:
      - {name: accuracy, label: Accuracy, digits: 5}
      - {name: nfe, label: NFE, digits: 2}
    plots:
      - {title: Accuracy against NFE (DISE Table 13), x: nfe, y: accuracy}
      - title: Forward and backward time (DISE Figure 4)
        y: [forward_seconds, backward_seconds]
        where: {regularizer: [none, step_size], integrator: as_trained}
    rows:                               # published values are [mean, sd]
      - label: No reg.
        where: {regularizer: none, integrator: as_trained}
        published: {accuracy: [0.99602, 0.0002], nfe: [26, 0]}
      - label: Kinetic energy reg.
        where: {regularizer: kinetic, integrator: as_trained}
        published: {accuracy: [0.99653, 0.0006], nfe: [20, 0]}
      - label: L1 reg.
        where: {regularizer: l1, integrator: as_trained}
        published: {accuracy: [0.99564, 0.0004], nfe: [20, 0]}
      - label: L2 reg.
        where: {regularizer: l2, integrator: as_trained}
        published: {accuracy: [0.99614, 0.0004], nfe: [20, 0]}
      - label: Step reg.
        where: {regularizer: step_size, integrator: as_trained}
        published: {accuracy: [0.99640, 0.0004], nfe: [14, 0]}
      - label: No reg. & DISE
        where: {regularizer: none, integrator: dise}
        published: {accuracy: [0.99584, 0.0002], nfe: [11.36, 0]}
      - label: Step reg. & DISE
        where: {regularizer: step_size, integrator: dise}
        published: {accuracy: [0.99626, 0.0004], nfe: [5.79, 0]}
      - label: Step reg. (Euler)
        where: {regularizer: step_size, integrator: euler}
        published: {accuracy: [0.99316, 0.0016], nfe: [1, 0]}
      - label: Step reg. (RK4)
        where: {regularizer: step_size, integrator: rk4}
        published: {accuracy: [0.99632, 0.0005], nfe: [4, 0]}
      - label: Step reg. (Bosh3)
        where: {regularizer: step_size, integrator: bosh3}
        published: {accuracy: [0.99640, 0.0004], nfe: [14, 0]}
      - label: Step reg. & Random
        where: {regularizer: step_size, integrator.distribution: uniform}
        published: {accuracy: [0.99602, 0.0002], nfe: [6.62, 0.733]}
      - label: Step reg. & Random (DISE's mix)
        where: {regularizer: step_size, integrator.distribution: dise}
        published: {accuracy: [0.99558, 0.0002], nfe: [5.79, 0]}
      - label: No reg. & Random
        where: {regularizer: none, integrator.distribution: uniform}
        published: {accuracy: [0.99434, 0.0006], nfe: [10.844, 1.439]}
      - label: No reg. & Random (DISE's mix)
        where: {regularizer: none, integrator.distribution: dise}
        published: {accuracy: [0.99440, 0.0007], nfe: [11.36, 0]}
  - title: Share of test batches that DISE gives to each integrator (its Table 3)
    columns:
      - {name: share.dopri5, label: DOPRI, digits: 3}
      - {name: share.euler, label: Euler, digits: 3}
      - {name: share.rk4, label: RK4, digits: 3}
    plots:
      - {title: DISE's choices (DISE Table 3), show: shares}
    rows:
      - {label: No reg., where: {regularizer: none, integrator: dise}}
      - {label: Step reg., where: {regularizer: step_size, integrator: dise}}
