//! The gate `a ⊙ sigmoid(b)` on the two halves of the channels, and its first two derivatives.

use crate::{Tensor, map};

fn halves(x: &Tensor) -> (Tensor, Tensor) {
    x.split(x.shape().channels / 2)
}

pub(super) fn forward(x: &Tensor) -> Tensor {
    let (a, b) = halves(x);
    map!(|a, b| a * b.sigmoid())
}

pub(super) fn backward(x: &Tensor, cotangent: &Tensor) -> Tensor {
    let (a, b) = halves(x);
    let [by_a, by_b] = map!(|a, b, cotangent| -> [_; 2] {
        let gate = b.sigmoid();
        [cotangent * gate, cotangent * a * gate * gate.complement()]
    });
    Tensor::concat(&[&by_a, &by_b])
}

pub(super) fn tangent(x: &Tensor, tangent: &Tensor) -> Tensor {
    let ((a, b), (da, db)) = (halves(x), halves(tangent));
    map!(|a, b, da, db| {
        let gate = b.sigmoid();
        gate * (da + a * gate.complement() * db)
    })
}

/// The cotangent of `x`, given that of [`tangent`]'s result.
pub(super) fn tangent_backward(x: &Tensor, tangent: &Tensor, cotangent: &Tensor) -> Tensor {
    let ((a, b), (da, db)) = (halves(x), halves(tangent));
    let [by_a, by_b] = map!(|a, b, da, db, cotangent| -> [_; 2] {
        let gate = b.sigmoid();
        let weighted_slope = cotangent * gate * gate.complement();
        [weighted_slope * db, weighted_slope * (da + a * (gate * 2.0).complement() * db)]
    });
    Tensor::concat(&[&by_a, &by_b])
}
