//! What turns a convolution's products into its result.

use std::ops::Range;

use fearless_simd::Simd;

use crate::Activation;
use crate::cpu::activate::{activate, times_slope};
use crate::cpu::threads::Tiles;
use crate::cpu::wide::{Real, Wide};

/// `V` is a tensor, or the tiles of it that a thread works on.
#[derive(Clone, Copy)]
pub(super) enum Finish<'a, T, V> {
    /// Adds the bias and the time's share, then applies the activation.
    Affine(Offsets<'a, T>, Activation),
    /// Multiplies by the slope of an activation that has these values.
    Slope(Activation, V),
    /// Leaves them as they are.
    Nothing,
}

#[derive(Clone, Copy)]
pub(super) struct Offsets<'a, T> {
    pub(super) bias: &'a [T],
    /// `[pattern, channel]`: the sum of the time's weights over the pattern's taps. Empty without a time.
    pub(super) planes: &'a [T],
    /// One time, or one for each sample.
    pub(super) times: &'a [f64],
}

impl<'a, T: Copy, V> Finish<'a, T, V> {
    #[inline(always)]
    pub(super) fn map<W>(self, f: impl FnOnce(V) -> W) -> Finish<'a, T, W> {
        match self {
            Self::Affine(offsets, then) => Finish::Affine(offsets, then),
            Self::Slope(activation, values) => Finish::Slope(activation, f(values)),
            Self::Nothing => Finish::Nothing,
        }
    }
}

/// Where a convolution writes some tiles. A *site* is a pixel of a tile, counted from the first of them.
pub(super) struct Output<'a, S: Simd, T: Real> {
    pub(super) simd: S,
    pub(super) vectors: &'a mut [Wide<S, T>],
    pub(super) finish: Finish<'a, T, Tiles<'a, S, T>>,
    pub(super) first_tile: usize,
    pub(super) pixels: usize,
    pub(super) channels: usize,
}

impl<'a, S: Simd, T: Real> Output<'a, S, T> {
    /// What each channel's sum should start from, if anything. [`Output::finish`] leaves this out.
    #[inline(always)]
    pub(super) fn bias(&self) -> Option<&'a [T]> {
        match self.finish {
            Finish::Affine(offsets, _) => Some(offsets.bias),
            Finish::Slope(..) | Finish::Nothing => None,
        }
    }

    /// Finishes the panels of neighbouring sites that share a pattern, while they are in cache.
    #[inline(always)]
    pub(super) fn finish(&mut self, sites: Range<usize>, pattern: usize) {
        let (simd, channels) = (self.simd, self.channels);
        let panels = &mut self.vectors[sites.start * channels..sites.end * channels];
        match self.finish {
            Finish::Affine(Offsets { planes: [], .. }, then) => activate(simd, then, panels),
            Finish::Affine(Offsets { planes, times, .. }, then) => {
                for (index, site) in sites.enumerate() {
                    let tile =
                        if times.len() == 1 { 0 } else { self.first_tile + site / self.pixels };
                    let (t, planes) = (
                        Wide::of_samples(simd, times, tile),
                        &planes[pattern * channels..][..channels],
                    );
                    for (value, &plane) in panels[index * channels..].iter_mut().zip(planes) {
                        *value = t.mul_add(Wide::splat(simd, plane), *value);
                    }
                }
                activate(simd, then, panels);
            }
            Finish::Slope(activation, values) => {
                times_slope(simd, activation, &values.vectors[sites.start * channels..], panels)
            }
            Finish::Nothing => {}
        }
    }
}
