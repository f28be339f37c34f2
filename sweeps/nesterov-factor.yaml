# Table 2 and Figure 15 of the NesterovNODE paper: Nesterov's factor r, for GNesterovNODE on CIFAR-10.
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
report:
  - title: The factor r at tolerance 1e-5 (NesterovNODE Table 2)
    columns: [accuracy, train_nfe_forward, train_nfe_backward]
    rows:
      - label: r = 3, code form
        where: {model.form: code, model.r: 3, tolerance: 1e-5}
        published: {accuracy: 0.618, train_nfe_forward: 37.5, train_nfe_backward: 63.5}
        no_verdict: &best The published accuracy is the best epoch of the test curve. Ours is the last epoch.
      - label: r = 5, code form
        where: {model.form: code, model.r: 5, tolerance: 1e-5}
        published: {accuracy: 0.6192, train_nfe_forward: 53.3, train_nfe_backward: 65.1}
        no_verdict: *best
      - label: r = 10, code form
        where: {model.form: code, model.r: 10, tolerance: 1e-5}
        published: {accuracy: 0.6296, train_nfe_forward: 106.4, train_nfe_backward: 118.0}
        no_verdict: *best
  - title: The factor r at tolerance 1e-7, after the last epoch (its Figure 15)
    columns: [accuracy, train_loss, train_nfe_forward, train_nfe_backward]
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
