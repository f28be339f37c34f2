# The ODE-RNN of the NesterovNODE paper: Figures 6 and 3. Its first-order models and SONODE had slips that are not repeated here.
# `odesweep export nesterov-walker2d --series` gives the norm of the gradient back through time.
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
report:
  - title: Walker2D after the last epoch (NesterovNODE Figure 6)
    columns: [train_loss, loss, nfe]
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
    columns: [train_nfe_forward, train_nfe_backward]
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
        no_verdict: &last The published NFE is the last epoch's. Ours is the mean over all, and the curves hold the last.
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
