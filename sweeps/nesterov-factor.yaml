# Table 2 and Figures 8 and 15 of the NesterovNODE paper: Nesterov's factor r, for GNesterovNODE on CIFAR-10.
# A quick look: --set epochs=2 --set train_limit=256 --set test_limit=128 --set batch_size=32 --set field.width=16
name: nesterov-factor
task: cifar10
seeds: 1
train:
  gradient: adjoint
  end: overshoot                        # as torchdiffeq does
  evaluate_every: 2
grid:
  model: {name: gnesterov, form: code, r: [3, 5, 10]}
  tolerance: [1e-5, 1e-7]
paper: {gradient: adjoint, end: overshoot}
report:
  - title: The factor r at tolerance 1e-5 (NesterovNODE Table 2)
    columns:
      - {name: accuracy, label: Test accuracy, digits: 4}
    epoch: {max: accuracy}              # as the paper does
    choose_on_test: true
    rows:
      - label: r = 3, code form
        where: {model.form: code, model.r: 3, tolerance: 1e-5}
        published: {accuracy: 0.618}
      - label: r = 5, code form
        where: {model.form: code, model.r: 5, tolerance: 1e-5}
        published: {accuracy: 0.6192}
      - label: r = 10, code form
        where: {model.form: code, model.r: 10, tolerance: 1e-5}
        published: {accuracy: 0.6296}
  - title: The factor r at tolerance 1e-5, with NFE over all epochs (its Table 2)
    columns:
      - {name: train_nfe_forward, label: Forward NFE, digits: 1}
      - {name: train_nfe_backward, label: Backward NFE, digits: 1}
    plots:
      - {title: The factor r at 1e-5 (NesterovNODE Figure 8), y: [nfe_forward, nfe_backward, train_loss, accuracy]}
    rows:
      - label: r = 3, code form
        where: {model.form: code, model.r: 3, tolerance: 1e-5}
        published: {train_nfe_forward: 37.5, train_nfe_backward: 63.5}
      - label: r = 5, code form
        where: {model.form: code, model.r: 5, tolerance: 1e-5}
        published: {train_nfe_forward: 53.3, train_nfe_backward: 65.1}
      - label: r = 10, code form
        where: {model.form: code, model.r: 10, tolerance: 1e-5}
        published: {train_nfe_forward: 106.4, train_nfe_backward: 118.0}
  - title: The factor r at tolerance 1e-7, after the last epoch (its Figure 15)
    columns:
      - {name: accuracy, label: Test accuracy, digits: 3}
      - {name: train_loss, label: Train loss, digits: 3}
      - {name: train_nfe_forward, label: Forward NFE, digits: 1}
      - {name: train_nfe_backward, label: Backward NFE, digits: 1}
    plots:
      - {title: The factor r at 1e-7 (NesterovNODE Figure 15), y: [nfe_forward, nfe_backward, train_loss, accuracy]}
    rows:
      - label: r = 3, code form
        where: {model.form: code, model.r: 3, tolerance: 1e-7}
        published: {accuracy: 0.59, train_loss: 0.25}
        no_verdict: &eye The published values are read from the figure by eye.
      - label: r = 5, code form
        where: {model.form: code, model.r: 5, tolerance: 1e-7}
        published: {accuracy: 0.59, train_loss: 0.25}
        no_verdict: *eye
      - label: r = 10, code form
        where: {model.form: code, model.r: 10, tolerance: 1e-7}
        published: {accuracy: 0.63, train_loss: 0.63}
        no_verdict: *eye
