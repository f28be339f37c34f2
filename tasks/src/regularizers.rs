//! What a training's regularisers add up to. One of weight 0 changes no bit, since nothing is computed for it.

use odesweep_nets::{Layout, Shape, Tensor, map};
use odesweep_ode::Penalties;
use odesweep_sweeps::Choice;
use serde::Deserialize;

use crate::TaskError;

/// The strength of each regulariser. The default, with none, is what every evaluation uses.
#[derive(Clone, Copy, Default)]
pub(crate) struct Regularizers {
    pub(crate) kinetic: f64,
    pub(crate) jacobian: f64,
    pub(crate) solver: Penalties,
    /// How far the end of the interval may move either way.
    pub(crate) steer: f64,
    /// On the field's weights and biases.
    pub(crate) l1: f64,
    /// Weight decay on all parameters.
    pub(crate) l2: f64,
}

#[derive(Deserialize)]
struct Strength {
    #[serde(alias = "width")]
    weight: f64,
}

impl Regularizers {
    pub(crate) fn new(choices: &[Choice]) -> Result<Self, TaskError> {
        let mut all = Self::default();
        for choice in choices {
            *match choice.name.as_str() {
                "kinetic" => &mut all.kinetic,
                "jacobian" => &mut all.jacobian,
                "step_size" => &mut all.solver.step_size,
                "error_estimate" => &mut all.solver.error_estimate,
                "stiffness" => &mut all.solver.stiffness,
                "steer" => &mut all.steer,
                "l1" => &mut all.l1,
                "l2" => &mut all.l2,
                _ => {
                    return Err(TaskError::Unknown {
                        kind: "regulariser",
                        name: choice.name.clone(),
                    });
                }
            } = choice.options::<Strength>()?.weight;
        }
        Ok(all)
    }

    /// Whether the state must carry an integral.
    pub(crate) fn integrates(&self) -> bool {
        self.kinetic != 0.0 || self.jacobian != 0.0
    }

    /// Adds the gradient of the L1 penalty to the field's, and gives the penalty. It leaves out γ and ξ.
    pub(crate) fn add_l1(
        &self,
        layout: &Layout,
        parameters: &Tensor,
        gradient: &mut Tensor,
    ) -> f64 {
        if self.l1 == 0.0 || layout.size() == 0 {
            return 0.0;
        }
        let scalars = layout.entries().iter().filter(|entry| !entry.name.contains('.'));
        let spared: Vec<_> = scalars.map(|entry| (entry.range.start, self.l1)).collect();
        let (weight, spared) =
            (self.l1, parameters.engine().sparse(Shape::flat(layout.size()), &spared));
        let penalty;
        [*gradient, penalty] = map!(|gradient, parameters, weight, spared| -> [_; 2] {
            [gradient + (weight - spared) * parameters.sign(), (weight - spared) * parameters.abs()]
        });
        penalty.sum()
    }
}
