//! Failures on CubeCL's device thread.
//!
//! That thread catches its own panics, as when memory runs out, and drops the launch. A later read would
//! then succeed, and give whatever the buffer held before.

use std::sync::{Once, OnceLock};
use std::{panic, thread};

/// How CubeCL's names for its device threads start.
const DEVICE_THREADS: [&str; 2] = ["DSU-", "DSD-"];

static FIRST: OnceLock<String> = OnceLock::new();

pub(crate) fn watch() {
    static HOOKED: Once = Once::new();
    HOOKED.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let thread = thread::current();
            let name = thread.name().unwrap_or_default();
            let is_device = DEVICE_THREADS.iter().any(|start| name.starts_with(start));
            let message = || info.payload_as_str().unwrap_or("no message").to_owned();
            // Each later launch that touches what was lost panics too, and says nothing new.
            if !is_device || FIRST.set(message()).is_ok() {
                earlier(info);
            }
        }));
    });
}

/// Panics if any work in this process has been dropped.
pub(crate) fn check() {
    if let Some(message) = FIRST.get() {
        panic!("the GPU failed: {message}");
    }
}
