# The ODE-RNN of the NesterovNODE paper: Figures 6 and 3. Its first-order models and SONODE had slips that are not repeated here.
# A quick look: --set epochs=3 --set train_limit=256 --set test_limit=64 --set batch_size=64
name: nesterov-walker2d
task: {name: walker2d, record: series, split: {validation: 0.1}}
seeds: 1
train:
  gradient: adjoint
  end: overshoot                        # as torchdiffeq does
  evaluate_every: 20
grid:
  model:                                # the published numbers appear to come from the code form
    - node
    - anode
    - sonode
    - hbnode
    - ghbnode
    - {name: nesterov, form: [code, paper]}
    - {name: gnesterov, form: [code, paper]}
paper: {task: {name: walker2d, split: {validation: 0.1}}, gradient: adjoint, end: overshoot}
report:
  - title: Walker2D after the last epoch (NesterovNODE Figure 6)
    columns:
      - {name: train_loss, label: Train loss, digits: 3}
      - {name: loss, label: Test loss, digits: 3}
      - {name: nfe, label: Test NFE, digits: 0}
    plots:
      - {title: Walker2D (NesterovNODE Figure 6), y: [nfe_forward, nfe_backward, train_loss, loss]}
      - {title: The gradient back through time (NesterovNODE Figure 3), x: index, y: gradient_norm, scale: log}
    rows:
      - label: NODE
        where: {model: node}
      - label: ANODE
        where: {model: anode}
      - label: SONODE
        where: {model: sonode}
      - label: HBNODE
        where: {model: hbnode}
        published: {train_loss: 0.974, loss: 1.047}
      - label: GHBNODE
        where: {model: ghbnode}
        published: {train_loss: 0.975, loss: 1.06}
      - label: NesterovNODE, code form
        where: {model: nesterov, model.form: code}
        published: {train_loss: 0.956, loss: 1.029}
      - label: GNesterovNODE, code form
        where: {model: gnesterov, model.form: code}
        published: {train_loss: 0.94, loss: 1.002}
      - label: NesterovNODE, paper form
        where: {model: nesterov, model.form: paper}
      - label: GNesterovNODE, paper form
        where: {model: gnesterov, model.form: paper}
  - title: NFE of a batch, over its 64 solves
    columns:
      - {name: train_nfe_forward, label: Forward NFE, digits: 0}
      - {name: train_nfe_backward, label: Backward NFE, digits: 0}
    rows:
      - label: NODE
        where: {model: node}
      - label: ANODE
        where: {model: anode}
      - label: SONODE
        where: {model: sonode}
      - label: HBNODE
        where: {model: hbnode}
        published: {train_nfe_forward: 1664, train_nfe_backward: 1666}
        no_verdict: &last The published NFE is the last epoch's. Ours is the mean over all, and the plot shows the last.
      - label: GHBNODE
        where: {model: ghbnode}
        published: {train_nfe_forward: 1665, train_nfe_backward: 1667}
        no_verdict: *last
      - label: NesterovNODE, code form
        where: {model: nesterov, model.form: code}
        published: {train_nfe_forward: 1668, train_nfe_backward: 1667}
        no_verdict: *last
      - label: GNesterovNODE, code form
        where: {model: gnesterov, model.form: code}
        published: {train_nfe_forward: 1281, train_nfe_backward: 1317}
        no_verdict: *last
      - label: NesterovNODE, paper form
        where: {model: nesterov, model.form: paper}
      - label: GNesterovNODE, paper form
        where: {model: gnesterov, model.form: paper}
