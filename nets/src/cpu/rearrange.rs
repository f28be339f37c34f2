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
        for (sum, run) in out[runs.of_panel(index)].iter_mut().zip(panel.chunks(runs.length)) {
            let mut total = run[0];
            for &value in &run[1..] {
                total = total + value;
            }
            *sum = *sum + total;
        }
    }
    if shape.batch < x.shape().batch {
        for vector in out {
            *vector = Wide::splat(simd, vector.sum());
        }
    }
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
