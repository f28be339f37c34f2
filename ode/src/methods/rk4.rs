//! Kutta's 3/8 rule, and the multistep method that it starts.

use crate::{Method, Tableau};

const THREE_EIGHTHS: Tableau = Tableau {
    order: 4,
    nodes: &[1.0 / 3.0, 2.0 / 3.0, 1.0],
    rows: &[&[1.0 / 3.0], &[-1.0 / 3.0, 1.0], &[1.0, -1.0, 1.0]],
    weights: &[1.0 / 8.0, 3.0 / 8.0, 3.0 / 8.0, 1.0 / 8.0],
    embedded: None,
};

/// Kutta's 3/8 rule, which is what torchdiffeq and the papers mean by RK4.
pub static RK4: Method = Method { name: "rk4", tableau: THREE_EIGHTHS, history: 0 };

/// Two steps of [`RK4`], then Adams-Bashforth, whose order rises each step from 3 to 11.
/// The high orders are stable only for very short steps.
pub static EXPLICIT_ADAMS: Method =
    Method { name: "explicit_adams", tableau: THREE_EIGHTHS, history: 11 };
