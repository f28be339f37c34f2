//! Memory on the device, and a count of how much is in use.

use std::cell::Cell;
use std::rc::Rc;

use cubecl::server::Handle;

#[derive(Default)]
pub(crate) struct Meter {
    live: Cell<usize>,
    peak: Cell<usize>,
}

impl Meter {
    pub(crate) fn take_peak(&self) -> usize {
        self.peak.replace(self.live.get())
    }
}

/// Float32 values on a device. Kernels write through a shared reference, in the order of their launches.
pub struct Buffer {
    pub(crate) handle: Handle,
    pub(crate) len: usize,
    meter: Rc<Meter>,
}

impl Buffer {
    pub(crate) fn new(handle: Handle, len: usize, meter: &Rc<Meter>) -> Self {
        meter.live.update(|live| live + len * size_of::<f32>());
        meter.peak.update(|peak| peak.max(meter.live.get()));
        Self { handle, len, meter: meter.clone() }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.meter.live.update(|live| live - self.len * size_of::<f32>());
    }
}
