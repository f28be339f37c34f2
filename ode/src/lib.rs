//! Differentiable ODE solvers, generic over the state and the field.
//!
//! A [`Solver`] is a [`Method`] with a way to choose its steps. It gives three things:
//!
//! | Call | Gives |
//! | --- | --- |
//! | [`Solver::solve`], [`Solver::dense`] | The solution, at given times or at any time |
//! | [`Solver::record`], then [`Tape::backward`] | The exact gradient of what the solver computed |
//! | [`Solver::adjoint`] | The gradient of the true solution, in memory that does not grow with the steps |
//!
//! Step control follows torchdiffeq, so counts of field calls (NFE) compare with published ones.
//!
//! ```
//! use odesweep_ode::{Control, Samplewise, Solver, Tolerance, methods};
//!
//! let decay = |_: &Samplewise, y: &Vec<f64>| vec![-y[0]];
//! let solver = Solver::adaptive(&methods::DOPRI5, Control::new(Tolerance::both(1e-9)));
//! let solution = solver.solve(&decay, &vec![1.0], &[0.0, 1.0])?;
//! assert!((solution.states[1][0] - (-1.0_f64).exp()).abs() < 1e-8);
//! # Ok::<(), odesweep_ode::SolveError>(())
//! ```
//!
//! # Gradients
//!
//! A field with parameters implements [`Differentiable`]. This is `examples/fit.rs`:
//!
//! ```
#![doc = include_str!("../examples/fit.rs")]
//! ```

mod adaptive;
mod adjoint;
mod context;
mod control;
mod dense;
mod error;
mod field;
mod fixed;
pub mod methods;
mod number;
mod outputs;
mod penalty;
mod samplewise;
mod scalar;
mod solver;
mod step;
mod tableau;
mod tape;
mod vector;

pub use adjoint::AdjointNorm;
pub use control::{Control, End, ErrorNorm};
pub use dense::Dense;
pub use error::{Progress, SolveError};
pub use field::{Differentiable, Field, Pullback};
pub use methods::Method;
pub use number::Number;
pub use penalty::Penalties;
pub use samplewise::Samplewise;
pub use solver::{Budget, Solution, Solver, Stepping};
pub use tableau::{Embedded, Tableau};
pub use tape::Tape;
pub use vector::{State, Tolerance, Vector};
