//! The sums over panels and lanes of each pair of channels' products: a weight gradient.

use fearless_simd::Simd;

use crate::cpu::wide::{Real, Wide};

/// Columns in a block. It has as many rows, or half as many where there are 16 registers.
const SIDE: usize = 4;

/// Rows that are finished before the next, so that their panels stay in cache.
const BAND: usize = 128;

/// Panels that one call should take: enough to hide the sums across lanes, few enough to stay in cache.
pub(super) const CHUNK: usize = 32;

/// Evenly spaced panels, followed by enough slack to round their channels up to a block.
#[derive(Clone, Copy)]
pub(super) struct Panels<'a, S: Simd, T: Real> {
    pub(super) vectors: &'a [Wide<S, T>],
    pub(super) stride: usize,
}

impl<S: Simd, T: Real> Panels<'_, S, T> {
    fn holds(&self, count: usize, channels: usize) -> bool {
        (count - 1) * self.stride + channels <= self.vectors.len()
    }
}

/// A stride for panels of this many channels that spreads them over the cache's sets.
pub(super) fn odd_stride(channels: usize) -> usize {
    channels | 1
}

/// The size of a matrix of running sums, which is stored block by block.
#[derive(Clone, Copy)]
pub(super) struct Sums {
    pub(super) rows: usize,
    pub(super) columns: usize,
}

impl Sums {
    fn rounded(self) -> [usize; 2] {
        [self.rows, self.columns].map(|size| size.next_multiple_of(SIDE))
    }

    /// The scalars that it takes: a whole number of vectors in any instruction set.
    pub(super) fn size(self) -> usize {
        self.rounded().iter().product()
    }

    /// Adds `left[panel][row] * right[panel][column]` to `matrix`, for `count` panels and all their lanes.
    #[inline(never)]
    pub(super) fn add<S: Simd, T: Real>(
        self,
        simd: S,
        count: usize,
        operands: [Panels<S, T>; 2],
        matrix: &mut [Wide<S, T>],
    ) {
        simd.vectorize(
            #[inline(always)]
            || match Wide::<S, T>::HAS_32_REGISTERS {
                true => self.add_blocks::<S, T, { SIDE * SIDE }>(simd, count, operands, matrix),
                false => {
                    self.add_blocks::<S, T, { SIDE * SIDE / 2 }>(simd, count, operands, matrix)
                }
            },
        );
    }

    #[inline(always)]
    #[expect(unsafe_code)]
    fn add_blocks<S: Simd, T: Real, const N: usize>(
        self,
        simd: S,
        count: usize,
        [left, right]: [Panels<S, T>; 2],
        matrix: &mut [Wide<S, T>],
    ) {
        let (height, lanes, [rows, columns]) = (N / SIDE, Wide::<S, T>::LANES, self.rounded());
        assert!(count > 0 && left.holds(count, rows) && right.holds(count, columns));
        let strips = |band| (0..columns).step_by(SIDE).map(move |column| (band, column));
        for (band, column) in (0..rows).step_by(BAND).flat_map(strips) {
            for row in (band..rows.min(band + BAND)).step_by(height) {
                let start = (row - row % SIDE) * columns + (column + row % SIDE) * SIDE;
                let block = &mut matrix[start / lanes..][..N / lanes];
                let mut sums = [Wide::zero(simd); N];
                for panel in 0..count {
                    let (l, r) = (panel * left.stride + row, panel * right.stride + column);
                    // SAFETY: the assertion above covers the last block of the last panel.
                    let (lefts, rights) = unsafe {
                        (
                            left.vectors.get_unchecked(l..l + height),
                            right.vectors.get_unchecked(r..r + SIDE),
                        )
                    };
                    for i in 0..N {
                        sums[i] = lefts[i / SIDE].mul_add(rights[i % SIDE], sums[i]);
                    }
                }
                // Each round halves the vectors, until each lane holds the total of one of them.
                for round in 1..=lanes.ilog2() {
                    for i in 0..N >> round {
                        sums[i] = sums[2 * i].pair_sums(sums[2 * i + 1]);
                    }
                }
                for i in 0..N / lanes {
                    block[i] = block[i] + sums[i];
                }
            }
        }
    }

    /// A row of `matrix`, rounded up to whole blocks.
    #[inline(always)]
    fn row<T: Real>(self, matrix: &[T], row: usize) -> impl Iterator<Item = &[T; SIDE]> {
        let [_, width] = self.rounded();
        let band = &matrix[(row - row % SIDE) * width..][..SIDE * width];
        band.as_chunks::<SIDE>().0.as_chunks::<SIDE>().0.iter().map(move |block| &block[row % SIDE])
    }

    /// Adds `matrix` to one whose rows are `stride` apart.
    pub(super) fn add_to<T: Real>(self, matrix: &[T], totals: &mut [T], stride: usize) {
        for (row, totals) in totals.chunks_mut(stride).enumerate() {
            let mut sums = self.row(matrix, row);
            let (whole, rest) = totals[..self.columns].as_chunks_mut::<SIDE>();
            for (totals, &sums) in whole.iter_mut().zip(&mut sums) {
                *totals = std::array::from_fn(|i| totals[i] + sums[i]);
            }
            rest.iter_mut().zip(sums.flatten()).for_each(|(total, &sum)| *total += sum);
        }
    }

    /// Adds each element of `matrix` to `totals[row * stride + places[column]]`.
    pub(super) fn scatter<T: Real>(
        self,
        matrix: &[T],
        totals: &mut [T],
        stride: usize,
        places: &[usize],
    ) {
        for (row, totals) in totals.chunks_mut(stride).enumerate() {
            for (places, sums) in places.chunks(SIDE).zip(self.row(matrix, row)) {
                places.iter().zip(sums).for_each(|(&place, &sum)| totals[place] += sum);
            }
        }
    }
}
