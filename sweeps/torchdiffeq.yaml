# Any program as a trial: here a torchdiffeq script. It needs `pip install torch torchdiffeq`.
name: torchdiffeq
task:
  name: command
  run: [python3, spiral.py]
  files: [spiral.py]
  time_limit: 600
seeds: 2
train: {epochs: 27}
grid:
  method: [dopri5, rk4]
  learning_rate: [1e-3, 1e-2, 3e-2]
stop_early: {min: validation_loss, after: 3, over: [learning_rate]}
