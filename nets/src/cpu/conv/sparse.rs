//! Dense layers on an input that is nearly all zeros, as the observations of an irregular series at one time are.

use fearless_simd::{Simd, dispatch};

use super::finish::Output;
use crate::Tensor;
use crate::convolution::Convolution;
use crate::cpu::Cpu;
use crate::cpu::threads::Tiles;
use crate::cpu::wide::{Real, Wide};

/// The input's nonzero values.
pub(super) struct Nonzeros<T>(Vec<Nonzero<T>>);

struct Nonzero<T> {
    tile: usize,
    lane: usize,
    channel: usize,
    value: T,
}

impl<T: Real> Nonzeros<T> {
    /// `None` unless they are few enough to be cheaper one by one.
    #[inline]
    pub(super) fn find(cpu: &Cpu<T>, conv: &Convolution, x: &Tensor) -> Option<Self> {
        let channels = conv.input.channels;
        match conv.is_dense() && channels.min(conv.output.channels) >= 32 {
            true => dispatch!(cpu.level, simd => Self::scan(x.vectors(simd), channels)),
            false => None,
        }
    }

    #[inline(always)]
    fn scan<S: Simd>(vectors: &[Wide<S, T>], channels: usize) -> Option<Self> {
        let mut found = Vec::new();
        let most = vectors.len() / 4;
        // A dense input stops here, before anything is allocated.
        if vectors[7].any() && vectors[15].any() && vectors[23].any() && vectors[31].any() {
            return None;
        }
        for (index, vector) in vectors.iter().enumerate() {
            if vector.any() {
                let (tile, channel) = (index / channels, index % channels);
                let lanes =
                    vector.lanes().iter().enumerate().filter(|&(_, &value)| value != T::default());
                found.extend(lanes.map(|(lane, &value)| Nonzero { tile, lane, channel, value }));
                if found.len() > most {
                    return None;
                }
            }
        }
        Some(Self(found))
    }

    /// `weights` is `[output, depth]`.
    #[inline(always)]
    pub(super) fn convolve<S: Simd>(&self, weights: &[T], depth: usize, mut out: Output<S, T>) {
        let (simd, bias, channels) = (out.simd, out.bias(), out.channels);
        for panel in out.vectors.chunks_mut(channels) {
            for (channel, vector) in panel.iter_mut().enumerate() {
                *vector = Wide::splat(simd, bias.map_or(T::default(), |bias| bias[channel]));
            }
        }
        for &Nonzero { tile, lane, channel, value } in &self.0 {
            let alone = Wide::in_lane(simd, lane, value);
            for (vector, row) in
                out.vectors[tile * channels..].iter_mut().zip(weights.chunks_exact(depth))
            {
                *vector = alone.mul_add(Wide::splat(simd, row[channel]), *vector);
            }
        }
        out.finish(0..out.vectors.len() / channels, 0);
    }

    /// `gradient` is `[output, depth]`.
    #[inline(always)]
    pub(super) fn add_weight_gradient<S: Simd>(
        &self,
        cotangent: Tiles<S, T>,
        depth: usize,
        gradient: &mut [T],
    ) {
        for &Nonzero { tile, lane, channel, value } in &self.0 {
            for (factor, row) in cotangent.tile(tile).iter().zip(gradient.chunks_exact_mut(depth)) {
                row[channel] += value * factor.lanes()[lane];
            }
        }
    }
}
