//! A formula's operands, as a kernel's sources.

use odesweep_gpu::{Buffer, Elementwise, Program, Source, View};
use odesweep_ode::Samplewise;

use super::expression::{Expression, record};
use super::{Gpu, space};
use crate::estimate::{Estimate, squared_ratio};
use crate::{AsOperand, Math, Operand, Shape, Tensor};

/// Of one kernel's sum. A kernel binds a buffer for each, and Vulkan may allow only 32.
const MOST_TERMS: usize = 24;

/// The operands of a formula whose result has some shape.
pub(super) struct Operands<'a> {
    shape: Shape,
    operands: Vec<Operand<'a>>,
    /// The values of all those that differ by sample, which travel together.
    samples: Option<Buffer>,
}

impl<'a> Operands<'a> {
    pub(super) fn new(
        gpu: &Gpu,
        shape: Shape,
        operands: impl IntoIterator<Item = Operand<'a>>,
    ) -> Self {
        let operands: Vec<_> = operands.into_iter().collect();
        let each = operands.iter().flat_map(|operand| match *operand {
            Operand::Samples(values) => values,
            _ => &[],
        });
        let samples: Vec<_> = each.map(|&value| value as f32).collect();
        Self { shape, operands, samples: (!samples.is_empty()).then(|| gpu.0.upload(&samples)) }
    }

    pub(super) fn sources(&self) -> Vec<Source<'_>> {
        let mut uploaded = 0;
        let sources = self.operands.iter().map(|operand| match *operand {
            Operand::Constant(value) => Source::Number(value as f32),
            Operand::Tensor(tensor) => tensor.source(self.shape),
            Operand::Samples(values) => {
                let view = View::new(uploaded, [usize::from(values.len() > 1), 0, 0]);
                uploaded += values.len();
                Source::Viewed(self.samples.as_ref().expect("they were uploaded"), view)
            }
        });
        sources.collect()
    }

    pub(super) fn under(&self, program: Program) -> Elementwise<'_> {
        Elementwise { space: space(self.shape), program, sources: self.sources() }
    }

    /// Each weight and then its term, and after them `others`.
    fn of_sum(
        gpu: &Gpu,
        terms: &'a [(Samplewise, &'a Tensor)],
        others: impl IntoIterator<Item = Operand<'a>>,
    ) -> Self {
        let pairs =
            terms.iter().flat_map(|(weight, term)| [weight.as_operand(), term.as_operand()]);
        Self::new(gpu, terms[0].1.shape(), pairs.chain(others))
    }
}

/// Of inputs that are a weight and its term in turn.
fn weighted_sum<'a>(inputs: &[Expression<'a>]) -> Expression<'a> {
    let pairs = inputs.as_chunks().0.iter();
    pairs.fold(inputs[0].constant(0.0), |sum, &[weight, term]| {
        weight.abs().if_positive(sum + weight * term, sum)
    })
}

impl Gpu {
    pub(super) fn weighted_sum(&self, terms: &[(Samplewise, &Tensor)]) -> Buffer {
        if terms.len() > MOST_TERMS {
            let parts: Vec<_> = terms.chunks(MOST_TERMS).map(Tensor::combine).collect();
            let parts: Vec<_> = parts.iter().map(|part| (1.0.into(), part)).collect();
            return self.weighted_sum(&parts);
        }
        let program = record(2 * terms.len(), |inputs| [weighted_sum(inputs)]);
        self.0.mapped(Operands::of_sum(self, terms, []).under(program))
    }

    /// Hands `reduce` the estimate's squared ratios, so that one kernel combines the stages and sums those.
    pub(super) fn reduce_error(
        &self,
        Estimate { terms, ends, tolerance }: Estimate<'_>,
        reduce: impl FnOnce(Elementwise<'_>) -> Buffer,
    ) -> Buffer {
        let program = record(2 * terms.len() + 4, |inputs| {
            let (pairs, &scale) = inputs.split_last_chunk().expect("four inputs follow the terms");
            [squared_ratio(weighted_sum(pairs), scale)]
        });
        let tolerances = [tolerance.rtol, tolerance.atol].map(Operand::Constant);
        let others = ends.map(Operand::Tensor).into_iter().chain(tolerances);
        reduce(Operands::of_sum(self, terms, others).under(program))
    }
}
