//! A regulariser: the Euclidean norm of the field's parameters.

use odesweep_nets::{Layout, Tensor};
use odesweep_sweeps::Choice;
use odesweep_sweeps::registry::{Description, Range, Regularizer, Setting};

/// What sweeps can say of it.
pub(crate) const DESCRIPTION: Regularizer = Regularizer {
    description: Description::new("weight_norm", &[Setting::number("weight", Range::NON_NEGATIVE)]),
    requires: &[],
};

/// Its value and its gradient. Tensors are on whichever device trains, so this runs on a GPU too.
pub(crate) fn penalty(options: &Choice, _: &Layout, parameters: &Tensor) -> (f64, Tensor) {
    let weight = options.options["weight"].as_f64().expect("the description makes it a number");
    let norm = parameters.dot(parameters).sqrt().max(1e-12);
    (weight * norm, parameters.scaled(weight / norm))
}
