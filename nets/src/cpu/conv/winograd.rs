//! 3x3 convolution by Winograd's minimal filtering (Lavin and Gray, 2016).
//!
//! An `M x M` patch of outputs is `Aᵀ [(G w Gᵀ) ⊙ (Bᵀ x B)] A`, where `x` is the `N x N` patch of inputs
//! around it and `N = M + 2`. That takes `N²` products between channels instead of `9 M²`: a quarter
//! as many for `M = 4`. It rounds somewhat more coarsely than the direct sum.

use fearless_simd::Simd;

use super::correlate::{CHUNK, Panels, Sums, odd_stride};
use super::finish::Output;
use super::multiply::{MOST_PANELS, Matrix, Product, panels};
use super::patch::Patch;
use super::stencil::{Stencil, Tap};
use super::transform::{Transforms, transform, transposed};
use crate::Shape;
use crate::convolution::Convolution;
use crate::cpu::Cpu;
use crate::cpu::threads::Tiles;
use crate::cpu::wide::{Real, Wide};

/// The side of the output patches, 3 or 4, if the method suits this convolution.
pub(super) fn patch_side(conv: &Convolution) -> Option<usize> {
    let Shape { channels, height, width, .. } = conv.input;
    let products = |side: usize| height.div_ceil(side) * width.div_ceil(side) * (side + 2).pow(2);
    let side = if products(3) < products(4) { 3 } else { 4 };
    let fits = (conv.window, conv.stride, conv.padding) == ([3, 3], 1, 1);
    // With few channels the transforms cost more than they save.
    (fits && channels.min(conv.output.channels) >= 16 && products(side) < 5 * height * width)
        .then_some(side)
}

/// The extent of an input's outputs, and how far before each patch its inputs start. An input that is
/// larger than its outputs is one patch that brings its own margin.
fn outputs_of<const M: usize>(input: Shape, pixels: usize) -> (Shape, usize) {
    if pixels == input.pixels() { (input, 1) } else { (Shape { height: M, width: M, ..input }, 0) }
}

/// `G w Gᵀ`, as one matrix for each position of a patch.
pub(super) fn pack<T: Real, const M: usize, const N: usize>(
    rows: usize,
    columns: usize,
    weight: impl Fn(usize, usize, usize) -> T,
) -> Vec<Matrix<T>> {
    let g = Transforms::<M, N>::WINDOW;
    let taps: Vec<Matrix<T>> = (0..9)
        .map(|tap| Matrix::new(rows, columns, 1, |row, column, _| weight(row, column, tap)))
        .collect();
    let position = |i: usize| Matrix::combine(&taps, |tap| g[i / N][tap / 3] * g[i % N][tap % 3]);
    (0..N * N).map(position).collect()
}

/// The vectors that one position of a few patches takes in [`convolve`]'s scratch.
fn slot<T>(matrices: &[Matrix<T>]) -> usize {
    odd_stride(MOST_PANELS * matrices[0].rows.max(matrices[0].columns))
}

/// The vectors of scratch that [`convolve`] needs.
pub(super) fn room<T>(matrices: &[Matrix<T>]) -> usize {
    (matrices.len() + 1) * slot(matrices)
}

#[inline(never)]
pub(super) fn convolve<S: Simd, T: Real, const M: usize, const N: usize>(
    matrices: &[Matrix<T>],
    stencil: &Stencil,
    x: Tiles<S, T>,
    scratch: &mut [Wide<S, T>],
    mut out: Output<S, T>,
) {
    let (simd, inputs, slot) = (out.simd, x.shape.channels, slot(matrices));
    let zeros = vec![Wide::zero(simd); inputs];
    let sites: [_; MOST_PANELS] = std::array::from_fn(|site| (site, site));
    let (shape, margin) = outputs_of::<M>(x.shape, out.pixels);
    for patches in Patch::all(shape, x.count, M).chunks(panels::<S, T>()) {
        for (index, patch) in patches.iter().enumerate() {
            let to = (&mut scratch[slot + index * inputs..], slot);
            simd.vectorize(
                #[inline(always)]
                || patch.gather(simd, &Transforms::<M, N>::INPUT, (x, margin), &zeros, to),
            );
        }
        // Position `i` is read from slot `i + 1` and its products go to slot `i`, which halves the memory in use.
        for (position, matrix) in matrices.iter().enumerate() {
            let (products, source) = scratch[position * slot..].split_at_mut(slot);
            let product =
                Product { simd, taps: &[Tap { index: 0, offset: 0 }], source, bias: None };
            matrix.multiply(&product, &sites[..patches.len()], products);
        }
        for (index, patch) in patches.iter().enumerate() {
            let products = (&scratch[index * out.channels..], slot);
            simd.vectorize(
                #[inline(always)]
                || patch.scatter::<S, T, M, N>(shape, stencil, products, &mut out),
            );
        }
    }
}

/// The same identity differentiated by `w`: `Gᵀ [Σ (A g Aᵀ) ⊙ (Bᵀ x B)] G`, for the cotangent `g`.
#[inline(never)]
pub(super) fn add_weight_gradient<S: Simd, T: Real, const M: usize, const N: usize>(
    simd: S,
    cpu: &Cpu<T>,
    conv: &Convolution,
    [x, cotangent]: [Tiles<S, T>; 2],
    gradient: &mut [T],
) {
    let (inputs, outputs) = (conv.input.channels, conv.output.channels);
    let sums = Sums { rows: outputs, columns: inputs };
    // A patch's scratch is `[position, the cotangent's channels and then the input's]`.
    let (size, slot) = (sums.size() / Wide::<S, T>::LANES, odd_stride(outputs + inputs));
    let stride = odd_stride(N * N * slot);
    let [mut totals, mut scratch] =
        [N * N * size, CHUNK * stride].map(|vectors| cpu.scratch(vectors));
    totals.scalars_mut().fill(T::default());
    let zeros = vec![Wide::zero(simd); inputs.max(outputs)];
    let (shape, margin) = outputs_of::<M>(x.shape, cotangent.shape.pixels());
    for patches in Patch::all(shape, x.count, M).chunks(CHUNK) {
        let length = cpu.threads.share(patches.len(), 4 * stride);
        let rooms = &mut scratch.vectors_mut::<S, T>(simd)[..patches.len() * stride];
        cpu.threads.for_each(
            simd,
            [(rooms, length * stride)],
            #[inline(always)]
            |run, [rooms]| {
                for (patch, room) in patches[run * length..].iter().zip(rooms.chunks_mut(stride)) {
                    let spread = &const { transposed(Transforms::<M, N>::OUTPUT) };
                    patch.gather(simd, spread, (cotangent, 0), &zeros, (room, slot));
                    patch.gather(
                        simd,
                        &Transforms::<M, N>::INPUT,
                        (x, margin),
                        &zeros,
                        (&mut room[outputs..], slot),
                    );
                }
            },
        );
        let (length, transformed) = (
            cpu.threads.share(N * N, patches.len() * sums.size()),
            scratch.vectors_and_slack(simd),
        );
        cpu.threads.for_each(
            simd,
            [(totals.vectors_mut::<S, T>(simd), length * size)],
            #[inline(always)]
            |run, [matrices]| {
                for (position, matrix) in (run * length..).zip(matrices.chunks_mut(size)) {
                    let operands = [0, outputs].map(|first| Panels {
                        vectors: &transformed[position * slot + first..],
                        stride,
                    });
                    sums.add(simd, patches.len(), operands, matrix);
                }
            },
        );
    }

    // The first nine matrices become the taps' gradients.
    let vectors = totals.vectors_mut::<S, T>(simd);
    simd.vectorize(
        #[inline(always)]
        || {
            for i in 0..size {
                let mut square = [[Wide::zero(simd); N]; N];
                for position in 0..N * N {
                    square[position / N][position % N] = vectors[position * size + i];
                }
                let window =
                    transform(simd, &const { transposed(Transforms::<M, N>::WINDOW) }, &square);
                for tap in 0..9 {
                    vectors[tap * size + i] = window[tap / 3][tap % 3];
                }
            }
        },
    );
    for (tap, matrix) in (0..9).zip(totals.scalars().chunks(sums.size())) {
        let places: Vec<_> = (0..inputs).map(|input| input * 9 + tap).collect();
        sums.scatter(matrix, &mut gradient[conv.weight.clone()], conv.depth() * 9, &places);
    }
}
