//! The squares of pixels that Winograd's method transforms.

use fearless_simd::Simd;

use super::finish::Output;
use super::stencil::Stencil;
use super::transform::{Transforms, transform};
use crate::Shape;
use crate::cpu::threads::Tiles;
use crate::cpu::wide::{Real, Wide};

/// One patch of one tile.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    tile: usize,
    top: usize,
    left: usize,
}

impl Patch {
    pub(super) fn all(shape: Shape, tiles: usize, side: usize) -> Vec<Self> {
        let rows = |tile| (0..shape.height).step_by(side).map(move |top| (tile, top));
        let columns =
            |(tile, top)| (0..shape.width).step_by(side).map(move |left| Self { tile, top, left });
        (0..tiles).flat_map(rows).flat_map(columns).collect()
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
    pub(super) fn gather<S: Simd, T: Real, const R: usize, const C: usize>(
        self,
        simd: S,
        matrix: &[[f64; C]; R],
        (x, margin): (Tiles<S, T>, usize),
        zeros: &[Wide<S, T>],
        (out, stride): (&mut [Wide<S, T>], usize),
    ) {
        let (channels, source) = (x.shape.channels, x.vectors);
        let panel = |site: Option<usize>| {
            &site.map_or(zeros, |site| &source[site * channels..])[..channels]
        };
        let panels = self.sites::<C>(x.shape, margin).map(|row| row.map(panel));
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

    /// Transforms the patch's products, of which position `i` is at `products[i * stride..]`, into its finished outputs.
    #[inline(always)]
    pub(super) fn scatter<S: Simd, T: Real, const M: usize, const N: usize>(
        self,
        shape: Shape,
        stencil: &Stencil,
        (products, stride): (&[Wide<S, T>], usize),
        out: &mut Output<S, T>,
    ) {
        let (simd, channels, bias, sites) =
            (out.simd, out.channels, out.bias(), self.sites::<M>(shape, 0));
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
                        out.vectors[site * channels + channel] = square[row][column] + bias;
                    }
                }
            }
        }

        for site in sites.into_iter().flatten().flatten() {
            out.finish(site..site + 1, stencil.pixels[site - self.tile * shape.pixels()].pattern);
        }
    }
}
