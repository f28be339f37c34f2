//! Bogacki and Shampine (1989).

use crate::{Embedded, Method, Tableau};

/// The Bogacki-Shampine 3(2) pair.
#[rustfmt::skip]
pub static BOSH3: Method = Method {
    name: "bosh3",
    tableau: Tableau {
        order: 3,
        nodes: &[1.0 / 2.0, 3.0 / 4.0, 1.0],
        rows: &[
            &[1.0 / 2.0],
            &[0.0, 3.0 / 4.0],
            &[2.0 / 9.0, 1.0 / 3.0, 4.0 / 9.0],
        ],
        weights: &[2.0 / 9.0, 1.0 / 3.0, 4.0 / 9.0, 0.0],
        embedded: Some(Embedded {
            error: &[-5.0 / 72.0, 1.0 / 12.0, 1.0 / 9.0, -1.0 / 8.0],
            midpoint: &[0.0, 1.0 / 2.0, 0.0, 0.0],
        }),
    },
    history: 0,
};
