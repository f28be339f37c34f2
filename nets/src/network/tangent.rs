//! A network's Jacobian-vector product, and the gradient of that product.
//!
//! Flows and the Jacobian penalty differentiate a derivative. Carrying a tangent forward beside the
//! values, and sweeping back over both, gives that without second-order autodiff.

use super::gate;
use super::passes::{Kernel, mean_pool, mean_pool_backward};
use crate::{Activation, Bound, Tensor, Trace, map};

/// The tangent of each value in a [`Trace`].
pub(crate) struct Tangent(Vec<Tensor>);

impl Tangent {
    /// The Jacobian times the direction.
    pub(crate) fn output(&self) -> &Tensor {
        &self.0[self.0.len() - 1]
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.iter().map(Tensor::bytes).sum()
    }
}

impl Bound<'_> {
    /// How each value of a forward pass moves when its input moves along `direction`.
    pub(crate) fn tangent(&self, trace: &Trace, direction: &Tensor) -> Tangent {
        let mut tangent = Tangent(vec![direction.clone()]);
        let mut statistics = trace.statistics.iter();
        for (index, (kernel, then)) in self.stages.iter().enumerate() {
            let (x, y, dx) = (&trace.values[index], &trace.values[index + 1], tangent.output());
            tangent.0.push(match kernel {
                Kernel::Filter(filter) => filter.tangent(dx, *then, y),
                Kernel::GroupNorm(norm) => {
                    let statistics =
                        statistics.next().expect("each group norm kept its statistics");
                    then.backward(y, norm.tangent(&self.parameters, x, statistics, dx))
                }
                Kernel::Gate => then.backward(y, gate::tangent(x, dx)),
                Kernel::MeanPool => then.backward(y, mean_pool(dx)),
                Kernel::Identity => then.backward(y, dx.clone()),
            });
        }
        tangent
    }

    /// Carries a tangent's cotangent back through the stage at `index`, the last that `trace` still holds.
    ///
    /// The tangent depends on the values too. Through the activation's slope, it adds to
    /// `by_preactivation`; through the Jacobian of a group norm or a gate, it adds to `by_input`.
    pub(super) fn tangent_backward(
        &self,
        index: usize,
        trace: &Trace,
        (tangent, cotangent): &mut (Tangent, Tensor),
        by_preactivation: &mut Tensor,
        by_input: &mut Option<Tensor>,
        gradient: &mut Tensor,
    ) {
        let (kernel, then) = (&self.stages[index].0, self.stages[index].1);
        let (x, y) = (&trace.values[index], &trace.values[index + 1]);
        let (dx, dy) = (&tangent.0[index], &tangent.0[index + 1]);
        if then.is_curved() {
            *by_preactivation = map!(then as Activation, |by_preactivation, y, dy, cotangent| {
                by_preactivation + then.bend(y) * dy * cotangent
            });
        }
        let inner = then.backward(y, cotangent.clone());
        *cotangent = match kernel {
            Kernel::Filter(filter) => {
                filter.add_weight_gradient(dx, &inner, gradient);
                if index == 0 {
                    return;
                }
                filter.backward(&inner, Activation::Identity, x)
            }
            Kernel::GroupNorm(norm) => {
                let statistics =
                    trace.statistics.last().expect("each group norm kept its statistics");
                let (by_x, by_dx) =
                    norm.tangent_backward(&self.parameters, x, statistics, dx, &inner, gradient);
                *by_input = Some(by_input.iter().fold(by_x, |sum, earlier| sum.plus(earlier)));
                by_dx
            }
            Kernel::Gate => {
                let by_x = gate::tangent_backward(x, dx, &inner);
                *by_input = Some(by_input.iter().fold(by_x, |sum, earlier| sum.plus(earlier)));
                gate::backward(x, &inner)
            }
            Kernel::MeanPool => mean_pool_backward(&inner, x.shape()),
            Kernel::Identity => inner,
        };
    }
}
