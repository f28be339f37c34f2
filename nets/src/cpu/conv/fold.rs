//! Convolutions on a batch that fills half the lanes or fewer.
//!
//! The images are cut into squares, each with the margin that its outputs read, and the squares take
//! the place of samples in the lanes.

use std::ops::Range;

use fearless_simd::Simd;

use super::finish::Output;
use super::stencil::Stencil;
use crate::convolution::Convolution;
use crate::cpu::wide::{Real, Wide};
use crate::cpu::{Cpu, produce};
use crate::{Math, Shape, Tensor};

/// Cutting and joining move one value at a time, which a layer of fewer weights cannot repay.
const LEAST_WEIGHTS: usize = 256;

/// How a batch of images is cut. Square `q` of sample `s` becomes sample `q * batch + s`.
#[derive(Clone, Copy)]
pub(super) struct Fold {
    images: Shape,
    side: usize,
}

impl Fold {
    /// `None` unless it pays. The convolution must be pointwise, or Winograd's with patches of `patch_side`.
    pub(super) fn new(
        conv: &Convolution,
        patch_side: Option<usize>,
        batch: usize,
        lanes: usize,
    ) -> Option<Self> {
        let is_pointwise = (conv.taps(), conv.stride, conv.padding) == (1, 1, 0);
        let (side, share) = match patch_side {
            _ if conv.weight.len() < LEAST_WEIGHTS => return None,
            Some(side) => (side, 2),
            None if is_pointwise => (1, 4),
            None => return None,
        };
        let pays = share * batch <= lanes && conv.input.pixels() >= 2 * side * side;
        pays.then_some(Self { images: conv.input.with_batch(batch), side })
    }

    fn across(self) -> usize {
        self.images.width.div_ceil(self.side)
    }

    /// The shape of the squares, with a margin on each side.
    pub(super) fn squares(self, channels: usize, margin: usize) -> Shape {
        let (count, side) = (self.across() * self.images.height.div_ceil(self.side), self.side);
        Shape::image(count * self.images.batch, channels, side + 2 * margin, side + 2 * margin)
    }

    /// Calls `visit` with each pixel of each square that lies in its image: the square as a sample, the
    /// pixel in it, and the image's sample and pixel.
    #[inline(always)]
    fn for_each(self, margin: usize, squares: Range<usize>, mut visit: impl FnMut([usize; 4])) {
        let (Shape { batch, height, width, .. }, side) = (self.images, self.side + 2 * margin);
        for folded in squares {
            let (square, sample) = (folded / batch, folded % batch);
            let (top, left) =
                (square / self.across() * self.side, square % self.across() * self.side);
            for row in margin.saturating_sub(top)..side.min(height + margin - top) {
                for column in margin.saturating_sub(left)..side.min(width + margin - left) {
                    let pixel = (top + row - margin) * width + left + column - margin;
                    visit([folded, row * side + column, sample, pixel]);
                }
            }
        }
    }

    pub(super) fn cut<T: Real>(self, cpu: &Cpu<T>, images: &Tensor, margin: usize) -> Tensor {
        let channels = images.shape().channels;
        let (shape, lanes) = (self.squares(channels, margin), cpu.lanes);
        produce!(cpu, images.engine(), shape, |simd, out| {
            let from = images.vectors::<_, T>(simd);
            for (tile, out) in out.chunks_mut(shape.features()).enumerate() {
                out.fill(Wide::zero(simd));
                let squares = tile * lanes..shape.batch.min((tile + 1) * lanes);
                self.for_each(margin, squares, |[folded, inner, sample, pixel]| {
                    let panel = &from[pixel * channels..][..channels];
                    copy_lane(panel, sample, &mut out[inner * channels..], folded - tile * lanes);
                });
            }
        })
    }

    /// Puts the squares' products back in their images, and finishes them.
    #[inline(always)]
    pub(super) fn join<S: Simd, T: Real>(
        self,
        squares: &Tensor,
        stencil: &Stencil,
        mut out: Output<S, T>,
    ) {
        let (simd, channels, bias, lanes) =
            (out.simd, out.channels, out.bias(), Wide::<S, T>::LANES);
        let (shape, from) = (squares.shape(), squares.vectors::<S, T>(simd));
        self.for_each(
            0,
            0..shape.batch,
            #[inline(always)]
            |[folded, inner, sample, pixel]| {
                let products =
                    &from[(folded / lanes * shape.pixels() + inner) * channels..][..channels];
                let panel = &mut out.vectors[pixel * channels..][..channels];
                // Whole vectors are written, since a load cannot take its value from a narrower store.
                let is_own = Wide::in_lane(simd, sample, T::of(1.0));
                for (out, product) in panel.iter_mut().zip(products) {
                    let value = Wide::splat(simd, product.lanes()[folded % lanes]);
                    *out = if sample == 0 {
                        value
                    } else {
                        is_own.if_positive(value, *out).unmasked()
                    };
                }
                if sample + 1 == self.images.batch {
                    for (out, &bias) in panel.iter_mut().zip(bias.unwrap_or_default()) {
                        *out = *out + Wide::splat(simd, bias);
                    }
                    out.finish(pixel..pixel + 1, stencil.pixels[pixel].pattern);
                }
            },
        );
    }
}

#[inline(always)]
fn copy_lane<S: Simd, T: Real>(
    from: &[Wide<S, T>],
    lane: usize,
    to: &mut [Wide<S, T>],
    other: usize,
) {
    for (to, from) in to.iter_mut().zip(from) {
        to.lanes_mut()[other] = from.lanes()[lane];
    }
}
