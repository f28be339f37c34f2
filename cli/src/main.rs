//! Sweeps of neural ODE trainings, from a YAML file to a paper's table
fn main() {}
