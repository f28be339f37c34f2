//! A real coordinator and real workers on loopback, whose slots run a fake trainer.

mod access;
mod fake;
mod faults;
mod harness;
mod resuming;
mod sweeps;
