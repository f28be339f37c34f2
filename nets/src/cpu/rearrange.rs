//! Kernels that move or sum values between shapes.

use std::ops::Range;

use fearless_simd::Simd;

use super::wide::{Real, Wide};
use crate::{Shape, Tensor};

/// How the vectors of a large shape fall into runs, each of which is one vector of a small shape.
struct Runs {
    length: usize,
    /// Runs in a panel, or in whatever larger stretch shares no run with its neighbours.
    per_panel: usize,
    /// Panels in a tile.
    panels: usize,
    small: Shape,
}

impl Runs {
    fn new(small: Shape, large: Shape) -> Self {
        match small.features() {
            1 if small.batch == 1 && large.features() == 1 => {
                Self { length: usize::MAX, per_panel: 1, panels: 1, small }
            }
            1 => Self { length: large.features(), per_panel: 1, panels: 1, small },
            _ => Self {
                length: large.channels / small.channels,
                per_panel: small.channels,
                panels: large.pixels(),
                small,
            },
        }
    }

    fn panel_length(&self) -> usize {
        self.length.saturating_mul(self.per_panel)
    }

    /// The vectors of the small shape that a panel of the large one belongs to.
    #[inline(always)]
    fn of_panel(&self, panel: usize) -> Range<usize> {
        let tile = if self.small.batch == 1 { 0 } else { panel / self.panels };
        let pixel = if self.small.pixels() == 1 { 0 } else { panel % self.panels };
        let start = (tile * self.small.pixels() + pixel) * self.per_panel;
        start..start + self.per_panel
    }
}

#[inline(always)]
pub(super) fn reduce<S: Simd, T: Real>(simd: S, x: &Tensor, shape: Shape, out: &mut [Wide<S, T>]) {
    let runs = Runs::new(shape, x.shape());
    out.fill(Wide::zero(simd));
    for (index, panel) in x.vectors(simd).chunks(runs.panel_length()).enumerate() {
        let sums = &mut out[runs.of_panel(index)];
        if runs.length == 1 {
            for (sum, &value) in sums.iter_mut().zip(panel) {
                *sum = *sum + value;
            }
        } else {
            for (sum, run) in sums.iter_mut().zip(panel.chunks(runs.length)) {
                *sum = *sum + total(simd, run);
            }
        }
    }
    if shape.batch < x.shape().batch {
        for vector in out {
            *vector = Wide::splat(simd, vector.sum());
        }
    }
}

/// Four sums at once, since each addition waits for the one before.
#[inline(always)]
fn total<S: Simd, T: Real>(simd: S, values: &[Wide<S, T>]) -> Wide<S, T> {
    let (mut sums, (groups, rest)) = ([Wide::zero(simd); 4], values.as_chunks::<4>());
    for group in groups {
        (Wide::join(&sums) + Wide::join(group)).store(&mut sums);
    }
    for &value in rest {
        sums[0] = sums[0] + value;
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

#[inline(always)]
pub(super) fn sum<S: Simd, T: Real>(simd: S, x: &Tensor) -> f64 {
    let tiles = x.vectors::<S, T>(simd).chunks(x.shape().features().max(64));
    let mut sum = Wide::zero(simd);
    for tile in tiles {
        sum = sum + total(simd, tile);
    }
    sum.sum().into()
}

/// The sum of a stretch of a flat tensor.
#[inline(always)]
pub(super) fn sum_range<S: Simd, T: Real>(simd: S, flat: &Tensor, range: &Range<usize>) -> f64 {
    let (lanes, scalars) = (Wide::<S, T>::LANES, flat.buffer().scalars::<T>());
    let start = range.start.next_multiple_of(lanes).min(range.end);
    let end = (range.end - range.end % lanes).max(start);
    let edges: T = scalars[range.start..start].iter().chain(&scalars[end..range.end]).sum();
    (edges + total::<S, T>(simd, &flat.vectors(simd)[start / lanes..end / lanes]).sum()).into()
}

#[inline(always)]
pub(super) fn spread<S: Simd, T: Real>(simd: S, x: &Tensor, shape: Shape, out: &mut [Wide<S, T>]) {
    let (runs, values) = (Runs::new(x.shape(), shape), x.vectors::<S, T>(simd));
    let is_shared = x.shape().batch == 1;
    for (index, panel) in out.chunks_mut(runs.panel_length()).enumerate() {
        for (value, run) in values[runs.of_panel(index)].iter().zip(panel.chunks_mut(runs.length)) {
            run.fill(if is_shared { Wide::splat(simd, value.lanes()[0]) } else { *value });
        }
    }
}

#[inline(always)]
pub(super) fn concat<S: Simd, T: Real>(
    simd: S,
    parts: &[&Tensor],
    shape: Shape,
    out: &mut [Wide<S, T>],
) {
    let mut start = 0;
    for part in parts {
        let channels = part.shape().channels;
        for (to, from) in
            out.chunks_exact_mut(shape.channels).zip(part.vectors(simd).chunks_exact(channels))
        {
            to[start..start + channels].copy_from_slice(from);
        }
        start += channels;
    }
}

#[inline(always)]
pub(super) fn narrow<S: Simd, T: Real>(
    simd: S,
    x: &Tensor,
    channels: Range<usize>,
    out: &mut [Wide<S, T>],
) {
    for (to, from) in
        out.chunks_exact_mut(channels.len()).zip(x.vectors(simd).chunks_exact(x.shape().channels))
    {
        to.copy_from_slice(&from[channels.clone()]);
    }
}
