//! The sums over panels and lanes of each pair of channels' products: a weight gradient.

use fearless_simd::Simd;

use crate::cpu::wide::{Real, Wide};
use crate::cpu::{Buffer, Cpu};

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

/// Several `rows x columns` matrices of running sums, stored block by block.
pub(super) struct Sums {
    buffer: Buffer,
    rows: usize,
    columns: usize,
}

impl Sums {
    #[inline(always)]
    const fn height<S: Simd, T: Real>() -> usize {
        if Wide::<S, T>::HAS_32_REGISTERS { SIDE } else { SIDE / 2 }
    }

    /// Scalars in one matrix. A whole number of vectors, whatever the height of a block.
    pub(super) fn size(&self) -> usize {
        self.rows.next_multiple_of(SIDE) * self.columns.next_multiple_of(SIDE)
    }

    pub(super) fn new<T: Real>(cpu: &Cpu<T>, matrices: usize, rows: usize, columns: usize) -> Self {
        let scalars = matrices * rows.next_multiple_of(SIDE) * columns.next_multiple_of(SIDE);
        let mut buffer = cpu.scratch(scalars / cpu.lanes);
        buffer.scalars_mut().fill(T::default());
        Self { buffer, rows, columns }
    }

    pub(super) fn vectors_mut<S: Simd, T: Real>(&mut self, simd: S) -> &mut [Wide<S, T>] {
        self.buffer.vectors_mut(simd)
    }

    /// Adds `left[panel][row] * right[panel][column]` to a matrix, for `count` panels and all their lanes.
    pub(super) fn add<S: Simd, T: Real>(
        &mut self,
        simd: S,
        matrix: usize,
        count: usize,
        left: Panels<S, T>,
        right: Panels<S, T>,
    ) {
        simd.vectorize(
            #[inline(always)]
            || match Self::height::<S, T>() {
                SIDE => self.add_blocks::<S, T, { SIDE * SIDE }>(simd, matrix, count, left, right),
                _ => self.add_blocks::<S, T, { SIDE * SIDE / 2 }>(simd, matrix, count, left, right),
            },
        );
    }

    #[inline(always)]
    #[expect(unsafe_code)]
    fn add_blocks<S: Simd, T: Real, const N: usize>(
        &mut self,
        simd: S,
        matrix: usize,
        count: usize,
        left: Panels<S, T>,
        right: Panels<S, T>,
    ) {
        let (height, lanes) = (N / SIDE, Wide::<S, T>::LANES);
        let (rows, columns, start) = (
            self.rows.next_multiple_of(SIDE),
            self.columns.next_multiple_of(SIDE),
            matrix * self.size() / lanes,
        );
        assert!(count > 0 && left.holds(count, rows) && right.holds(count, columns));
        let blocks = &mut self.buffer.vectors_mut::<S, T>(simd)[start..];
        for (band, column) in (0..rows)
            .step_by(BAND)
            .flat_map(|band| (0..columns).step_by(SIDE).map(move |column| (band, column)))
        {
            for row in (band..rows.min(band + BAND)).step_by(height) {
                let block = &mut blocks
                    [((row - row % SIDE) * columns + (column + row % SIDE) * SIDE) / lanes..]
                    [..N / lanes];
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

    /// A row of a matrix, rounded up to whole blocks.
    #[inline(always)]
    fn row<T: Real>(&self, matrix: usize, row: usize) -> impl Iterator<Item = &[T; SIDE]> {
        let width = self.columns.next_multiple_of(SIDE);
        let band = &self.buffer.scalars::<T>()[matrix * self.size() + (row - row % SIDE) * width..]
            [..SIDE * width];
        band.as_chunks::<SIDE>().0.as_chunks::<SIDE>().0.iter().map(move |block| &block[row % SIDE])
    }

    /// Adds the first matrix to one whose rows are `stride` apart.
    pub(super) fn add_to<T: Real>(&self, totals: &mut [T], stride: usize) {
        for (row, totals) in totals.chunks_mut(stride).enumerate() {
            let (mut sums, (whole, rest)) =
                (self.row::<T>(0, row), totals[..self.columns].as_chunks_mut::<SIDE>());
            for (totals, &sums) in whole.iter_mut().zip(&mut sums) {
                *totals = std::array::from_fn(|i| totals[i] + sums[i]);
            }
            rest.iter_mut().zip(sums.flatten()).for_each(|(total, &sum)| *total += sum);
        }
    }

    /// Adds each element of a matrix to `totals[row * stride + places[column]]`.
    pub(super) fn scatter<T: Real>(
        &self,
        matrix: usize,
        totals: &mut [T],
        stride: usize,
        places: &[usize],
    ) {
        for (row, totals) in totals.chunks_mut(stride).enumerate() {
            for (places, sums) in places.chunks(SIDE).zip(self.row::<T>(matrix, row)) {
                places.iter().zip(sums).for_each(|(&place, &sum)| totals[place] += sum);
            }
        }
    }
}
