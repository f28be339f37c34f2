//! The product of a weight matrix with a few panels at once, accumulated in registers.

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
    blocks: Vec<(usize, usize)>,
    pub(super) rows: usize,
    pub(super) columns: usize,
    taps: usize,
}

/// What the sites of one call share: each gets the bias, plus each tap's weights times the panel at its offset.
pub(super) struct Product<'a, S: Simd, T: Real> {
    pub(super) simd: S,
    pub(super) taps: &'a [Tap],
    pub(super) source: &'a [Wide<S, T>],
    pub(super) bias: Option<&'a [T]>,
}

/// The first row and the height of each block. Heights are nearly equal, since a very low block would leave the multipliers idle.
fn blocks(rows: usize) -> Vec<(usize, usize)> {
    let count = rows.div_ceil(MOST_ROWS);
    let (height, taller) = (rows / count, rows % count);
    (0..count)
        .map(|block| (block * height + block.min(taller), height + usize::from(block < taller)))
        .collect()
}

impl<T: Real> Matrix<T> {
    pub(super) fn new(
        rows: usize,
        columns: usize,
        taps: usize,
        weight: impl Fn(usize, usize, usize) -> T,
    ) -> Self {
        let (mut values, blocks) = (vec![T::default(); rows * columns * taps], blocks(rows));
        for &(first, height) in &blocks {
            for tap in 0..taps {
                let block =
                    &mut values[(first * taps + tap * height) * columns..][..height * columns];
                for row in 0..height {
                    for column in 0..columns {
                        block[column * height + row] = weight(first + row, column, tap);
                    }
                }
            }
        }
        Self { values, blocks, rows, columns, taps }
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
        Self {
            values: sums.into_iter().map(T::of).collect(),
            blocks: terms[0].blocks.clone(),
            ..terms[0]
        }
    }

    /// For each `(from, to)` of `sites`, sets panel `to` of `out` to the product of the panels around `from`.
    pub(super) fn multiply<S: Simd>(
        &self,
        product: &Product<S, T>,
        sites: &[(usize, usize)],
        out: &mut [Wide<S, T>],
    ) {
        match *sites {
            [] => {}
            [a] => self.multiply_panels(product, [a], out),
            [a, b] => self.multiply_panels(product, [a, b], out),
            [a, b, c] if const { panels::<S, T>() > 2 } => {
                self.multiply_panels(product, [a, b, c], out)
            }
            [a, b, c, d] if const { panels::<S, T>() > 3 } => {
                self.multiply_panels(product, [a, b, c, d], out)
            }
            _ => unreachable!("more panels than the registers hold"),
        }
    }

    fn multiply_panels<S: Simd, const P: usize>(
        &self,
        product: &Product<S, T>,
        sites: [(usize, usize); P],
        out: &mut [Wide<S, T>],
    ) {
        product.simd.vectorize(
            #[inline(always)]
            || {
                for &(first, height) in &self.blocks {
                    match height {
                        1 => self.block::<S, P, 1>(product, first, sites, out),
                        2 => self.block::<S, P, 2>(product, first, sites, out),
                        3 => self.block::<S, P, 3>(product, first, sites, out),
                        4 => self.block::<S, P, 4>(product, first, sites, out),
                        5 => self.block::<S, P, 5>(product, first, sites, out),
                        _ => self.block::<S, P, MOST_ROWS>(product, first, sites, out),
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn block<S: Simd, const P: usize, const R: usize>(
        &self,
        &Product { simd, taps, source, bias }: &Product<S, T>,
        first_row: usize,
        sites: [(usize, usize); P],
        out: &mut [Wide<S, T>],
    ) {
        let columns = self.columns;
        let zeros = [T::default(); R];
        let bias = &bias.map_or(&zeros[..], |bias| &bias[first_row..])[..R];
        let mut sums = [[Wide::zero(simd); R]; P];
        for row in 0..R {
            for p in 0..P {
                sums[p][row] = Wide::splat(simd, bias[row]);
            }
        }
        for tap in taps {
            let weights =
                &self.values[(first_row * self.taps + tap.index * R) * columns..][..columns * R];
            let weights = &weights.as_chunks::<R>().0[..columns];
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
