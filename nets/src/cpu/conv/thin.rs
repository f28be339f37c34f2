//! Wide dense layers on a batch that fills half the lanes or fewer.
//!
//! The roles are exchanged: the output channels lie in the lanes, and the samples are the rows of the matrix.

use fearless_simd::Simd;

use super::finish::Output;
use super::multiply::{MOST_PANELS, Matrix, Product, panels};
use super::stencil::Tap;
use crate::convolution::Convolution;
use crate::cpu::threads::Tiles;
use crate::cpu::wide::{Real, Wide};
use crate::cpu::{Buffer, Cpu};

pub(super) fn suits(conv: &Convolution, batch: usize, lanes: usize) -> bool {
    conv.is_dense() && 2 * batch <= lanes && conv.input.channels.min(conv.output.channels) >= 32
}

/// The weights as `[tile of rows, column, lane]`.
pub(super) fn pack<T: Real>(
    cpu: &Cpu<T>,
    rows: usize,
    columns: usize,
    weight: impl Fn(usize, usize, usize) -> T,
) -> Buffer {
    const SIDE: usize = 8;
    let mut buffer = cpu.scratch(rows.div_ceil(cpu.lanes) * columns);
    for (tile, panel) in buffer.scalars_mut().chunks_mut(columns * cpu.lanes).enumerate() {
        let rows = tile * cpu.lanes..rows.min((tile + 1) * cpu.lanes);
        if rows.len() < cpu.lanes {
            panel.fill(T::default());
        }
        // Square by square, so that reads and writes both stay within a few cache lines.
        for (first, square) in (0..).step_by(SIDE).zip(panel.chunks_mut(SIDE * cpu.lanes)) {
            for (lane, row) in rows.clone().enumerate() {
                for (column, vector) in (first..).zip(square.chunks_exact_mut(cpu.lanes)) {
                    vector[lane] = weight(row, column, 0);
                }
            }
        }
    }
    buffer
}

#[inline(always)]
pub(super) fn convolve<S: Simd, T: Real>(
    cpu: &Cpu<T>,
    weights: &Buffer,
    x: Tiles<S, T>,
    mut out: Output<S, T>,
) {
    let (simd, batch, lanes, bias) = (out.simd, x.shape.batch, Wide::<S, T>::LANES, out.bias());
    let samples = Matrix::new(batch, x.shape.channels, 1, |sample, channel, _| {
        x.vectors[channel].lanes()[sample]
    });
    let product = Product {
        simd,
        taps: &[Tap { index: 0, offset: 0 }],
        source: weights.vectors(simd),
        bias: None,
    };
    let tiles = out.channels.div_ceil(lanes);
    let mut scratch = cpu.scratch(tiles * batch);
    let sums = scratch.vectors_mut(simd);
    for first in (0..tiles).step_by(panels::<S, T>()) {
        let sites: [_; MOST_PANELS] = std::array::from_fn(|i| (first + i, first + i));
        samples.multiply(&product, &sites[..panels::<S, T>().min(tiles - first)], sums);
    }
    for (channel, vector) in out.vectors.iter_mut().enumerate() {
        *vector = Wide::splat(simd, bias.map_or(T::default(), |bias| bias[channel]));
    }
    for (tile, vectors) in sums.chunks(batch).zip(out.vectors.chunks_mut(lanes)) {
        for (sample, sums) in tile.iter().enumerate() {
            for (vector, &sum) in vectors.iter_mut().zip(sums.lanes()) {
                vector.lanes_mut()[sample] += sum;
            }
        }
    }
    out.finish(0..1, 0);
}

#[inline(always)]
pub(super) fn add_weight_gradient<S: Simd, T: Real>(
    simd: S,
    conv: &Convolution,
    [x, cotangent]: [Tiles<S, T>; 2],
    gradient: &mut [T],
) {
    let (batch, inputs, lanes) = (x.shape.batch, conv.input.channels, Wide::<S, T>::LANES);
    let xs = x.tile(0);
    // `[tile of inputs, sample]`
    let mut turned = vec![Wide::<S, T>::zero(simd); inputs / lanes * batch];
    for (turned, xs) in turned.chunks_mut(batch).zip(xs.chunks(lanes)) {
        for (sample, vector) in turned.iter_mut().enumerate() {
            vector.lanes_mut().iter_mut().zip(xs).for_each(|(value, x)| *value = x.lanes()[sample]);
        }
    }
    for (output, factors) in cotangent.tile(0).iter().enumerate() {
        let (whole, rest) =
            gradient[conv.index(output, 0, 0)..][..inputs].split_at_mut(inputs / lanes * lanes);
        for (stretch, samples) in whole.chunks_exact_mut(lanes).zip(turned.chunks_exact(batch)) {
            let mut sum = Wide::zero(simd);
            sum.lanes_mut().copy_from_slice(stretch);
            for (&x, &factor) in samples.iter().zip(factors.lanes()) {
                sum = x.mul_add(Wide::splat(simd, factor), sum);
            }
            stretch.copy_from_slice(sum.lanes());
        }
        for (total, &x) in rest.iter_mut().zip(&xs[whole.len()..]) {
            *total += (x * *factors).sum();
        }
    }
}
