# Figures 9 and 10 of the NesterovNODE paper: fixed steps on CIFAR-10. The adjoint takes the same steps, so its gradient is inexact.
# A quick look: --set epochs=2 --set train_limit=256 --set test_limit=128 --set batch_size=32 --set field.width=16
name: nesterov-stability
task: cifar10
seeds: 1
train:
  gradient: adjoint
  end: overshoot                        # as torchdiffeq does
  evaluate_every: 2
grid:
  model: [node, ghbnode, &gnesterov {name: gnesterov, form: code}]
  solver: euler
  step: &steps [0.1, 0.2, 0.5]
include:
  - {model: *gnesterov, solver: [rk4, explicit_adams, dopri5], step: *steps}
paper: {gradient: adjoint, end: overshoot}
report:
  - title: Euler's method, after the last epoch (NesterovNODE Figure 9)
    columns:
      - {name: accuracy, label: Test accuracy, digits: 4}
      - {name: train_loss, label: Train loss, digits: 3}
    plots:
      - {title: Loss under Euler's method (NesterovNODE Figure 9), y: train_loss, scale: log}
      - {title: Accuracy under Euler's method (NesterovNODE Figure 9), y: accuracy}
    rows:
      - label: NODE, step 0.1
        where: {model: node, solver: euler, step: 0.1}
        published: {accuracy: 0.5348, train_loss: 0.829963}
      - label: NODE, step 0.2
        where: {model: node, solver: euler, step: 0.2}
        published: {accuracy: 0.0997, train_loss: 504439.8}
      - label: NODE, step 0.5
        where: {model: node, solver: euler, step: 0.5}
        published: {accuracy: 0.0958, train_loss: 50880980}
      - label: GHBNODE, step 0.1
        where: {model: ghbnode, solver: euler, step: 0.1}
        published: {accuracy: 0.584, train_loss: 0.06}
      - label: GHBNODE, step 0.2
        where: {model: ghbnode, solver: euler, step: 0.2}
        published: {accuracy: 0.557, train_loss: 0.183}
      - label: GHBNODE, step 0.5
        where: {model: ghbnode, solver: euler, step: 0.5}
        published: {accuracy: 0.551, train_loss: 0.587}
      - label: GNesterovNODE, code form, step 0.1
        where: {model: gnesterov, model.form: code, solver: euler, step: 0.1}
        published: {accuracy: 0.599, train_loss: 0.327}
      - label: GNesterovNODE, code form, step 0.2
        where: {model: gnesterov, model.form: code, solver: euler, step: 0.2}
        published: {accuracy: 0.596, train_loss: 0.35}
      - label: GNesterovNODE, code form, step 0.5
        where: {model: gnesterov, model.form: code, solver: euler, step: 0.5}
        published: {accuracy: 0.582, train_loss: 0.472}
  - title: GNesterovNODE, code form, under other solvers (its Figure 10)
    columns:
      - {name: accuracy, label: Test accuracy, digits: 3}
      - {name: train_loss, label: Train loss, digits: 3}
    plots:
      - {title: Other solvers (NesterovNODE Figure 10), y: [train_loss, accuracy]}
    rows:
      - label: RK4, step 0.1
        where: {model: gnesterov, model.form: code, solver: rk4, step: 0.1}
      - label: RK4, step 0.2
        where: {model: gnesterov, model.form: code, solver: rk4, step: 0.2}
      - label: RK4, step 0.5
        where: {model: gnesterov, model.form: code, solver: rk4, step: 0.5}
        published: {accuracy: 0.608, train_loss: 0.221}
      - label: Explicit Adams, step 0.1
        where: {model: gnesterov, model.form: code, solver: explicit_adams, step: 0.1}
      - label: Explicit Adams, step 0.2
        where: {model: gnesterov, model.form: code, solver: explicit_adams, step: 0.2}
      - label: Explicit Adams, step 0.5
        where: {model: gnesterov, model.form: code, solver: explicit_adams, step: 0.5}
        published: {accuracy: 0.592, train_loss: 0.278}
        no_verdict: Two steps never leave Adams's RK4 start, so this is the same method as RK4, and the published gap is noise.
      - label: dopri5
        where: {model: gnesterov, model.form: code, solver: dopri5}
        published: {accuracy: 0.609, train_loss: 0.314}
