# Figures 13 and 14 of the NesterovNODE paper: the second-order equation itself, started at t = 1, against its change of variable.
# The paper does not write down the generalised direct form, so that one is a reconstruction.
# A quick look: --set epochs=2 --set train_limit=256 --set test_limit=128 --set batch_size=32 --set field.width=16
name: nesterov-direct
seeds: 1
train:
  gradient: adjoint
  end: overshoot                        # as torchdiffeq does
  evaluate_every: 2
grid:
  task: [cifar10, walker2d]
  model:
    - {name: nesterov, form: &forms [code, paper, direct]}
    - {name: gnesterov, form: *forms}
paper: {gradient: adjoint, end: overshoot}
report:
  - title: CIFAR-10 after the last epoch, with NFE over all epochs (NesterovNODE Figure 13)
    columns:
      - {name: accuracy, label: Test accuracy, digits: 3}
      - {name: train_nfe_forward, label: Forward NFE, digits: 1}
      - {name: train_nfe_backward, label: Backward NFE, digits: 1}
    plots:
      - {title: The direct form on CIFAR-10 (NesterovNODE Figure 13), y: [nfe_forward, nfe_backward, accuracy]}
    rows:
      - label: NesterovNODE, code form
        where: {model: nesterov, model.form: code, task: cifar10}
        published: {accuracy: 0.569, train_nfe_forward: 48.5, train_nfe_backward: 68.8}
      - label: NesterovNODE, paper form
        where: {model: nesterov, model.form: paper, task: cifar10}
      - label: NesterovNODE, direct form
        where: {model: nesterov, model.form: direct, task: cifar10}
        published: {accuracy: 0.573, train_nfe_forward: 42.3, train_nfe_backward: 66.6}
      - label: GNesterovNODE, code form
        where: {model: gnesterov, model.form: code, task: cifar10}
        published: {accuracy: 0.6, train_nfe_forward: 45.3, train_nfe_backward: 68.6}
      - label: GNesterovNODE, paper form
        where: {model: gnesterov, model.form: paper, task: cifar10}
      - label: GNesterovNODE, direct form
        where: {model: gnesterov, model.form: direct, task: cifar10}
        published: {accuracy: 0.576, train_nfe_forward: 52.0, train_nfe_backward: 81.8}
  - title: Walker2D after the last epoch (its Figure 14)
    columns:
      - {name: train_loss, label: Train loss, digits: 3}
      - {name: loss, label: Test loss, digits: 3}
      - {name: train_nfe_forward, label: Forward NFE, digits: 0}
      - {name: train_nfe_backward, label: Backward NFE, digits: 0}
    plots:
      - {title: The direct form on Walker2D (NesterovNODE Figure 14), y: [nfe_forward, nfe_backward, train_loss, loss]}
    rows:
      - label: NesterovNODE, code form
        where: {model: nesterov, model.form: code, task: walker2d}
        published: {train_loss: 0.956, loss: 1.029, train_nfe_forward: 1668, train_nfe_backward: 1667}
        no_verdict: &last The published NFE is the last epoch's, and ours is the mean over all.
      - label: NesterovNODE, paper form
        where: {model: nesterov, model.form: paper, task: walker2d}
      - label: NesterovNODE, direct form
        where: {model: nesterov, model.form: direct, task: walker2d}
        published: {train_loss: 0.955, loss: 1.022, train_nfe_forward: 1664, train_nfe_backward: 2048}
        no_verdict: *last
      - label: GNesterovNODE, code form
        where: {model: gnesterov, model.form: code, task: walker2d}
        published: {train_loss: 0.94, loss: 1.002, train_nfe_forward: 1281, train_nfe_backward: 1317}
        no_verdict: *last
      - label: GNesterovNODE, paper form
        where: {model: gnesterov, model.form: paper, task: walker2d}
      - label: GNesterovNODE, direct form
        where: {model: gnesterov, model.form: direct, task: walker2d}
        published: {train_loss: 0.972, loss: 1.037, train_nfe_forward: 1664, train_nfe_backward: 2039}
        no_verdict: *last
