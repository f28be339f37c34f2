# A search over the learning rate and your own networks, which stops its weaker candidates early.
name: search
task: {name: point_cloud, split: {validation: 0.5}}
seeds: 2
nets:
  deep:
    options: {width: 16, depth: 2, activation: tanh}
    layers:
      - time
      - {repeat: depth, of: [{dense: width}, activation]}
      - {dense: state}
train: {field: deep, epochs: 81, tolerance: 1e-4}
grid:
  model: [anode, gnesterov]
sample:
  count: 16
  axes:
    learning_rate: {log_uniform: [1e-4, 1e-1]}
    field.depth: {integer: [1, 3]}
stop_early: {min: validation.loss, after: 3}
