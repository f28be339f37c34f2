# Few trainings of some seconds each, so that a fault lands in the middle of one.
name: check
task: point_cloud
train:
  epochs: 2000
  solver: {name: rk4, step: 0.0125}
  learning_rate: 1e-3
grid:
  model: [node, ghbnode]
