//! The solvers against mathematics: exact solutions, orders and finite differences.

#![expect(clippy::ptr_arg, reason = "a field takes the type of its state, which here is a `Vec`")]

mod failures;
mod gradients;
mod orders;
mod problems;
mod times;
