# Figures 5 and 11 of the NesterovNODE paper. The released settings do not give its generalised rows, so σ is an axis.
# Read NFE beside the loss: a run that is stuck is cheap.
# A quick look: --set epochs=30 --set seeds=2
name: nesterov-point-cloud
task: {name: point_cloud, record: series}
seeds: 50
train:
  gradient: adjoint
  end: overshoot                        # as torchdiffeq does
grid:
  model:                                # the published numbers appear to come from the code form
    - node
    - anode
    - sonode
    - hbnode
    - {name: ghbnode, sigma: [{name: hardtanh, limit: 0.5}, tanh]}
    - {name: nesterov, form: [code, paper]}
    - {name: gnesterov, form: [code, paper], sigma: {name: hardtanh, limit: 5}, xi: 0.5}   # as released
    - {name: gnesterov, form: [code, paper], sigma: tanh, xi: 2}                           # the supplement's ξ
paper: {seeds: 50, gradient: adjoint, end: overshoot}
report:
  - title: The point cloud (NesterovNODE Figure 5)
    columns:
      - {name: train_nfe_forward, label: Forward NFE, digits: 0}
      - {name: train_nfe_backward, label: Backward NFE, digits: 0}
      - {name: train_loss, label: Train loss, digits: 4}
    plots:
      - title: The point cloud (NesterovNODE Figure 5)
        y: [nfe_forward, nfe_backward, train_loss]
        where: {model: [node, anode, sonode, hbnode, nesterov]}
      - title: The generalised models (NesterovNODE Figure 5)
        y: [nfe_forward, nfe_backward, train_loss]
        where: {model: [ghbnode, gnesterov]}
      - {title: The moving points (NesterovNODE Figure 11), show: positions}
    rows:
      - label: NODE
        where: {model: node}
        published: {train_nfe_forward: 184, train_nfe_backward: 208, train_loss: 0.101}
      - label: ANODE
        where: {model: anode}
        published: {train_nfe_forward: 152, train_nfe_backward: 160, train_loss: 0.049}
      - label: SONODE
        where: {model: sonode}
        published: {train_nfe_forward: 112, train_nfe_backward: 116, train_loss: 0.0089}
      - label: HBNODE
        where: {model: hbnode}
        published: {train_nfe_forward: 162, train_nfe_backward: 171, train_loss: 0.0095}
      - label: GHBNODE, hardtanh
        where: {model: ghbnode, model.sigma: hardtanh}
        published: {train_nfe_forward: 128, train_nfe_backward: 129, train_loss: 0.0009}
        no_verdict: &released The released settings do not give the published curve.
      - label: GHBNODE, tanh
        where: {model: ghbnode, model.sigma: tanh}
      - label: NesterovNODE, code form
        where: {model: nesterov, model.form: code}
        published: {train_nfe_forward: 110, train_nfe_backward: 113, train_loss: 0.0055}
      - label: NesterovNODE, paper form
        where: {model: nesterov, model.form: paper}
      - label: GNesterovNODE, hardtanh, code form
        where: {model: gnesterov, model.form: code, model.sigma: hardtanh}
        published: {train_nfe_forward: 85, train_nfe_backward: 85, train_loss: 0.0084}
        no_verdict: *released
      - label: GNesterovNODE, hardtanh, paper form
        where: {model: gnesterov, model.form: paper, model.sigma: hardtanh}
      - label: GNesterovNODE, tanh, code form
        where: {model: gnesterov, model.form: code, model.sigma: tanh}
      - label: GNesterovNODE, tanh, paper form
        where: {model: gnesterov, model.form: paper, model.sigma: tanh}
