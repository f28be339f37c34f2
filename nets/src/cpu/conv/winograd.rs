//! 3x3 convolution by Winograd's minimal filtering (Lavin and Gray, 2016).
//!
//! An `M x M` patch of outputs is `Aᵀ [(G w Gᵀ) ⊙ (Bᵀ x B)] A`, where `x` is the `N x N` patch of inputs
//! around it and `N = M + 2`. That takes `N²` products between channels instead of `9 M²`: a quarter
//! as many for `M = 4`. In float32 it rounds about three times as coarsely as the direct sum.

use fearless_simd::Simd;

use super::correlate::{CHUNK, Panels, Sums, odd_stride};
use super::finish::Finish;
use super::multiply::{MOST_PANELS, Matrix, Product, panels};
use super::stencil::{Stencil, Tap};
use super::transform::{Transforms, transform, transposed};
use crate::convolution::Convolution;
use crate::cpu::Cpu;
use crate::cpu::wide::{Real, Wide};
use crate::{Shape, Tensor};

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

/// One patch of one tile.
#[derive(Clone, Copy)]
struct Patch {
    tile: usize,
    top: usize,
    left: usize,
}

impl Patch {
    fn all(shape: Shape, lanes: usize, side: usize) -> Vec<Self> {
        let rows = |tile| (0..shape.height).step_by(side).map(move |top| (tile, top));
        let columns =
            |(tile, top)| (0..shape.width).step_by(side).map(move |left| Self { tile, top, left });
        (0..shape.batch.div_ceil(lanes)).flat_map(rows).flat_map(columns).collect()
    }

    /// The site of each pixel that lies in the image, in a square that starts `margin` before the patch.
    fn sites<const N: usize>(self, shape: Shape, margin: usize) -> [[Option<usize>; N]; N] {
        let within =
            |start: usize, size| start.checked_sub(margin).filter(|&position| position < size);
        std::array::from_fn(|row| {
            std::array::from_fn(|column| {
                let (row, column) = (
                    within(self.top + row, shape.height)?,
                    within(self.left + column, shape.width)?,
                );
                Some((self.tile * shape.height + row) * shape.width + column)
            })
        })
    }

    /// Transforms each channel of a `C x C` square of `x`, and writes position `i` of the result to `out[i * stride..]`.
    #[inline(always)]
    fn gather<S: Simd, T: Real, const R: usize, const C: usize>(
        self,
        simd: S,
        matrix: &[[f64; C]; R],
        (x, margin): (&Tensor, usize),
        zeros: &[Wide<S, T>],
        (out, stride): (&mut [Wide<S, T>], usize),
    ) {
        let (channels, source) = (x.shape().channels, x.vectors(simd));
        let panel = |site: Option<usize>| {
            &site.map_or(zeros, |site| &source[site * channels..])[..channels]
        };
        let panels = self.sites::<C>(x.shape(), margin).map(|row| row.map(panel));
        let out = &mut out[..(R * R - 1) * stride + channels];
        for channel in 0..channels {
            let mut square = [[Wide::zero(simd); C]; C];
            for row in 0..C {
                for column in 0..C {
                    square[row][column] = panels[row][column][channel];
                }
            }
            let square = transform(simd, matrix, &square);
            for row in 0..R {
                for column in 0..R {
                    out[(row * R + column) * stride + channel] = square[row][column];
                }
            }
        }
    }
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

pub(super) fn convolve<S: Simd, T: Real, const M: usize, const N: usize>(
    simd: S,
    cpu: &Cpu<T>,
    matrices: &[Matrix<T>],
    stencil: &Stencil,
    x: &Tensor,
    finish: &Finish<T>,
    out: &mut [Wide<S, T>],
) {
    let (shape, inputs, outputs) = (x.shape(), matrices[0].columns, matrices[0].rows);
    // Position `i` is read from slot `i + 1` and its products go to slot `i`, which halves the memory in use.
    let slot = odd_stride(MOST_PANELS * inputs.max(outputs));
    let mut scratch = cpu.scratch((N * N + 1) * slot);
    let (scratch, zeros) = (scratch.vectors_mut(simd), vec![Wide::zero(simd); inputs]);
    let sites: [_; MOST_PANELS] = std::array::from_fn(|site| (site, site));
    for patches in Patch::all(shape, cpu.lanes, M).chunks(panels::<S, T>()) {
        for (index, patch) in patches.iter().enumerate() {
            let to = (&mut scratch[slot + index * inputs..], slot);
            simd.vectorize(
                #[inline(always)]
                || patch.gather(simd, &Transforms::<M, N>::INPUT, (x, 1), &zeros, to),
            );
        }
        for (position, matrix) in matrices.iter().enumerate() {
            let (products, transformed) = scratch[position * slot..].split_at_mut(slot);
            let product = Product {
                simd,
                taps: &[Tap { index: 0, offset: 0 }],
                source: transformed,
                bias: None,
            };
            matrix.multiply(&product, &sites[..patches.len()], products);
        }
        for (index, patch) in patches.iter().enumerate() {
            let (products, sites) = (&scratch[index * outputs..], patch.sites::<M>(shape, 0));
            simd.vectorize(
                #[inline(always)]
                || {
                    scatter::<S, T, M, N>(
                        simd,
                        (products, slot),
                        &sites,
                        outputs,
                        finish.bias(),
                        out,
                    );
                    for site in sites.into_iter().flatten().flatten() {
                        let pattern = stencil.pixels[site - patch.tile * shape.pixels()].pattern;
                        finish.apply(simd, site..site + 1, pattern, outputs, out);
                    }
                },
            );
        }
    }
}

/// Transforms a patch's products into its outputs.
#[inline(always)]
fn scatter<S: Simd, T: Real, const M: usize, const N: usize>(
    simd: S,
    (products, stride): (&[Wide<S, T>], usize),
    sites: &[[Option<usize>; M]; M],
    channels: usize,
    bias: Option<&[T]>,
    out: &mut [Wide<S, T>],
) {
    for channel in 0..channels {
        let bias = Wide::splat(simd, bias.map_or(T::default(), |bias| bias[channel]));
        let mut square = [[Wide::zero(simd); N]; N];
        for row in 0..N {
            for column in 0..N {
                square[row][column] = products[(row * N + column) * stride + channel];
            }
        }
        let square = transform(simd, &Transforms::<M, N>::OUTPUT, &square);
        for row in 0..M {
            for column in 0..M {
                if let Some(site) = sites[row][column] {
                    out[site * channels + channel] = square[row][column] + bias;
                }
            }
        }
    }
}

/// The same identity differentiated by `w`: `Gᵀ [Σ (A g Aᵀ) ⊙ (Bᵀ x B)] G`, for the cotangent `g`.
pub(super) fn add_weight_gradient<S: Simd, T: Real, const M: usize, const N: usize>(
    simd: S,
    cpu: &Cpu<T>,
    conv: &Convolution,
    [x, cotangent]: [&Tensor; 2],
    gradient: &mut [T],
) {
    let (inputs, outputs) = (conv.input.channels, conv.output.channels);
    let mut sums = Sums::new(cpu, N * N, outputs, inputs);
    let [left_stride, right_stride] = [outputs, inputs].map(odd_stride);
    let [left_slot, right_slot] =
        [left_stride, right_stride].map(|stride| odd_stride(CHUNK * stride));
    let [mut lefts, mut rights] = [left_slot, right_slot].map(|slot| cpu.scratch(N * N * slot));
    let zeros = vec![Wide::<S, T>::zero(simd); inputs.max(outputs)];
    for patches in Patch::all(x.shape(), cpu.lanes, M).chunks(CHUNK) {
        for (index, patch) in patches.iter().enumerate() {
            let left = (&mut lefts.vectors_mut(simd)[index * left_stride..], left_slot);
            let right = (&mut rights.vectors_mut(simd)[index * right_stride..], right_slot);
            simd.vectorize(
                #[inline(always)]
                || {
                    patch.gather(
                        simd,
                        &const { transposed(Transforms::<M, N>::OUTPUT) },
                        (cotangent, 0),
                        &zeros,
                        left,
                    );
                    patch.gather(simd, &Transforms::<M, N>::INPUT, (x, 1), &zeros, right);
                },
            );
        }
        for position in 0..N * N {
            let left = Panels {
                vectors: &lefts.vectors_and_slack::<S, T>(simd)[position * left_slot..],
                stride: left_stride,
            };
            let right = Panels {
                vectors: &rights.vectors_and_slack(simd)[position * right_slot..],
                stride: right_stride,
            };
            sums.add(simd, position, patches.len(), left, right);
        }
    }

    // The first nine matrices become the taps' gradients.
    let stride = sums.size() / cpu.lanes;
    let vectors = sums.vectors_mut::<S, T>(simd);
    simd.vectorize(
        #[inline(always)]
        || {
            for i in 0..stride {
                let mut square = [[Wide::zero(simd); N]; N];
                for position in 0..N * N {
                    square[position / N][position % N] = vectors[position * stride + i];
                }
                let window =
                    transform(simd, &const { transposed(Transforms::<M, N>::WINDOW) }, &square);
                for tap in 0..9 {
                    vectors[tap * stride + i] = window[tap / 3][tap % 3];
                }
            }
        },
    );
    for tap in 0..9 {
        let places: Vec<_> = (0..inputs).map(|input| input * 9 + tap).collect();
        sums.scatter(tap, &mut gradient[conv.weight.clone()], conv.depth() * 9, &places);
    }
}
