//! Convolution tap by tap.

use std::ops::Range;

use fearless_simd::Simd;

use super::correlate::{CHUNK, Panels, Sums, odd_stride};
use super::finish::Output;
use super::multiply::{MOST_PANELS, Matrix, Product, panels};
use super::stencil::Stencil;
use crate::convolution::Convolution;
use crate::cpu::Cpu;
use crate::cpu::threads::Tiles;
use crate::cpu::wide::{Real, Wide};

#[inline(always)]
pub(super) fn convolve<S: Simd, T: Real>(
    matrix: &Matrix<T>,
    stencil: &Stencil,
    x: Tiles<S, T>,
    mut out: Output<S, T>,
) {
    let (simd, bias, most) = (out.simd, out.bias(), panels::<S, T>());
    let product = |pattern: usize| Product {
        simd,
        taps: &stencil.patterns[pattern],
        source: x.vectors,
        bias,
    };
    let of_tile = |tile| {
        stencil
            .pixels
            .iter()
            .map(move |pixel| (tile * x.shape.pixels() + pixel.origin, pixel.pattern))
    };
    let (mut sites, count) = ((0..x.count).flat_map(of_tile), x.count * stencil.pixels.len());

    if stencil.patterns.len() == 1 {
        for start in (0..count).step_by(most) {
            let (group, mut pairs) = (start..count.min(start + most), [(0, 0); MOST_PANELS]);
            for ((pair, to), (from, _)) in pairs.iter_mut().zip(group.clone()).zip(&mut sites) {
                *pair = (from, to);
            }
            matrix.multiply(&product(0), &pairs[..group.len()], out.vectors);
            out.finish(group, 0);
        }
        return;
    }

    // Sites wait until enough of them share a pattern to fill the registers, or until the end.
    let mut waiting = vec![Vec::new(); stencil.patterns.len()];
    let arrivals = sites.zip(0..).map(|((from, pattern), to)| (Some((from, to)), pattern));
    for (site, pattern) in arrivals.chain((0..waiting.len()).map(|pattern| (None, pattern))) {
        waiting[pattern].extend(site);
        if site.is_none() || waiting[pattern].len() == most {
            matrix.multiply(&product(pattern), &waiting[pattern], out.vectors);
            for (_, to) in waiting[pattern].drain(..) {
                out.finish(to..to + 1, pattern);
            }
        }
    }
}

/// Gathered panels, and the slack after them.
const ROOM: usize = CHUNK + 4;

/// A weight gradient as one matrix for each group of taps.
struct Groups<'a, S: Simd, T: Real> {
    stencil: &'a Stencil,
    x: Tiles<'a, S, T>,
    cotangent: Tiles<'a, S, T>,
    /// Taps side by side in a group: enough to make a panel worth multiplying.
    together: usize,
    sums: Sums,
    /// Whether the panels can be read where they lie, and need not be gathered.
    in_place: bool,
}

#[inline(always)]
pub(super) fn add_weight_gradient<S: Simd, T: Real>(
    simd: S,
    cpu: &Cpu<T>,
    conv: &Convolution,
    stencil: &Stencil,
    [x, cotangent]: [Tiles<S, T>; 2],
    gradient: &mut [T],
) {
    let (inputs, outputs, taps) = (conv.input.channels, conv.output.channels, conv.taps());
    let (sites, together) =
        (x.count * stencil.pixels.len(), if taps == 1 { 1 } else { (32 / inputs).clamp(1, taps) });
    let shares_cache_sets = sites > 8 && (inputs.is_multiple_of(32) || outputs.is_multiple_of(32));
    let in_place = (taps, conv.stride, conv.padding) == (1, 1, 0) && !shares_cache_sets;
    let sums = Sums { rows: outputs, columns: together * inputs };
    let groups = Groups { stencil, x, cotangent, together, sums, in_place };

    // Many sites are summed in up to eight runs, however many threads there are to take them.
    let runs = (sites / (2 * CHUNK)).clamp(1, 8);
    let (length, size) =
        (sites.div_ceil(runs), taps.div_ceil(together) * sums.size() / Wide::<S, T>::LANES);
    let room = if in_place { 0 } else { ROOM * (odd_stride(sums.rows) + odd_stride(sums.columns)) };
    let [mut totals, mut scratch] = [size, room].map(|vectors| cpu.scratch(runs * vectors));
    let slices = [(totals.vectors_mut(simd), size), (scratch.vectors_mut(simd), room)];
    cpu.threads.for_each(
        simd,
        slices,
        #[inline(always)]
        |run, [matrices, scratch]| {
            matrices.fill(Wide::zero(simd));
            let end = sites.min((run + 1) * length);
            for start in (run * length..end).step_by(CHUNK) {
                groups.add(simd, start..end.min(start + CHUNK), scratch, matrices);
            }
        },
    );
    let (first, others) = totals.vectors_mut::<S, T>(simd).split_at_mut(size);
    for other in others.chunks(size) {
        for (total, &more) in first.iter_mut().zip(other) {
            *total = *total + more;
        }
    }

    let (gradient, stride) = (&mut gradient[conv.weight.clone()], conv.depth() * taps);
    if taps == 1 {
        return sums.add_to(totals.scalars(), gradient, stride);
    }
    for (first, matrix) in (0..taps).step_by(together).zip(totals.scalars().chunks(sums.size())) {
        let places = (first..taps.min(first + together))
            .flat_map(|tap| (0..inputs).map(move |input| input * taps + tap));
        sums.scatter(matrix, gradient, stride, &places.collect::<Vec<_>>());
    }
}

impl<S: Simd, T: Real> Groups<'_, S, T> {
    #[inline(always)]
    fn add(
        &self,
        simd: S,
        sites: Range<usize>,
        scratch: &mut [Wide<S, T>],
        matrices: &mut [Wide<S, T>],
    ) {
        let Sums { rows, columns } = self.sums;
        if self.in_place {
            let operands = [(self.cotangent, rows), (self.x, columns)].map(|(tiles, stride)| {
                Panels { vectors: &tiles.vectors[sites.start * stride..], stride }
            });
            return self.sums.add(simd, sites.len(), operands, matrices);
        }
        let [left_stride, right_stride] = [rows, columns].map(odd_stride);
        let (lefts, rights) = scratch.split_at_mut(ROOM * left_stride);
        for (site, panel) in sites.clone().zip(lefts.chunks_mut(left_stride)) {
            panel[..rows].copy_from_slice(&self.cotangent.vectors[site * rows..][..rows]);
        }
        for (group, matrix) in
            matrices.chunks_mut(self.sums.size() / Wide::<S, T>::LANES).enumerate()
        {
            for (site, panel) in sites.clone().zip(rights.chunks_mut(right_stride)) {
                self.gather(simd, site, group * self.together, panel);
            }
            let operands = [
                Panels { vectors: lefts, stride: left_stride },
                Panels { vectors: rights, stride: right_stride },
            ];
            self.sums.add(simd, sites.len(), operands, matrix);
        }
    }

    /// Copies what a group's taps read at a site side by side, with zeros for those on padding.
    #[inline(always)]
    fn gather(&self, simd: S, site: usize, first_tap: usize, panel: &mut [Wide<S, T>]) {
        let (pixels, inputs) = (self.stencil.pixels.len(), self.x.shape.channels);
        let pixel = self.stencil.pixels[site % pixels];
        let taps = &self.stencil.patterns[pixel.pattern];
        let taps = &taps[taps.partition_point(|tap| tap.index < first_tap)..];
        let taps = &taps[..taps.partition_point(|tap| tap.index < first_tap + self.together)];
        if taps.len() < self.together {
            panel.fill(Wide::zero(simd));
        }
        for tap in taps {
            let from = &self.x.tile(site / pixels)[(pixel.origin + tap.offset) * inputs..];
            panel[(tap.index - first_tap) * inputs..][..inputs].copy_from_slice(&from[..inputs]);
        }
    }
}
