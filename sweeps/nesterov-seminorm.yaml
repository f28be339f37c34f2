# Figure 18 of the NesterovNODE paper: GNesterovNODE on CIFAR-10, with the parameters left out of the adjoint's error norm.
# A quick look: --set epochs=2 --set train_limit=256 --set test_limit=128 --set batch_size=32 --set field.width=16
name: nesterov-seminorm
task: cifar10
seeds: 1
train:
  end: overshoot                        # as torchdiffeq does
  evaluate_every: 2
grid:
  model: {name: gnesterov, form: [code, paper]}
  gradient: [adjoint, seminorm]
paper: {end: overshoot}
report:
  - title: The seminorm, after the last epoch (NesterovNODE Figure 18)
    columns:
      - {name: accuracy, label: Test accuracy, digits: 3}
      - {name: train_nfe_forward, label: Forward NFE, digits: 1}
      - {name: train_nfe_backward, label: Backward NFE, digits: 1}
    plots:
      - {title: The seminorm (NesterovNODE Figure 18), y: [nfe_forward, nfe_backward, accuracy]}
    rows:
      - label: Adjoint, code form
        where: {model.form: code, gradient: adjoint}
        published: {accuracy: 0.6, train_nfe_forward: 45.3, train_nfe_backward: 68.6}
      - label: Seminorm, code form
        where: {model.form: code, gradient: seminorm}
        published: {accuracy: 0.589, train_nfe_forward: 44.5, train_nfe_backward: 66.1}
      - label: Adjoint, paper form
        where: {model.form: paper, gradient: adjoint}
      - label: Seminorm, paper form
        where: {model.form: paper, gradient: seminorm}
