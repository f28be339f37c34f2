//! Which source pixels each destination pixel of a convolution reads.

use crate::convolution::Convolution;

/// One position of the window.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Tap {
    /// Its place in the window, row by row.
    pub(super) index: usize,
    /// How many pixels its source lies after that of the pixel's first tap.
    pub(super) offset: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Pixel {
    pub(super) pattern: usize,
    /// The source pixel that offsets count from.
    pub(super) origin: usize,
}

/// Taps that fall on padding are left out, so they cost nothing. Pixels that are left with the same
/// taps share a *pattern*: a 3x3 window has nine, for the corners, the edges and the inside.
pub(crate) struct Stencil {
    pub(super) patterns: Vec<Vec<Tap>>,
    pub(super) pixels: Vec<Pixel>,
}

impl Stencil {
    /// Outputs reading inputs.
    pub(super) fn forward(conv: &Convolution) -> Self {
        let source =
            |output: usize, tap: usize| (output * conv.stride + tap).checked_sub(conv.padding);
        Self::new(conv, [conv.output, conv.input].map(|shape| [shape.height, shape.width]), source)
    }

    /// One pixel reading one.
    pub(super) fn point() -> Self {
        let (tap, pixel) = (Tap { index: 0, offset: 0 }, Pixel { pattern: 0, origin: 0 });
        Self { patterns: vec![vec![tap]], pixels: vec![pixel] }
    }

    /// Inputs reading the outputs that they reached.
    pub(super) fn backward(conv: &Convolution) -> Self {
        let source = |input: usize, tap: usize| {
            let shifted = (input + conv.padding).checked_sub(tap)?;
            shifted.is_multiple_of(conv.stride).then_some(shifted / conv.stride)
        };
        Self::new(conv, [conv.input, conv.output].map(|shape| [shape.height, shape.width]), source)
    }

    fn new(
        conv: &Convolution,
        [to, from]: [[usize; 2]; 2],
        source: impl Fn(usize, usize) -> Option<usize>,
    ) -> Self {
        let along = |axis: usize, position: usize| -> Vec<(usize, usize)> {
            let reads =
                (0..conv.window[axis]).filter_map(|tap| Some((tap, source(position, tap)?)));
            reads.filter(|&(_, source)| source < from[axis]).collect()
        };
        let mut stencil = Self { patterns: Vec::new(), pixels: Vec::new() };
        for pixel in 0..to[0] * to[1] {
            let (rows, columns) = (along(0, pixel / to[1]), along(1, pixel % to[1]));
            let read = |&(row_tap, row): &(usize, usize)| {
                columns.iter().map(move |&(tap, column)| {
                    (row_tap * conv.window[1] + tap, row * from[1] + column)
                })
            };
            let origin = rows.iter().flat_map(read).map(|(_, source)| source).min().unwrap_or(0);
            let taps: Vec<_> = rows
                .iter()
                .flat_map(read)
                .map(|(index, source)| Tap { index, offset: source - origin })
                .collect();
            let pattern =
                stencil.patterns.iter().position(|known| *known == taps).unwrap_or_else(|| {
                    stencil.patterns.push(taps);
                    stencil.patterns.len() - 1
                });
            stencil.pixels.push(Pixel { pattern, origin });
        }
        stencil
    }
}
