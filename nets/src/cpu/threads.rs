//! Sharing a kernel among threads.
//!
//! An engine that is made on a thread of a rayon pool uses that pool. Each value is computed by one
//! thread in an order that depends on shapes alone, so the number of threads changes no bit.

use fearless_simd::Simd;

use super::wide::{Real, Wide};
use crate::{Shape, Tensor};

/// Vector operations below which waking a thread costs more than it saves.
const WORTH_SHARING: usize = 30_000;

#[derive(Clone, Copy)]
pub(super) struct Threads(usize);

impl Threads {
    pub(super) fn current() -> Self {
        Self(rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads()))
    }

    /// How many of `items` each thread should take, if one takes about `work` vector operations.
    #[inline]
    pub(super) fn share(self, items: usize, work: usize) -> usize {
        if self.0 == 1 || items * work < WORTH_SHARING { items } else { items.div_ceil(self.0) }
    }

    /// Cuts each slice into chunks of the length beside it, and calls `job` with each index of the first
    /// slice's chunks and the chunks of that index. `job` must be `#[inline(always)]`.
    #[inline(always)]
    pub(super) fn for_each<S: Simd, V: Send, const K: usize>(
        self,
        simd: S,
        slices: [(&mut [V], usize); K],
        job: impl Fn(usize, [&mut [V]; K]) + Sync,
    ) {
        let run = |index, chunks: [&mut [V]; K]| {
            simd.vectorize(
                #[inline(always)]
                || job(index, chunks),
            );
        };
        match &slices[0] {
            (slice, length) if slice.len() <= *length => run(0, slices.map(|(slice, _)| slice)),
            (slice, length) => self.halve(0, slice.len().div_ceil(*length), slices, &run),
        }
    }

    /// The first half stays on this thread, so a tile tends to meet the same cache in every kernel.
    fn halve<V: Send, const K: usize>(
        self,
        first: usize,
        count: usize,
        slices: [(&mut [V], usize); K],
        job: &(dyn Fn(usize, [&mut [V]; K]) + Sync),
    ) {
        if count == 1 {
            return job(first, slices.map(|(slice, _)| slice));
        }
        let (half, mut rest) = (count / 2, slices);
        let front = rest.each_mut().map(|(slice, length)| {
            let chunks = slice.split_off_mut(..half * *length);
            (chunks.expect("each slice has a chunk for each index"), *length)
        });
        let halves = (
            || self.halve(first, half, front, job),
            || self.halve(first + half, count - half, rest, job),
        );
        if self.0 > 1 {
            rayon::join(halves.0, halves.1);
        } else {
            halves.0();
            halves.1();
        }
    }
}

/// Some tiles of a tensor. Unlike a tensor, it can be shown to another thread.
#[derive(Clone, Copy)]
pub(super) struct Tiles<'a, S: Simd, T: Real> {
    /// The whole tensor's.
    pub(super) shape: Shape,
    pub(super) first: usize,
    pub(super) count: usize,
    /// From the first tile to the end of the buffer, slack included.
    pub(super) vectors: &'a [Wide<S, T>],
}

impl<'a, S: Simd, T: Real> Tiles<'a, S, T> {
    #[inline(always)]
    pub(super) fn of(simd: S, tensor: &'a Tensor) -> Self {
        let (shape, vectors) = (tensor.shape(), tensor.buffer().vectors_and_slack(simd));
        Self { shape, first: 0, count: shape.batch.div_ceil(Wide::<S, T>::LANES), vectors }
    }

    /// The run at `index`, of runs of `length` tiles.
    #[inline(always)]
    pub(super) fn run(self, index: usize, length: usize) -> Self {
        let first = index * length;
        Self {
            first,
            count: length.min(self.count - first),
            vectors: &self.vectors[first * self.shape.features()..],
            ..self
        }
    }

    /// The values of one tile.
    #[inline(always)]
    pub(super) fn tile(self, index: usize) -> &'a [Wide<S, T>] {
        &self.vectors[index * self.shape.features()..][..self.shape.features()]
    }
}
