# MNIST in the NesterovNODE paper: Table 1 and Figures 12 and 17.
# A quick look: --set epochs=2 --set seeds=1 --set train_limit=256 --set test_limit=128 --set batch_size=32 --set field.width=16
name: nesterov-mnist
task: mnist
seeds: 5
train:
  gradient: adjoint
  end: overshoot                        # as torchdiffeq does
  evaluate_every: 1
grid:
  model:                                # the published numbers appear to come from the code form
    - node
    - anode
    - sonode
    - hbnode
    - ghbnode
    - {name: nesterov, form: [code, paper]}
    - {name: gnesterov, form: [code, paper]}
paper: {seeds: 5, gradient: adjoint, end: overshoot}
report:
  - title: MNIST (NesterovNODE Table 1)
    columns:
      - {name: accuracy, label: Test accuracy, digits: 4}
      - {name: parameters, label: Parameters, digits: 0, best: none}
    epoch: {max: accuracy}              # as the paper does
    choose_on_test: true
    rows:
      - label: NODE
        where: {model: node}
        published: {accuracy: [0.9531, 0.0042], parameters: 85316}
        no_verdict: The published run was stopped after 10 epochs.
      - label: ANODE
        where: {model: anode}
        published: {accuracy: [0.9816, 0.0024], parameters: 85462}
      - label: SONODE
        where: {model: sonode}
        published: {accuracy: [0.9824, 0.0013], parameters: 86179}
      - label: HBNODE
        where: {model: hbnode}
        published: {accuracy: [0.9814, 0.0011], parameters: 85931}
      - label: GHBNODE
        where: {model: ghbnode}
        published: {accuracy: [0.9817, 0.0005], parameters: 85931}
      - label: NesterovNODE, code form
        where: {model: nesterov, model.form: code}
        published: {accuracy: [0.9824, 0.0015], parameters: 85930}
      - label: GNesterovNODE, code form
        where: {model: gnesterov, model.form: code}
        published: {accuracy: [0.9807, 0.0013], parameters: 85930}
      - label: NesterovNODE, paper form
        where: {model: nesterov, model.form: paper}
      - label: GNesterovNODE, paper form
        where: {model: gnesterov, model.form: paper}
  - title: MNIST after the last epoch, with NFE over all epochs (its Figure 12)
    columns:
      - {name: accuracy, label: Test accuracy, digits: 4}
      - {name: train_nfe_forward, label: Forward NFE, digits: 1}
      - {name: train_nfe_backward, label: Backward NFE, digits: 1}
      - {name: train_seconds, label: Seconds, digits: 1}
    plots:
      - {title: MNIST (NesterovNODE Figure 12), y: [nfe_forward, nfe_backward, train_seconds, train_loss, accuracy]}
      - {title: Accuracy by time (NesterovNODE Figure 17), x: time, y: accuracy}
    rows:
      - label: NODE
        where: {model: node}
      - label: ANODE
        where: {model: anode}
        published: {accuracy: 0.9807, train_nfe_forward: 55.0, train_nfe_backward: 85.0}
      - label: SONODE
        where: {model: sonode}
        published: {accuracy: 0.9803, train_nfe_forward: 71.4, train_nfe_backward: 75.2}
      - label: HBNODE
        where: {model: hbnode}
        published: {accuracy: 0.9788, train_nfe_forward: 51.3, train_nfe_backward: 59.8}
      - label: GHBNODE
        where: {model: ghbnode}
        published: {accuracy: 0.9799, train_nfe_forward: 54.3, train_nfe_backward: 69.0}
      - label: NesterovNODE, code form
        where: {model: nesterov, model.form: code}
        published: {accuracy: 0.9799, train_nfe_forward: 58.3, train_nfe_backward: 60.7}
      - label: GNesterovNODE, code form
        where: {model: gnesterov, model.form: code}
        published: {accuracy: 0.9775, train_nfe_forward: 43.3, train_nfe_backward: 48.1}
      - label: NesterovNODE, paper form
        where: {model: nesterov, model.form: paper}
      - label: GNesterovNODE, paper form
        where: {model: gnesterov, model.form: paper}
