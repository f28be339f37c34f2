# cargo run --release --bin odesweep-extension -- run examples/extension/spirals.yaml
name: spirals
task: {name: spirals, turns: 0.75}
train: {model: anode}
grid:
  regularizer: [none, {name: weight_norm, weight: 0.3}]
