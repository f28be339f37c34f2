# Your own irregular series: three models forecast each observation of a pendulum from the earlier ones.
name: series
task:
  name: series
  file: pendulums.csv
  goal: forecast
  id: pendulum
  time: time
  target: [angle, speed]
seeds: 5
train:
  epochs: 60
  batch_size: 8
  learning_rate: 0.01
grid:
  model: [node, ghbnode, gnesterov]
  tolerance: [1e-3]
