# CIFAR-10 in the NesterovNODE paper: Tables 1 and 8, and Figures 4 and 16.
# A quick look: --set epochs=2 --set seeds=1 --set train_limit=256 --set test_limit=128 --set batch_size=32 --set field.width=16
name: nesterov-cifar10
task: cifar10
seeds: 5
train:
  gradient: adjoint
  end: overshoot                        # as torchdiffeq does
  evaluate_every: 2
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
  - title: CIFAR-10 (NesterovNODE Table 1)
    columns:
      - {name: accuracy, label: Test accuracy, digits: 4}
      - {name: parameters, label: Parameters, digits: 0, best: none}
    epoch: {max: accuracy}              # as the paper does
    choose_on_test: true
    rows:
      - label: NODE
        where: {model: node}
        published: {accuracy: [0.5466, 0.0051], parameters: 173611}
      - label: ANODE
        where: {model: anode}
        published: {accuracy: [0.6025, 0.0032], parameters: 172452}
      - label: SONODE
        where: {model: sonode}
        published: {accuracy: [0.6132, 0.0073], parameters: 171635}
      - label: HBNODE
        where: {model: hbnode}
        published: {accuracy: [0.5989, 0.0035], parameters: 172916}
      - label: GHBNODE
        where: {model: ghbnode}
        published: {accuracy: [0.6085, 0.005], parameters: 172916}
      - label: NesterovNODE, code form
        where: {model: nesterov, model.form: code}
        published: {accuracy: [0.5996, 0.0033], parameters: 172915}
      - label: GNesterovNODE, code form
        where: {model: gnesterov, model.form: code}
        published: {accuracy: [0.6172, 0.0064], parameters: 172915}
      - label: NesterovNODE, paper form
        where: {model: nesterov, model.form: paper}
      - label: GNesterovNODE, paper form
        where: {model: gnesterov, model.form: paper}
  - title: CIFAR-10 after the last epoch, with NFE over all epochs (its Figure 4)
    columns:
      - {name: accuracy, label: Test accuracy, digits: 3}
      - {name: train_loss, label: Train loss, digits: 3}
      - {name: train_nfe_forward, label: Forward NFE, digits: 1}
      - {name: train_nfe_backward, label: Backward NFE, digits: 1}
    plots:
      - {title: CIFAR-10 (NesterovNODE Figure 4), y: [nfe_forward, nfe_backward, train_loss, accuracy]}
    rows:
      - label: NODE
        where: {model: node}
        published: {accuracy: 0.532, train_loss: 0.748, train_nfe_forward: 62.6}
      - label: ANODE
        where: {model: anode}
        published: {accuracy: 0.559, train_loss: 0.052, train_nfe_forward: 58.4}
      - label: SONODE
        where: {model: sonode}
        published: {accuracy: 0.569, train_loss: 0.044, train_nfe_forward: 56.5, train_nfe_backward: 122.8}
      - label: HBNODE
        where: {model: hbnode}
        published: {accuracy: 0.559, train_loss: 0.067, train_nfe_forward: 53.7, train_nfe_backward: 85.8}
      - label: GHBNODE
        where: {model: ghbnode}
        published: {accuracy: 0.577, train_loss: 0.092, train_nfe_forward: 49.5, train_nfe_backward: 78.8}
      - label: NesterovNODE, code form
        where: {model: nesterov, model.form: code}
        published: {accuracy: 0.566, train_loss: 0.136, train_nfe_forward: 51.4, train_nfe_backward: 73.4}
      - label: GNesterovNODE, code form
        where: {model: gnesterov, model.form: code}
        published: {accuracy: 0.6, train_loss: 0.251, train_nfe_forward: 45.3, train_nfe_backward: 68.6}
      - label: NesterovNODE, paper form
        where: {model: nesterov, model.form: paper}
      - label: GNesterovNODE, paper form
        where: {model: gnesterov, model.form: paper}
  - title: Memory and time (its Table 8 and Figure 16)
    columns:
      - {name: peak_memory_gib, label: Memory (GiB), digits: 4}
      - {name: train_seconds, label: Seconds, digits: 1}
    plots:
      - {title: Time by epoch (NesterovNODE Figure 16), y: [forward_seconds, backward_seconds, train_seconds]}
    rows:
      - label: NODE
        where: {model: node}
        published: {peak_memory_gib: 3.2046}
        no_verdict: &gpu The published memory is PyTorch's on a GPU. Ours counts our tensors alone.
      - label: ANODE
        where: {model: anode}
        published: {peak_memory_gib: 2.3292}
        no_verdict: *gpu
      - label: SONODE
        where: {model: sonode}
        published: {peak_memory_gib: 2.2034}
        no_verdict: *gpu
      - label: HBNODE
        where: {model: hbnode}
        published: {peak_memory_gib: 2.2346}
        no_verdict: *gpu
      - label: GHBNODE
        where: {model: ghbnode}
        published: {peak_memory_gib: 2.2456}
        no_verdict: *gpu
      - label: NesterovNODE, code form
        where: {model: nesterov, model.form: code}
        published: {peak_memory_gib: 2.2346}
        no_verdict: *gpu
      - label: GNesterovNODE, code form
        where: {model: gnesterov, model.form: code}
        published: {peak_memory_gib: 2.258}
        no_verdict: *gpu
      - label: NesterovNODE, paper form
        where: {model: nesterov, model.form: paper}
      - label: GNesterovNODE, paper form
        where: {model: gnesterov, model.form: paper}
