//! Aligned memory that is reused.
//!
//! A solve makes and drops tensors of the same few sizes. Taking them from the allocator would cost
//! as much as a small field does, and a page fault for every page of a large one.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use bytemuck::{Pod, Zeroable};
use fearless_simd::Simd;

use super::wide::{Real, Wide};

/// Vectors that a kernel may read past the end of a buffer, to round a block up. Their values mean nothing.
const SLACK: usize = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

#[derive(Default)]
pub(super) struct Pool {
    /// By size class.
    free: RefCell<Vec<Vec<Box<[Line]>>>>,
    /// The bytes of the buffers in use, and the most that they have been.
    live: Cell<usize>,
    peak: Cell<usize>,
}

impl Pool {
    /// The most bytes in use at once since this was last called.
    pub(super) fn take_peak(&self) -> usize {
        self.peak.replace(self.live.get())
    }
}

/// The class of the smallest size that holds `lines`, and that size. Each doubling has eight classes.
fn size_class(lines: usize) -> (usize, usize) {
    let shift = lines.ilog2().saturating_sub(3);
    let steps = lines.div_ceil(1 << shift);
    (8 * shift as usize + steps, steps << shift)
}

pub(crate) struct Buffer {
    lines: Box<[Line]>,
    bytes: usize,
    class: usize,
    pool: Rc<Pool>,
}

impl Buffer {
    /// A buffer that holds whatever its last user left.
    #[inline]
    pub(super) fn new(pool: &Rc<Pool>, bytes: usize) -> Self {
        let (class, size) = size_class(bytes.div_ceil(size_of::<Line>()) + SLACK);
        let reused = pool.free.borrow_mut().get_mut(class).and_then(Vec::pop);
        let lines = reused.unwrap_or_else(|| bytemuck::zeroed_slice_box(size));
        pool.live.update(|live| live + bytes);
        pool.peak.update(|peak| peak.max(pool.live.get()));
        Self { lines, bytes, class, pool: pool.clone() }
    }

    #[inline(always)]
    pub(super) fn scalars<T: Real>(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.bytes / size_of::<T>()]
    }

    #[inline(always)]
    pub(super) fn scalars_mut<T: Real>(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.bytes / size_of::<T>()]
    }

    #[inline(always)]
    pub(super) fn vectors<S: Simd, T: Real>(&self, simd: S) -> &[Wide<S, T>] {
        &self.vectors_and_slack(simd)[..self.bytes / size_of::<Wide<S, T>>()]
    }

    #[inline(always)]
    #[expect(unsafe_code)]
    pub(super) fn vectors_and_slack<S: Simd, T: Real>(&self, _: S) -> &[Wide<S, T>] {
        const { assert!(align_of::<Wide<S, T>>() <= align_of::<Line>()) };
        let len = size_of_val(&*self.lines) / size_of::<Wide<S, T>>();
        // SAFETY: the lines are initialised, aligned and at least this long. A vector is floats, for which
        // all bits are valid, and a token of no size, which the argument proves may exist.
        unsafe { std::slice::from_raw_parts(self.lines.as_ptr().cast(), len) }
    }

    #[inline(always)]
    #[expect(unsafe_code)]
    pub(super) fn vectors_mut<S: Simd, T: Real>(&mut self, simd: S) -> &mut [Wide<S, T>] {
        let len = self.vectors::<S, T>(simd).len();
        // SAFETY: as for `vectors_and_slack`. The borrow is exclusive, and a vector has no padding.
        unsafe { std::slice::from_raw_parts_mut(self.lines.as_mut_ptr().cast(), len) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.pool.live.update(|live| live - self.bytes);
        let (class, mut classes) = (self.class, self.pool.free.borrow_mut());
        if classes.len() <= class {
            classes.resize_with(class + 1, Vec::new);
        }
        classes[class].push(std::mem::take(&mut self.lines));
    }
}
