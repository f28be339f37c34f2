//! Convolution tap by tap.

use fearless_simd::Simd;

use super::correlate::{CHUNK, Panels, Sums, odd_stride};
use super::finish::Finish;
use super::multiply::{MOST_PANELS, Matrix, Product, panels};
use super::stencil::Stencil;
use crate::Tensor;
use crate::convolution::Convolution;
use crate::cpu::Cpu;
use crate::cpu::wide::{Real, Wide};

#[inline(always)]
pub(super) fn convolve<S: Simd, T: Real>(
    simd: S,
    matrix: &Matrix<T>,
    stencil: &Stencil,
    x: &Tensor,
    finish: &Finish<T>,
    out: &mut [Wide<S, T>],
) {
    let (source, bias, most) = (x.vectors(simd), finish.bias(), panels::<S, T>());
    let product = |pattern: usize| Product { simd, taps: &stencil.patterns[pattern], source, bias };
    let tiles = x.shape().batch.div_ceil(Wide::<S, T>::LANES);
    let mut sites = (0..tiles).flat_map(|tile| {
        stencil
            .pixels
            .iter()
            .map(move |pixel| (tile * x.shape().pixels() + pixel.origin, pixel.pattern))
    });
    let count = tiles * stencil.pixels.len();

    if stencil.patterns.len() == 1 {
        for start in (0..count).step_by(most) {
            let (group, mut pairs) = (start..count.min(start + most), [(0, 0); MOST_PANELS]);
            for ((pair, to), (from, _)) in pairs.iter_mut().zip(group.clone()).zip(&mut sites) {
                *pair = (from, to);
            }
            matrix.multiply(&product(0), &pairs[..group.len()], out);
            finish.apply(simd, group, 0, matrix.rows, out);
        }
        return;
    }

    // Sites wait until enough of them share a pattern to fill the registers.
    let mut waiting = vec![Vec::with_capacity(most); stencil.patterns.len()];
    let ends = (0..waiting.len()).map(|pattern| (None, pattern));
    for (site, pattern) in
        sites.zip(0..).map(|((from, pattern), to)| (Some((from, to)), pattern)).chain(ends)
    {
        waiting[pattern].extend(site);
        if site.is_none() || waiting[pattern].len() == most {
            matrix.multiply(&product(pattern), &waiting[pattern], out);
            for (_, to) in waiting[pattern].drain(..) {
                finish.apply(simd, to..to + 1, pattern, matrix.rows, out);
            }
        }
    }
}

pub(super) fn add_weight_gradient<S: Simd, T: Real>(
    simd: S,
    cpu: &Cpu<T>,
    conv: &Convolution,
    stencil: &Stencil,
    [x, cotangent]: [&Tensor; 2],
    gradient: &mut [T],
) {
    let (inputs, outputs, pixels) =
        (conv.input.channels, conv.output.channels, conv.output.pixels());
    let sites = cpu.tiles(x.shape()) * pixels;
    let [xs, gs] = [x, cotangent].map(|tensor| tensor.buffer().vectors_and_slack::<S, T>(simd));

    // Where the window is one pixel, the panels are already side by side.
    let shares_cache_sets = sites > 8 && (inputs.is_multiple_of(32) || outputs.is_multiple_of(32));
    if conv.taps() == 1 && conv.stride == 1 && conv.padding == 0 && !shares_cache_sets {
        let mut sums = Sums::new(cpu, 1, outputs, inputs);
        for start in (0..sites).step_by(CHUNK) {
            let left = Panels { vectors: &gs[start * outputs..], stride: outputs };
            let right = Panels { vectors: &xs[start * inputs..], stride: inputs };
            sums.add(simd, 0, CHUNK.min(sites - start), left, right);
        }
        return sums.add_to(&mut gradient[conv.weight.clone()], conv.depth());
    }

    // Otherwise they are gathered, with as many taps side by side as make a panel worth multiplying.
    let together = (32 / inputs).clamp(1, conv.taps());
    let (groups, columns) = (conv.taps().div_ceil(together), together * inputs);
    let mut sums = Sums::new(cpu, groups, outputs, columns);
    let [mut lefts, mut rights] =
        [outputs, columns].map(|channels| cpu.scratch(CHUNK * odd_stride(channels)));
    for start in (0..sites).step_by(CHUNK) {
        let chunk = start..sites.min(start + CHUNK);
        for (site, panel) in
            chunk.clone().zip(lefts.vectors_mut(simd).chunks_mut(odd_stride(outputs)))
        {
            panel[..outputs].copy_from_slice(&gs[site * outputs..][..outputs]);
        }
        for group in 0..groups {
            for (site, panel) in
                chunk.clone().zip(rights.vectors_mut(simd).chunks_mut(odd_stride(columns)))
            {
                let pixel = stencil.pixels[site % pixels];
                let taps = &stencil.patterns[pixel.pattern];
                let taps = &taps[taps.partition_point(|tap| tap.index < group * together)..];
                let taps = &taps[..taps.partition_point(|tap| tap.index < (group + 1) * together)];
                if taps.len() < together {
                    panel.fill(Wide::zero(simd));
                }
                for tap in taps {
                    let from = site / pixels * conv.input.pixels() + pixel.origin + tap.offset;
                    panel[(tap.index - group * together) * inputs..][..inputs]
                        .copy_from_slice(&xs[from * inputs..][..inputs]);
                }
            }
            let left = Panels {
                vectors: lefts.vectors_and_slack::<S, T>(simd),
                stride: odd_stride(outputs),
            };
            let right =
                Panels { vectors: rights.vectors_and_slack(simd), stride: odd_stride(columns) };
            sums.add(simd, group, chunk.len(), left, right);
        }
    }
    for group in 0..groups {
        let place = |column: usize| (group * together + column / inputs, column % inputs);
        let places = (0..columns).map(place).take_while(|&(tap, _)| tap < conv.taps());
        let places: Vec<_> = places.map(|(tap, input)| input * conv.taps() + tap).collect();
        sums.scatter(
            group,
            &mut gradient[conv.weight.clone()],
            conv.depth() * conv.taps(),
            &places,
        );
    }
}
