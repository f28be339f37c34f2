//! The primitives as SIMD kernels.
//!
//! The lanes of a vector hold neighbouring samples, so a tensor is laid out as
//! `[tile of samples, pixel, channel, lane]`. Every kernel is then the scalar algorithm run on
//! vectors: no width, stride or border needs a shuffle or a mask. The channels of one pixel of one
//! tile are contiguous, and are called a *panel*. Lanes past the end of the batch are kept at zero.

#![expect(
    clippy::needless_range_loop,
    clippy::manual_memcpy,
    reason = "loops over a constant range unroll into registers; iterators and whole copies may not"
)]

mod activate;
mod buffer;
mod conv;
mod group_norm;
mod map;
mod rearrange;
mod threads;
mod wide;

use std::marker::PhantomData;
use std::ops::Range;
use std::rc::Rc;

use fearless_simd::{Level, Simd, dispatch};
use odesweep_ode::{ErrorNorm, Samplewise};

pub(crate) use buffer::Buffer;
use buffer::Pool;
pub(crate) use conv::Stencil;
use threads::Threads;
use wide::{Real, Wide};

use crate::convolution::{Convolution, Filter};
use crate::engine::Primitives;
use crate::estimate::Estimate;
use crate::group_norm::{GroupNorm, Statistics};
use crate::tensor::Data;
use crate::{Activation, Engine, Math, Number, Shape, Tensor};

/// The instruction sets that this CPU has, widest first.
pub(crate) fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        best.as_avx512().map(Simd::level),
        best.as_avx2().map(Simd::level),
        best.as_sse2().map(Simd::level),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [Some(best)];
    levels.into_iter().flatten().collect()
}

#[derive(Clone)]
pub(crate) struct Cpu<T> {
    level: Level,
    lanes: usize,
    threads: Threads,
    pool: Rc<Pool>,
    element: PhantomData<T>,
}

/// Makes a tensor by running `$body` in the engine's instruction set, with `$out` as its vectors.
macro_rules! produce {
    ($cpu:expr, $engine:expr, $shape:expr, |$simd:ident, $out:ident| $body:expr) => {{
        let shape: $crate::Shape = $shape;
        let mut buffer = $cpu.buffer(shape);
        fearless_simd::dispatch!($cpu.level, $simd => {
            let $out = buffer.vectors_mut::<_, T>($simd);
            $body;
            $crate::cpu::clear_spare_lanes($simd, shape, $out);
        });
        $crate::Tensor::new($engine, shape, $crate::tensor::Data::Cpu(buffer))
    }};
}
use produce;

impl<T: Real> Cpu<T> {
    pub(crate) fn new(level: Level) -> Self {
        let lanes = dispatch!(level, simd => Wide::<_, T>::zero(simd).lanes().len());
        Self {
            level,
            lanes,
            threads: Threads::current(),
            pool: Rc::default(),
            element: PhantomData,
        }
    }

    fn tiles(&self, shape: Shape) -> usize {
        shape.batch.div_ceil(self.lanes)
    }

    /// Room for this many vectors, holding whatever was there before.
    fn scratch(&self, vectors: usize) -> Buffer {
        Buffer::new(&self.pool, vectors * self.lanes * size_of::<T>())
    }

    fn buffer(&self, shape: Shape) -> Buffer {
        self.scratch(self.tiles(shape) * shape.features())
    }

    /// Where a sample's value at a channel and a pixel sits among a tensor's scalars.
    #[inline(always)]
    fn position(&self, shape: Shape, sample: usize, channel: usize, pixel: usize) -> usize {
        let (tile, lane) = (sample >> self.lanes.trailing_zeros(), sample & (self.lanes - 1));
        ((tile * shape.pixels() + pixel) * shape.channels + channel) * self.lanes + lane
    }

    /// Calls `visit` with each value's row-major index and its position.
    fn for_each_position(&self, shape: Shape, mut visit: impl FnMut(usize, usize)) {
        if shape.features() == 1 {
            return (0..shape.batch).for_each(|index| visit(index, index));
        }
        for sample in 0..shape.batch {
            for channel in 0..shape.channels {
                let first = (sample * shape.channels + channel) * shape.pixels();
                (0..shape.pixels()).for_each(|pixel| {
                    visit(first + pixel, self.position(shape, sample, channel, pixel))
                });
            }
        }
    }

    /// A tensor of zeros, after `write` has set some of its scalars.
    fn written(&self, engine: &Engine, shape: Shape, write: impl FnOnce(&mut [T])) -> Tensor {
        let mut buffer = self.buffer(shape);
        buffer.scalars_mut().fill(T::default());
        write(buffer.scalars_mut());
        Tensor::new(engine, shape, Data::Cpu(buffer))
    }
}

impl Tensor {
    #[inline(always)]
    fn buffer(&self) -> &Buffer {
        match self.data() {
            Data::Cpu(buffer) => buffer,
            Data::Gpu(_) => panic!("a GPU's tensor was given to the CPU's kernels"),
        }
    }

    fn scalars_mut<T: Real>(&mut self) -> &mut [T] {
        match self.data_mut() {
            Data::Cpu(buffer) => buffer.scalars_mut(),
            Data::Gpu(_) => panic!("a GPU's tensor was given to the CPU's kernels"),
        }
    }

    #[inline(always)]
    fn vectors<S: Simd, T: Real>(&self, simd: S) -> &[Wide<S, T>] {
        self.buffer().vectors(simd)
    }
}

#[inline(always)]
fn clear_spare_lanes<S: Simd, T: Real>(simd: S, shape: Shape, vectors: &mut [Wide<S, T>]) {
    let used = shape.batch % Wide::<S, T>::LANES;
    if used != 0 {
        let is_used = Wide::first_lanes(simd, used);
        let last_tile = vectors.len() - shape.features();
        for vector in &mut vectors[last_tile..] {
            *vector = is_used.if_positive(*vector, Wide::zero(simd)).unmasked();
        }
    }
}

impl<T: Real> Primitives for Cpu<T> {
    fn upload(&self, engine: &Engine, shape: Shape, values: &[f64]) -> Tensor {
        self.written(engine, shape, |out| {
            self.for_each_position(shape, |index, at| out[at] = T::of(values[index]))
        })
    }

    fn scatter(&self, engine: &Engine, shape: Shape, entries: &[(usize, f64)]) -> Tensor {
        self.written(engine, shape, |out| {
            for &(index, value) in entries {
                let (sample, feature) = (index / shape.features(), index % shape.features());
                out[self.position(
                    shape,
                    sample,
                    feature / shape.pixels(),
                    feature % shape.pixels(),
                )] = T::of(value);
            }
        })
    }

    fn download(&self, x: &Tensor) -> Vec<f64> {
        let (scalars, mut values) = (x.buffer().scalars::<T>(), vec![0.0; x.shape().size()]);
        self.for_each_position(x.shape(), |index, at| values[index] = scalars[at].into());
        values
    }

    fn combine(&self, terms: &[(Samplewise, &Tensor)]) -> Tensor {
        let first = terms[0].1;
        produce!(self, first.engine(), first.shape(), |simd, out| map::combine(
            simd,
            self.threads,
            terms,
            out
        ))
    }

    fn reduce(&self, x: &Tensor, shape: Shape) -> Tensor {
        produce!(self, x.engine(), shape, |simd, out| rearrange::reduce(simd, x, shape, out))
    }

    fn total(&self, x: &Tensor) -> Number {
        dispatch!(self.level, simd => rearrange::sum::<_, T>(simd, x)).into()
    }

    fn take_peak_bytes(&self) -> usize {
        self.pool.take_peak()
    }

    fn squared_error(&self, estimate: Estimate<'_>, over: ErrorNorm) -> Number {
        let squares = estimate.squared_ratios();
        match over {
            ErrorNorm::Batch => self.total(&squares),
            ErrorNorm::PerSample => {
                Samplewise::Each(squares.sum_per_sample().to_vec().into()).into()
            }
        }
    }

    fn worst_squared_error(&self, estimate: Estimate<'_>, ranges: &[Range<usize>]) -> Number {
        let squares = estimate.squared_ratios();
        let mean = |range: &Range<usize>| {
            let sum =
                dispatch!(self.level, simd => rearrange::sum_range::<_, T>(simd, &squares, range));
            Samplewise::from(sum / range.len() as f64)
        };
        ranges.iter().fold(Samplewise::from(0.0), |worst, range| worst.max(&mean(range))).into()
    }

    fn spread(&self, x: &Tensor, shape: Shape) -> Tensor {
        produce!(self, x.engine(), shape, |simd, out| rearrange::spread(simd, x, shape, out))
    }

    fn concat(&self, parts: &[&Tensor], shape: Shape) -> Tensor {
        produce!(self, parts[0].engine(), shape, |simd, out| rearrange::concat(
            simd, parts, shape, out
        ))
    }

    fn narrow(&self, x: &Tensor, channels: Range<usize>) -> Tensor {
        let shape = x.shape().with_channels(channels.len());
        produce!(self, x.engine(), shape, |simd, out| rearrange::narrow(simd, x, channels, out))
    }

    fn regroup(&self, x: &Tensor, shape: Shape) -> Tensor {
        produce!(self, x.engine(), shape, |simd, out| out.copy_from_slice(x.vectors(simd)))
    }

    fn read_row(&self, flat: &Tensor, range: Range<usize>) -> Tensor {
        let values = &flat.buffer().scalars::<T>()[range];
        self.written(flat.engine(), Shape::rows(1, values.len()), |out| {
            out.iter_mut().step_by(self.lanes).zip(values).for_each(|(out, value)| *out = *value);
        })
    }

    fn add_row(&self, flat: &mut Tensor, start: usize, row: &Tensor) {
        let values = row.buffer().scalars::<T>().iter().step_by(self.lanes);
        flat.scalars_mut::<T>()[start..]
            .iter_mut()
            .zip(values)
            .for_each(|(sum, value)| *sum += *value);
    }

    fn filter(&self, convolution: &Rc<Convolution>, parameters: &Tensor) -> Box<dyn Filter> {
        Box::new(conv::CpuFilter::new(self.clone(), convolution.clone(), parameters.clone()))
    }

    fn group_norm(
        &self,
        norm: &GroupNorm,
        parameters: &Tensor,
        x: &Tensor,
        then: Activation,
    ) -> (Tensor, Statistics) {
        group_norm::forward(self, norm, parameters, x, then)
    }

    fn group_norm_backward(
        &self,
        norm: &GroupNorm,
        parameters: &Tensor,
        x: &Tensor,
        statistics: &Statistics,
        cotangent: &Tensor,
        gradient: &mut Tensor,
    ) -> Tensor {
        group_norm::backward(self, norm, parameters, x, statistics, cotangent, gradient)
    }
}
