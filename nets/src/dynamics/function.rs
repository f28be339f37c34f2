//! The learned function `f(t, x)` inside a field.

use odesweep_ode::Samplewise;

use super::Gradient;
use crate::network::Tangent;
use crate::{Bound, Number, Shape, Tensor, Trace};

/// What a function gives, or the cotangents of that.
#[derive(Clone)]
pub struct Outputs {
    /// `f(t, x)`.
    pub value: Tensor,
    /// `[batch]`: the trace of its Jacobian, in a flow.
    pub divergence: Option<Tensor>,
    /// `[batch]`: the mean square of its Jacobian times a probe, under the Jacobian penalty.
    pub roughness: Option<Tensor>,
}

/// What a function keeps from a call for its derivative.
#[derive(Default)]
pub struct Kept {
    /// The pass through its network.
    pub trace: Option<Trace>,
    /// Anything else.
    pub tensors: Vec<Tensor>,
    tangents: Vec<Tangent>,
}

impl Kept {
    /// A pass through a network, and other tensors.
    pub fn new(trace: Trace, tensors: Vec<Tensor>) -> Self {
        Self { trace: Some(trace), tensors, tangents: Vec::new() }
    }

    pub(super) fn bytes(&self) -> usize {
        let others =
            self.tensors.iter().map(Tensor::bytes).chain(self.tangents.iter().map(Tangent::bytes));
        self.trace.iter().map(Trace::bytes).chain(others).sum()
    }
}

/// A differentiable function of the time and a state. A list of layers is one: [`LayerFunction`].
pub trait Function {
    /// Its outputs at `(t, x)`.
    fn apply(&self, t: &Samplewise, x: &Tensor) -> (Outputs, Kept);

    /// Gives the cotangent of `x`. Adds those of its parameters to `gradient`, and that of `t` to `time`.
    fn pull_back(
        &self,
        kept: Kept,
        cotangents: Outputs,
        gradient: &mut Gradient,
        time: Option<&mut Number>,
    ) -> Tensor;

    /// Weights that each sample brings with it, whose gradient is [`Gradient::per_sample`].
    fn per_sample(&self) -> &[Tensor] {
        &[]
    }
}

/// How a flow takes the trace of a Jacobian: as the sum of `probe · J probe` over some probes.
///
/// Where the input has more channels than the output, as SONODE's has, the trace is over its last ones.
#[derive(Clone)]
pub struct Divergence(Vec<Tensor>);

impl Divergence {
    /// Exactly, with one pass for each of a sample's values.
    pub fn exact(output: &Tensor) -> Self {
        let (engine, shape) = (output.engine(), output.shape());
        let unit = |feature| engine.sparse(shape.with_batch(1), &[(feature, 1.0)]).spread(shape);
        Self((0..shape.features()).map(unit).collect())
    }

    /// Hutchinson's estimate from one probe of zero mean and unit variance.
    pub fn estimated(probe: Tensor) -> Self {
        Self(vec![probe])
    }
}

/// A network as a [`Function`].
pub struct LayerFunction<'a> {
    /// The layers, with their parameters.
    pub network: Bound<'a>,
    /// How to take the divergence, if it is wanted.
    pub divergence: Option<Divergence>,
    /// A probe shaped like the input, of zero mean and unit variance, if the roughness is wanted.
    pub roughness_probe: Option<Tensor>,
}

impl<'a> LayerFunction<'a> {
    /// The network alone.
    pub fn new(network: Bound<'a>) -> Self {
        Self { network, divergence: None, roughness_probe: None }
    }

    fn probes(&self) -> &[Tensor] {
        self.divergence.as_ref().map_or(&[], |divergence| &divergence.0)
    }
}

/// A probe with zeros in front, to make it as wide as `input`.
fn widened(probe: &Tensor, input: Shape) -> Tensor {
    match input.channels - probe.shape().channels {
        0 => probe.clone(),
        missing => Tensor::concat(&[&probe.engine().zeros(input.with_channels(missing)), probe]),
    }
}

impl Function for LayerFunction<'_> {
    fn apply(&self, t: &Samplewise, x: &Tensor) -> (Outputs, Kept) {
        let trace = self.network.forward_at(t, x);
        let directions = self.probes().iter().chain(&self.roughness_probe);
        let tangents: Vec<_> = directions
            .map(|probe| self.network.tangent(&trace, &widened(probe, x.shape())))
            .collect();
        let terms = self
            .probes()
            .iter()
            .zip(&tangents)
            .map(|(probe, tangent)| probe.times(tangent.output()));
        let divergence = terms.reduce(|sum, term| sum.plus(&term)).map(|sum| sum.sum_per_sample());
        let roughness = tangents.get(self.probes().len()).map(|tangent| {
            let product = tangent.output();
            product.times(product).sum_per_sample().scaled(1.0 / product.shape().features() as f64)
        });
        let outputs = Outputs { value: trace.output().clone(), divergence, roughness };
        (outputs, Kept { trace: Some(trace), tensors: Vec::new(), tangents })
    }

    fn pull_back(
        &self,
        kept: Kept,
        cotangents: Outputs,
        gradient: &mut Gradient,
        time: Option<&mut Number>,
    ) -> Tensor {
        let with_cotangent = |(index, tangent): (usize, Tangent)| {
            let cotangent = match self.probes().get(index) {
                Some(probe) => probe.times(cotangents.divergence.as_ref()?),
                None => {
                    let weight = cotangents
                        .roughness
                        .as_ref()?
                        .scaled(2.0 / tangent.output().shape().features() as f64);
                    tangent.output().times(&weight)
                }
            };
            Some((tangent, cotangent))
        };
        let tangents = kept.tangents.into_iter().enumerate().filter_map(with_cotangent).collect();
        let trace = kept.trace.expect("a network keeps its trace");
        self.network.backward_with(trace, &cotangents.value, tangents, &mut gradient.values, time)
    }
}
