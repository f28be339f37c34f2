//! The integration methods, under the names that torchdiffeq gives them.

pub(crate) mod adams;
mod bosh3;
mod dopri5;
mod dopri8;
mod low_order;
mod rk4;
mod tsit5;

pub use bosh3::BOSH3;
pub use dopri5::DOPRI5;
pub use dopri8::DOPRI8;
pub use low_order::{ADAPTIVE_HEUN, EULER, FEHLBERG2, MIDPOINT};
pub use rk4::{EXPLICIT_ADAMS, RK4};
pub use tsit5::TSIT5;

use crate::Tableau;

/// Every method.
pub static ALL: [&Method; 10] = [
    &DOPRI5,
    &TSIT5,
    &DOPRI8,
    &BOSH3,
    &FEHLBERG2,
    &ADAPTIVE_HEUN,
    &EULER,
    &MIDPOINT,
    &RK4,
    &EXPLICIT_ADAMS,
];

/// A way to take one step.
#[derive(Debug)]
pub struct Method {
    /// Its name in a sweep.
    pub name: &'static str,
    /// Its stages; for a multistep method, those of the steps that start it.
    pub tableau: Tableau,
    /// How many past slopes an Adams-Bashforth step may use; 0 for a Runge-Kutta method.
    pub history: usize,
}

/// The method with this name.
pub fn named(name: &str) -> Option<&'static Method> {
    ALL.into_iter().find(|method| method.name == name)
}
