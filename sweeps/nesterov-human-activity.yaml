# Table 9 and Figure 19 of the NesterovNODE paper. It gives no layer sizes: these are the Latent ODE's, which it cites.
# A quick look: --set epochs=3 --set seeds=1 --set field.width=32 --set tolerance=1e-4
name: nesterov-human-activity
task: human_activity
seeds: 5
train:
  gradient: adjoint
  end: overshoot                        # as torchdiffeq does
  evaluate_every: 1
grid:
  model: [node, ghbnode, {name: gnesterov, form: [code, paper]}]
paper: {gradient: adjoint, end: overshoot}
report:
  - title: Human Activity (NesterovNODE Table 9)
    columns:
      - {name: accuracy, label: Test accuracy, digits: 3}
      - {name: train_nfe_forward, label: Forward NFE, digits: 2}
      - {name: train_nfe_backward, label: Backward NFE, digits: 2}
    plots:
      - {title: Human Activity (NesterovNODE Figure 19), y: [nfe_forward, nfe_backward, accuracy]}
    rows:
      - label: NODE
        where: {model: node}
        published: {accuracy: [0.829, 0.016], train_nfe_forward: 220.74, train_nfe_backward: 396.42}
        no_verdict: &gaps The published NFE leaves out short gaps, and its splits were resampled. Ours solves all 49 gaps.
      - label: GHBNODE
        where: {model: ghbnode}
        published: {accuracy: [0.838, 0.017], train_nfe_forward: 51.85, train_nfe_backward: 221.26}
        no_verdict: *gaps
      - label: GNesterovNODE, code form
        where: {model: gnesterov, model.form: code}
        published: {accuracy: [0.84, 0.016], train_nfe_forward: 46.44, train_nfe_backward: 210.84}
        no_verdict: *gaps
      - label: GNesterovNODE, paper form
        where: {model: gnesterov, model.form: paper}
