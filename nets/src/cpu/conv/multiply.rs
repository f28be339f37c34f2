//! The product of a weight matrix with a few panels at once, accumulated in registers.

use std::ops::Range;

use fearless_simd::Simd;

use super::stencil::Tap;
use crate::cpu::wide::{Real, Wide};

/// With `MOST_PANELS`, 24 sums: what 32 registers hold beside the operands.
const MOST_ROWS: usize = 6;
pub(super) const MOST_PANELS: usize = 4;

/// How many panels one product should take.
pub(super) const fn panels<S: Simd, T: Real>() -> usize {
    if Wide::<S, T>::HAS_32_REGISTERS { MOST_PANELS } else { 2 }
}

/// Weights in the order that the kernel reads them: `[block of rows, tap, column, row]`.
pub(super) struct Matrix<T> {
    values: Vec<T>,
    pub(super) rows: usize,
    pub(super) columns: usize,
    taps: usize,
}

/// Splits rows into blocks of nearly equal height, since a very low block would leave the multipliers idle.
#[inline(always)]
fn blocks(rows: usize) -> impl Iterator<Item = Range<usize>> {
    let count = rows.div_ceil(MOST_ROWS);
    let (height, taller) = (rows / count, rows % count);
    let start = move |block: usize| block * height + block.min(taller);
    (0..count).map(move |block| start(block)..start(block + 1))
}

impl<T: Real> Matrix<T> {
    pub(super) fn new(
        rows: usize,
        columns: usize,
        taps: usize,
        weight: impl Fn(usize, usize, usize) -> T,
    ) -> Self {
        let mut values = Vec::with_capacity(rows * columns * taps);
        for block in blocks(rows) {
            for tap in 0..taps {
                for column in 0..columns {
                    values.extend(block.clone().map(|row| weight(row, column, tap)));
                }
            }
        }
        Self { values, rows, columns, taps }
    }

    /// The weighted sum of matrices of one size.
    pub(super) fn combine(terms: &[Self], weight: impl Fn(usize) -> f64) -> Self {
        let mut sums = vec![0.0; terms[0].values.len()];
        for (weight, term) in
            (0..terms.len()).map(weight).zip(terms).filter(|&(weight, _)| weight != 0.0)
        {
            sums.iter_mut()
                .zip(&term.values)
                .for_each(|(sum, &value)| *sum += weight * value.into());
        }
        Self { values: sums.into_iter().map(T::of).collect(), ..terms[0] }
    }

    /// For each `(from, to)` of `sites`, sets panel `to` of `out` to the sum over the taps of the tap's
    /// weights times panel `from + offset` of `source`.
    pub(super) fn multiply<S: Simd>(
        &self,
        simd: S,
        taps: &[Tap],
        sites: &[(usize, usize)],
        source: &[Wide<S, T>],
        out: &mut [Wide<S, T>],
    ) {
        match *sites {
            [] => {}
            [a] => self.multiply_panels(simd, taps, [a], source, out),
            [a, b] => self.multiply_panels(simd, taps, [a, b], source, out),
            [a, b, c] if const { panels::<S, T>() > 2 } => {
                self.multiply_panels(simd, taps, [a, b, c], source, out)
            }
            [a, b, c, d] if const { panels::<S, T>() > 3 } => {
                self.multiply_panels(simd, taps, [a, b, c, d], source, out)
            }
            _ => unreachable!("more panels than the registers hold"),
        }
    }

    fn multiply_panels<S: Simd, const P: usize>(
        &self,
        simd: S,
        taps: &[Tap],
        sites: [(usize, usize); P],
        source: &[Wide<S, T>],
        out: &mut [Wide<S, T>],
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                for block in blocks(self.rows) {
                    match block.len() {
                        1 => self.multiply_block::<S, P, 1>(
                            simd,
                            block.start,
                            taps,
                            sites,
                            source,
                            out,
                        ),
                        2 => self.multiply_block::<S, P, 2>(
                            simd,
                            block.start,
                            taps,
                            sites,
                            source,
                            out,
                        ),
                        3 => self.multiply_block::<S, P, 3>(
                            simd,
                            block.start,
                            taps,
                            sites,
                            source,
                            out,
                        ),
                        4 => self.multiply_block::<S, P, 4>(
                            simd,
                            block.start,
                            taps,
                            sites,
                            source,
                            out,
                        ),
                        5 => self.multiply_block::<S, P, 5>(
                            simd,
                            block.start,
                            taps,
                            sites,
                            source,
                            out,
                        ),
                        _ => self.multiply_block::<S, P, MOST_ROWS>(
                            simd,
                            block.start,
                            taps,
                            sites,
                            source,
                            out,
                        ),
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn multiply_block<S: Simd, const P: usize, const R: usize>(
        &self,
        simd: S,
        first_row: usize,
        taps: &[Tap],
        sites: [(usize, usize); P],
        source: &[Wide<S, T>],
        out: &mut [Wide<S, T>],
    ) {
        let columns = self.columns;
        let block = self.values[first_row * self.taps * columns..].as_chunks::<R>().0;
        let mut sums = [[Wide::zero(simd); R]; P];
        for tap in taps {
            let weights = &block[tap.index * columns..][..columns];
            let mut panels = [source; P];
            for p in 0..P {
                panels[p] = &source[(sites[p].0 + tap.offset) * columns..][..columns];
            }
            for column in 0..columns {
                for row in 0..R {
                    let weight = Wide::splat(simd, weights[column][row]);
                    for p in 0..P {
                        sums[p][row] = weight.mul_add(panels[p][column], sums[p][row]);
                    }
                }
            }
        }
        for p in 0..P {
            // Copying the array whole would make the compiler keep the sums in memory too.
            let panel = &mut out[sites[p].1 * self.rows + first_row..][..R];
            for row in 0..R {
                panel[row] = sums[p][row];
            }
        }
    }
}
