# Table 7 and Figure 7 of the NesterovNODE paper. The second-order flows here give a valid bound: see docs/papers.md.
# At full size a model has 145 million parameters, and its tensors take 4.5 GiB already for a batch of 16.
# A quick look: --set epochs=3 --set train_limit=500 --set test_limit=100 --set field.width=32
#   --set task.latent=8 --set task.channels=4 --set task.rank=2
name: nesterov-ffjord
task: ffjord_vae
seeds: 1
train:
  gradient: adjoint
  end: overshoot                        # as torchdiffeq does
  evaluate_every: 1
grid:
  model: [node, ghbnode, {name: gnesterov, form: [code, paper]}]
paper: {gradient: adjoint, end: overshoot}
report:
  - title: A VAE on binarised MNIST (NesterovNODE Table 7)
    columns:
      - {name: negative_elbo, label: Negative ELBO, digits: 2}
      - {name: train_nfe_forward, label: Forward NFE, digits: 2}
      - {name: train_nfe_backward, label: Backward NFE, digits: 2}
    plots:
      - {title: The VAE (NesterovNODE Figure 7), y: [nfe_forward, nfe_backward, negative_elbo]}
    rows:
      - label: NODE
        where: {model: node}
        published: {negative_elbo: 88.3, train_nfe_forward: 97.92, train_nfe_backward: 100.76}
      - label: GHBNODE
        where: {model: ghbnode}
        published: {negative_elbo: 75.87, train_nfe_forward: 90.33, train_nfe_backward: 98.77}
        no_verdict: &bound The published value is better than far stronger models reach, so it is probably no bound. Ours is one.
      - label: GNesterovNODE, code form
        where: {model: gnesterov, model.form: code}
        published: {negative_elbo: 72.16, train_nfe_forward: 62.04, train_nfe_backward: 51.07}
        no_verdict: *bound
      - label: GNesterovNODE, paper form
        where: {model: gnesterov, model.form: paper}
