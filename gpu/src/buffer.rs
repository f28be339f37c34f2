//! Memory on the device, and a count of how much is in use.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use cubecl::server::Handle;

/// CubeCL searches all of a page's live slices for each new one, and a tape holds thousands of small
/// buffers. So those of up to this many values are reused here.
const SMALL: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Pool {
    /// By length.
    free: RefCell<HashMap<usize, Vec<Handle>>>,
    live: Cell<usize>,
    peak: Cell<usize>,
}

impl Pool {
    pub(crate) fn take_peak(&self) -> usize {
        self.peak.replace(self.live.get())
    }

    /// Launches run in order, so a dropped buffer's last reader has gone before its next writer.
    pub(crate) fn empty(self: &Rc<Self>, len: usize, allocate: impl FnOnce() -> Handle) -> Buffer {
        let reused = self.free.borrow_mut().get_mut(&len).and_then(Vec::pop);
        let mut buffer = self.adopt(len, reused.unwrap_or_else(allocate));
        buffer.is_reused = len <= SMALL;
        buffer
    }

    pub(crate) fn adopt(self: &Rc<Self>, len: usize, handle: Handle) -> Buffer {
        self.live.update(|live| live + len * size_of::<f32>());
        self.peak.update(|peak| peak.max(self.live.get()));
        Buffer { handle, len, is_reused: false, pool: self.clone() }
    }
}

/// Float32 values on a device. Kernels write through a shared reference, in the order of their launches.
pub struct Buffer {
    pub(crate) handle: Handle,
    pub(crate) len: usize,
    is_reused: bool,
    pool: Rc<Pool>,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.pool.live.update(|live| live - self.len * size_of::<f32>());
        if self.is_reused {
            self.pool.free.borrow_mut().entry(self.len).or_default().push(self.handle.clone());
        }
    }
}
