//! Each file has a kernel, the plan that it is compiled from, and the method of `Gpu` that launches it.

pub(crate) mod elementwise;
pub(crate) mod patches;
pub(crate) mod perceptron;
mod product;
mod reduce;

use cubecl::prelude::Scope;

use crate::launch::ArgumentsExpand;

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub(crate) enum Plan {
    Map(elementwise::Body),
    Reduce(reduce::Reduction),
    Unfold(patches::Unfolding),
    Product(product::Product),
    Forward(perceptron::Pass),
    Backward(perceptron::Pass, perceptron::WayBack),
}

impl Plan {
    /// What a profiler shows.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Map(_) => "elementwise",
            Self::Reduce(_) => "reduction",
            Self::Unfold(_) => "unfolding",
            Self::Product(_) => "product",
            Self::Forward(_) => "perceptron_forward",
            Self::Backward(..) => "perceptron_backward",
        }
    }

    pub(crate) fn expand(self, scope: &mut Scope, arguments: ArgumentsExpand) {
        match self {
            Self::Map(body) => elementwise::map::expand(scope, arguments, body),
            Self::Reduce(plan) => reduce::reduce::expand(scope, arguments, plan),
            Self::Unfold(plan) => patches::unfold::expand(scope, arguments, plan),
            Self::Product(plan) => product::multiply::expand(scope, arguments, plan),
            Self::Forward(pass) => perceptron::forward::expand(scope, arguments, pass),
            Self::Backward(pass, back) => {
                perceptron::backward::expand(scope, arguments, pass, back)
            }
        }
    }
}
