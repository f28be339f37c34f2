# Figure 2 of the NesterovNODE paper: how the state of an untrained model grows. Here the real input voltage drives it.
name: nesterov-silverbox
task: silverbox
seeds: 10
train:
  end: overshoot                        # as torchdiffeq does
grid:
  model:                                # the published numbers appear to come from the code form
    - node
    - anode
    - sonode
    - hbnode
    - ghbnode
    - {name: nesterov, form: [code, paper]}
    - {name: gnesterov, form: [code, paper]}
paper: {seeds: 10, end: overshoot}
report:
  - title: The norm of the state after 62 units of time (NesterovNODE Figure 2)
    columns:
      - {name: log10_norm, label: log10 of the norm, digits: 1}
      - {name: nfe, label: NFE, digits: 0}
    plots:
      - {title: The norm of the state through time (NesterovNODE Figure 2), x: index, y: norm, scale: log}
    rows:
      - label: NODE
        where: {model: node}
        published: {log10_norm: 10.0}
        no_verdict: &ramp The paper's is the logarithm of a mean, which the fastest of ten growths decides, and its input was a ramp.
      - label: ANODE
        where: {model: anode}
        published: {log10_norm: 14.9}
        no_verdict: *ramp
      - label: SONODE
        where: {model: sonode}
        published: {log10_norm: 13.1}
        no_verdict: *ramp
      - label: HBNODE
        where: {model: hbnode}
        published: {log10_norm: 15.7}
        no_verdict: *ramp
      - label: GHBNODE
        where: {model: ghbnode}
        published: {log10_norm: 0.1}
        no_verdict: *ramp
      - label: NesterovNODE, code form
        where: {model: nesterov, model.form: code}
        published: {log10_norm: 13.3}
        no_verdict: *ramp
      - label: GNesterovNODE, code form
        where: {model: gnesterov, model.form: code}
        published: {log10_norm: 0.0}
        no_verdict: *ramp
      - label: NesterovNODE, paper form
        where: {model: nesterov, model.form: paper}
        no_verdict: With no σ its field reads k(t) times the state, and k grows to 1e11 here, so no solve is expected to finish.
      - label: GNesterovNODE, paper form
        where: {model: gnesterov, model.form: paper}
