//! An immutable batch of values that is cheap to clone.

use std::ops::Range;
use std::rc::Rc;

use odesweep_ode::{Number as _, Samplewise};

use crate::{DType, Engine, Number, Shape, cpu, map};

pub(crate) enum Data {
    Cpu(cpu::Buffer),
    Gpu(Box<odesweep_gpu::Buffer>),
}

struct Inner {
    engine: Engine,
    shape: Shape,
    data: Data,
}

/// Values on an [`Engine`]. Its operations panic on shapes that do not fit, which is the caller's bug:
/// what a user can get wrong is checked by [`Network::new`](crate::Network::new).
#[derive(Clone)]
pub struct Tensor(Rc<Inner>);

impl Tensor {
    pub(crate) fn new(engine: &Engine, shape: Shape, data: Data) -> Self {
        Self(Rc::new(Inner { engine: engine.clone(), shape, data }))
    }

    pub(crate) fn data(&self) -> &Data {
        &self.0.data
    }

    /// The values, copied first if a clone shares them.
    pub(crate) fn data_mut(&mut self) -> &mut Data {
        if Rc::strong_count(&self.0) > 1 {
            *self = self.scaled(1.0);
        }
        &mut Rc::get_mut(&mut self.0).expect("a fresh copy is not shared").data
    }

    /// Its dimensions.
    #[inline]
    pub fn shape(&self) -> Shape {
        self.0.shape
    }

    /// Where it lives.
    #[inline]
    pub fn engine(&self) -> &Engine {
        &self.0.engine
    }

    /// The memory that its values take.
    pub fn bytes(&self) -> usize {
        self.shape().size() * if self.engine().dtype() == DType::Float32 { 4 } else { 8 }
    }

    /// Its values in row-major order. On a GPU this waits for the device.
    pub fn to_vec(&self) -> Vec<f64> {
        self.engine().primitives().download(self)
    }

    /// Zeros of its shape.
    pub fn zeros_like(&self) -> Self {
        self.engine().zeros(self.shape())
    }

    /// The weighted sum of tensors of one shape, in one pass. A weight of 0 hides even a non-finite sample.
    pub fn combine(terms: &[(Samplewise, &Self)]) -> Self {
        let first = terms[0].1;
        assert!(
            terms.iter().all(|(_, term)| term.shape() == first.shape()),
            "terms of different shapes"
        );
        first.engine().primitives().combine(terms)
    }

    /// Its multiple.
    pub fn scaled(&self, factor: impl Into<Samplewise>) -> Self {
        Self::combine(&[(factor.into(), self)])
    }

    /// Its sum with another of the same shape.
    pub fn plus(&self, other: &Self) -> Self {
        Self::combine(&[(1.0.into(), self), (1.0.into(), other)])
    }

    /// Its elementwise product with another. The smaller of the two is spread.
    pub fn times(&self, other: &Self) -> Self {
        let this = self;
        map!(|this, other| this * other)
    }

    /// Sums blocks down to `shape`: all samples, all pixels, or runs of neighbouring channels.
    pub fn reduce(&self, shape: Shape) -> Self {
        assert!(shape.spreads_to(self.shape()), "{:?} does not reduce to {shape:?}", self.shape());
        if shape == self.shape() {
            self.clone()
        } else {
            self.engine().primitives().reduce(self, shape)
        }
    }

    /// Repeats each value over its block of `shape`. This and [`Tensor::reduce`] are each other's derivative.
    pub fn spread(&self, shape: Shape) -> Self {
        assert!(self.shape().spreads_to(shape), "{:?} does not spread to {shape:?}", self.shape());
        if shape == self.shape() {
            self.clone()
        } else {
            self.engine().primitives().spread(self, shape)
        }
    }

    /// The sum of each sample's values.
    pub fn sum_per_sample(&self) -> Self {
        self.reduce(Shape::flat(self.shape().batch))
    }

    /// The sum of all its values, left on the device.
    pub fn total(&self) -> Number {
        self.engine().primitives().total(self)
    }

    /// The sum of all its values. On a GPU this waits for the device.
    pub fn sum(&self) -> f64 {
        self.total().read().get(0)
    }

    /// The sum of its products with another's values.
    pub fn dot(&self, other: &Self) -> f64 {
        self.times(other).sum()
    }

    /// Whether no value is infinite or NaN.
    pub fn is_finite(&self) -> bool {
        // A shader's compiler would take a product with a literal 0 for 0.
        let (this, zero) = (self, 0.0);
        map!(|this, zero| this * zero).sum() == 0.0
    }

    /// Whether that is known to be false without waiting for a device.
    pub(crate) fn has_diverged(&self) -> bool {
        !self.engine().is_gpu() && !self.is_finite()
    }

    /// Joins tensors along their channels.
    pub fn concat(parts: &[&Self]) -> Self {
        let shape =
            parts[0].shape().with_channels(parts.iter().map(|part| part.shape().channels).sum());
        assert!(
            parts.iter().all(|part| part.shape().with_channels(shape.channels) == shape),
            "parts that do not join"
        );
        parts[0].engine().primitives().concat(parts, shape)
    }

    /// Some of its channels.
    pub fn narrow(&self, channels: Range<usize>) -> Self {
        let all = self.shape().channels;
        assert!(!channels.is_empty() && channels.end <= all, "channels {channels:?} of {all}");
        if channels.len() == all {
            self.clone()
        } else {
            self.engine().primitives().narrow(self, channels)
        }
    }

    /// Its first `channels` channels, and the rest.
    pub fn split(&self, channels: usize) -> (Self, Self) {
        (self.narrow(0..channels), self.narrow(channels..self.shape().channels))
    }

    /// Each sample's values, taken pixel by pixel, in another shape. It is its own derivative.
    pub fn regroup(&self, shape: Shape) -> Self {
        let own = self.shape();
        assert!(own.batch == shape.batch && own.size() == shape.size(), "{own:?} as {shape:?}");
        self.engine().primitives().regroup(self, shape)
    }

    /// A stretch of a flat tensor, as the channels of one sample.
    pub fn read_row(&self, range: Range<usize>) -> Self {
        assert!(
            self.shape().features() == 1 && range.end <= self.shape().batch,
            "{range:?} of {:?}",
            self.shape()
        );
        self.engine().primitives().read_row(self, range)
    }

    /// Sums `values` down to `range.len()` channels, and adds those to that stretch of a flat tensor.
    /// It is the derivative of spreading what [`Tensor::read_row`] gave.
    pub fn add_row(&mut self, range: Range<usize>, values: &Self) {
        assert!(
            self.shape().features() == 1 && range.end <= self.shape().batch,
            "{range:?} of {:?}",
            self.shape()
        );
        let row = values.reduce(Shape::rows(1, range.len()));
        row.engine().primitives().add_row(self, range.start, &row);
    }
}
