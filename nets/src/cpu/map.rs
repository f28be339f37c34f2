//! Elementwise kernels: any formula, and the solver's weighted sums.

use fearless_simd::{Simd, dispatch};
use odesweep_ode::Samplewise;
use smallvec::SmallVec;

use super::threads::Threads;
use super::wide::{Real, Wide};
use super::{Cpu, clear_spare_lanes};
use crate::tensor::Data;
use crate::{Engine, Formula, Math, Operand, Shape, Tensor};

/// Where a formula finds one input: at `tile * tile_stride + feature * stride` in a tensor, or else in `constant`.
#[derive(Default)]
struct Source {
    tensor: Option<Tensor>,
    constant: f64,
    tile_stride: usize,
    stride: usize,
}

impl<T: Real> Cpu<T> {
    pub(crate) fn map<const I: usize, const O: usize>(
        &self,
        engine: &Engine,
        shape: Shape,
        formula: &impl Formula<I, O>,
        operands: &[Operand<'_>; I],
    ) -> [Tensor; O] {
        let sources = operands.map(|operand| self.source(engine, shape, operand));
        let mut buffers = [(); O].map(|()| self.buffer(shape));
        let (mut tiles, mut features) = (self.tiles(shape), shape.features());
        if sources.iter().all(|source| source.tile_stride == source.stride * features) {
            (tiles, features) = (1, tiles * features);
        }
        dispatch!(self.level, simd => {
            let mut outputs = buffers.each_mut().map(|buffer| buffer.vectors_mut::<_, T>(simd));
            evaluate(simd, formula, &sources, &mut outputs, tiles, features);
            for output in outputs {
                clear_spare_lanes(simd, shape, output);
            }
        });
        buffers.map(|buffer| Tensor::new(engine, shape, Data::Cpu(buffer)))
    }

    /// A tensor that is one tile, or one value a sample, is read in place. Any other is spread first.
    #[inline(never)]
    fn source(&self, engine: &Engine, shape: Shape, operand: Operand<'_>) -> Source {
        let tensor = match operand {
            Operand::Constant(constant) => return Source { constant, ..Source::default() },
            Operand::Samples(values) => &engine.tensor(Shape::flat(values.len()), values),
            Operand::Tensor(tensor) => tensor,
        };
        let own = tensor.shape();
        assert!(own.spreads_to(shape), "{own:?} does not spread to {shape:?}");
        let sample = if own.features() == 1 { own } else { shape };
        let is_shared = own.batch < shape.batch;
        Source {
            tensor: Some(tensor.spread(sample.with_batch(if is_shared {
                self.lanes
            } else {
                shape.batch
            }))),
            constant: 0.0,
            tile_stride: if is_shared { 0 } else { sample.features() },
            stride: usize::from(sample.features() == shape.features()),
        }
    }
}

#[inline(always)]
#[expect(unsafe_code)]
fn evaluate<S: Simd, T: Real, const I: usize, const O: usize>(
    simd: S,
    formula: &impl Formula<I, O>,
    sources: &[Source; I],
    outputs: &mut [&mut [Wide<S, T>]; O],
    tiles: usize,
    features: usize,
) {
    let mut constants = [Wide::zero(simd); I];
    for (constant, source) in constants.iter_mut().zip(sources) {
        *constant = constant.constant(source.constant);
    }
    let inputs: [&[Wide<S, T>]; I] = std::array::from_fn(|i| match &sources[i].tensor {
        Some(tensor) => tensor.vectors(simd),
        None => std::slice::from_ref(&constants[i]),
    });
    let strides = sources.each_ref().map(|source| source.stride);
    for tile in 0..tiles {
        let rows: [_; I] = std::array::from_fn(|i| {
            &inputs[i][tile * sources[i].tile_stride..][..=(features - 1) * strides[i]]
        });
        let outputs = outputs.each_mut().map(|output| &mut output[tile * features..][..features]);
        for feature in 0..features {
            let mut values = constants;
            for i in 0..I {
                // SAFETY: the row was cut to end at the last feature's index.
                values[i] = unsafe { *rows[i].get_unchecked(feature * strides[i]) };
            }
            let results = formula.eval(values);
            for o in 0..O {
                outputs[o][feature] = results[o];
            }
        }
    }
}

/// Sums the terms in order, a few vectors at a time, so that each is read once and the sum written once.
#[inline(always)]
pub(super) fn combine<S: Simd, T: Real>(
    simd: S,
    threads: Threads,
    terms: &[(Samplewise, &Tensor)],
    out: &mut [Wide<S, T>],
) {
    const BLOCK: usize = 8;
    let mut shared = SmallVec::<[(T, &[Wide<S, T>]); 8]>::new();
    for (weight, term) in terms {
        match *weight {
            Samplewise::Shared(0.0) | Samplewise::Each(_) => {}
            Samplewise::Shared(weight) => shared.push((T::of(weight), term.vectors(simd))),
        }
    }
    let length = threads.share(out.len(), 2 * shared.len());
    threads.for_each(
        simd,
        [(out, length)],
        #[inline(always)]
        |run, [out]| {
            let (blocks, rest) = out.as_chunks_mut::<BLOCK>();
            for (index, block) in blocks.iter_mut().enumerate() {
                sum_block(simd, &shared, run * length + index * BLOCK, block);
            }
            for (index, vector) in (blocks.len() * BLOCK..).zip(rest) {
                sum_block(simd, &shared, run * length + index, std::array::from_mut(vector));
            }
        },
    );

    for (weights, term) in terms {
        let (Samplewise::Each(weights), features) = (weights, term.shape().features()) else {
            continue;
        };
        for (tile, (sums, values)) in
            out.chunks_mut(features).zip(term.vectors(simd).chunks(features)).enumerate()
        {
            let weight = Wide::of_samples(simd, weights, tile);
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum = weight.abs().if_positive(weight.mul_add(*value, *sum), *sum).unmasked();
            }
        }
    }
}

#[inline(always)]
fn sum_block<S: Simd, T: Real, const N: usize>(
    simd: S,
    terms: &[(T, &[Wide<S, T>])],
    start: usize,
    out: &mut [Wide<S, T>; N],
) {
    let mut sums = [Wide::zero(simd); N];
    for &(weight, values) in terms {
        let (weight, values) = (Wide::splat(simd, weight), &values[start..][..N]);
        for i in 0..N {
            sums[i] = weight.mul_add(values[i], sums[i]);
        }
    }
    *out = sums;
}
