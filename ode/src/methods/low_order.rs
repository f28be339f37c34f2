//! Methods of first and second order.

use crate::{Embedded, Method, Tableau};

/// The forward Euler method.
pub static EULER: Method = Method {
    name: "euler",
    tableau: Tableau { order: 1, nodes: &[], rows: &[], weights: &[1.0], embedded: None },
    history: 0,
};

/// The explicit midpoint rule.
pub static MIDPOINT: Method = Method {
    name: "midpoint",
    tableau: Tableau {
        order: 2,
        nodes: &[0.5],
        rows: &[&[0.5]],
        weights: &[0.0, 1.0],
        embedded: None,
    },
    history: 0,
};

/// Heun's method, with Euler's as its error estimate.
pub static ADAPTIVE_HEUN: Method = Method {
    name: "adaptive_heun",
    tableau: Tableau {
        order: 2,
        nodes: &[1.0],
        rows: &[&[1.0]],
        weights: &[0.5, 0.5],
        embedded: Some(Embedded { error: &[0.5, -0.5], midpoint: &[0.5, 0.0] }),
    },
    history: 0,
};

/// Fehlberg's 2(1) pair.
pub static FEHLBERG2: Method = Method {
    name: "fehlberg2",
    tableau: Tableau {
        order: 2,
        nodes: &[0.5, 1.0],
        rows: &[&[0.5], &[1.0 / 256.0, 255.0 / 256.0]],
        weights: &[1.0 / 512.0, 255.0 / 256.0, 1.0 / 512.0],
        embedded: Some(Embedded {
            error: &[-1.0 / 512.0, 0.0, 1.0 / 512.0],
            midpoint: &[0.0, 0.5, 0.0],
        }),
    },
    history: 0,
};
