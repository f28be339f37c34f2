//! The primitives on a GPU, where a tensor is laid out as `[sample, pixel, channel]`.

mod expression;
mod filter;
mod operands;
mod perceptron;

use std::ops::Range;
use std::rc::Rc;

use odesweep_gpu::{Buffer, Elementwise, Source, Target, View};
use odesweep_ode::{ErrorNorm, Samplewise};

use expression::record;
use operands::Operands;

use crate::convolution::{Convolution, Filter};
use crate::engine::Primitives;
use crate::estimate::Estimate;
use crate::network::Fused;
use crate::tensor::Data;
use crate::{Activation, Engine, Formula, Number, Operand, Shape, Tensor};

#[derive(Clone)]
pub(crate) struct Gpu(pub(crate) odesweep_gpu::Gpu);

fn space(shape: Shape) -> [usize; 3] {
    [shape.batch, shape.pixels(), shape.channels]
}

/// The channels of a tensor of this shape, from the one at `first`.
fn from_channel(shape: Shape, first: usize) -> View {
    View::new(first, [shape.features(), shape.channels, 1])
}

/// Where the value at a row-major index lies.
fn position(shape: Shape, index: usize) -> usize {
    let (feature, pixels) = (index % shape.features(), shape.pixels());
    index - feature + feature % pixels * shape.channels + feature / pixels
}

impl Tensor {
    fn on_gpu(engine: &Engine, shape: Shape, buffer: Buffer) -> Self {
        Self::new(engine, shape, Data::Gpu(Box::new(buffer)))
    }

    fn stored(&self) -> &Buffer {
        match self.data() {
            Data::Gpu(buffer) => buffer,
            Data::Cpu(_) => panic!("a tensor of the CPU's kernels was given to a GPU"),
        }
    }

    /// Its buffer, once no clone shares that.
    fn unshared(&mut self) -> &Buffer {
        self.data_mut();
        self.stored()
    }

    /// Its values, spread to `shape`.
    fn source(&self, shape: Shape) -> Source<'_> {
        let own = self.shape();
        assert!(own.spreads_to(shape), "{own:?} does not spread to {shape:?}");
        if own == shape {
            return Source::Whole(self.stored());
        }
        let stride = |length: usize, stride: usize| if length > 1 { stride } else { 0 };
        let strides = [stride(own.batch, own.features()), stride(own.pixels(), own.channels), 1];
        Source::Viewed(
            self.stored(),
            View { offset: 0, strides, run: shape.channels / own.channels },
        )
    }
}

impl Gpu {
    pub(crate) fn map<const I: usize, const O: usize>(
        &self,
        engine: &Engine,
        shape: Shape,
        formula: &impl Formula<I, O>,
        operands: &[Operand<'_>; I],
    ) -> [Tensor; O] {
        let program = record(I, |inputs| formula.eval(std::array::from_fn(|i| inputs[i])));
        let outputs = [(); O].map(|()| self.0.empty(shape.size()));
        let operands = Operands::new(self, shape, operands.iter().copied());
        self.0.map(operands.under(program), &outputs.each_ref().map(Target::Whole));
        outputs.map(|output| Tensor::on_gpu(engine, shape, output))
    }

    fn copy(&self, engine: &Engine, shape: Shape, source: Source<'_>) -> Tensor {
        Tensor::on_gpu(engine, shape, self.0.mapped(Elementwise::copy(space(shape), source)))
    }

    fn placed(
        &self,
        engine: &Engine,
        shape: Shape,
        entries: impl Iterator<Item = (usize, f64)>,
    ) -> Tensor {
        let mut values = vec![0.0; shape.size()];
        entries.for_each(|(index, value)| values[position(shape, index)] = value as f32);
        Tensor::on_gpu(engine, shape, self.0.upload(&values))
    }
}

impl Primitives for Gpu {
    fn upload(&self, engine: &Engine, shape: Shape, values: &[f64]) -> Tensor {
        self.placed(engine, shape, values.iter().copied().enumerate())
    }

    fn scatter(&self, engine: &Engine, shape: Shape, entries: &[(usize, f64)]) -> Tensor {
        match entries {
            [] => self.copy(engine, shape, Source::Number(0.0)),
            _ => self.placed(engine, shape, entries.iter().copied()),
        }
    }

    fn download(&self, x: &Tensor) -> Vec<f64> {
        let values = self.0.download(x.stored());
        (0..values.len()).map(|index| values[position(x.shape(), index)].into()).collect()
    }

    fn combine(&self, terms: &[(Samplewise, &Tensor)]) -> Tensor {
        Tensor::on_gpu(terms[0].1.engine(), terms[0].1.shape(), self.weighted_sum(terms))
    }

    fn reduce(&self, x: &Tensor, shape: Shape) -> Tensor {
        let values = Elementwise::copy(space(x.shape()), Source::Whole(x.stored()));
        Tensor::on_gpu(x.engine(), shape, self.0.reduce(values, space(shape)))
    }

    fn spread(&self, x: &Tensor, shape: Shape) -> Tensor {
        self.copy(x.engine(), shape, x.source(shape))
    }

    fn concat(&self, parts: &[&Tensor], shape: Shape) -> Tensor {
        let (out, mut first) = (self.0.empty(shape.size()), 0);
        for part in parts {
            let values = Elementwise::copy(space(part.shape()), Source::Whole(part.stored()));
            self.0.map(values, &[Target::Viewed(&out, from_channel(shape, first))]);
            first += part.shape().channels;
        }
        Tensor::on_gpu(parts[0].engine(), shape, out)
    }

    fn narrow(&self, x: &Tensor, channels: Range<usize>) -> Tensor {
        let source = Source::Viewed(x.stored(), from_channel(x.shape(), channels.start));
        self.copy(x.engine(), x.shape().with_channels(channels.len()), source)
    }

    fn regroup(&self, x: &Tensor, shape: Shape) -> Tensor {
        self.copy(x.engine(), shape, Source::Whole(x.stored()))
    }

    fn read_row(&self, flat: &Tensor, range: Range<usize>) -> Tensor {
        let row = Shape::rows(1, range.len());
        self.copy(flat.engine(), row, Source::Viewed(flat.stored(), from_channel(row, range.start)))
    }

    fn add_row(&self, flat: &mut Tensor, start: usize, row: &Tensor) {
        let values = Elementwise::copy(space(row.shape()), Source::Whole(row.stored()));
        self.0.map(values, &[Target::Added(flat.unshared(), from_channel(row.shape(), start))]);
    }

    fn filter(&self, convolution: &Rc<Convolution>, parameters: &Tensor) -> Box<dyn Filter> {
        Box::new(filter::GpuFilter::new(self.clone(), convolution.clone(), parameters.clone()))
    }

    fn total(&self, x: &Tensor) -> Number {
        Number::Pending(x.reduce(Shape::flat(1)))
    }

    fn take_peak_bytes(&self) -> usize {
        self.0.take_peak_bytes()
    }

    fn squared_error(&self, estimate: Estimate<'_>, over: ErrorNorm) -> Number {
        let start = estimate.ends[0];
        let shape = Shape::flat(if over == ErrorNorm::Batch { 1 } else { start.shape().batch });
        let sums = self.reduce_error(estimate, |squares| self.0.reduce(squares, space(shape)));
        Number::Pending(Tensor::on_gpu(start.engine(), shape, sums))
    }

    fn worst_squared_error(&self, estimate: Estimate<'_>, ranges: &[Range<usize>]) -> Number {
        let worst = self.reduce_error(estimate, |squares| self.0.largest_mean(squares, ranges));
        Number::Pending(Tensor::on_gpu(estimate.ends[0].engine(), Shape::flat(1), worst))
    }

    fn fuse(
        &self,
        layers: &mut dyn Iterator<Item = (&Convolution, Activation)>,
        parameters: &Tensor,
    ) -> Option<Box<dyn Fused>> {
        Some(Box::new(perceptron::SmallNetwork::new(self, layers, parameters)?))
    }
}
