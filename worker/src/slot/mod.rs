//! Slots: the child processes in which trials run.
//!
//! A worker and a slot exchange length-prefixed messages over a socket pair, whose far end is the
//! slot's standard input. That leaves its standard output free for whatever a library prints, and
//! lets the slot see the socket close however the worker dies.

mod child;
mod log;
mod parent;

pub use child::{Reporter, Trainer, TrainerError, serve_slot};
pub(crate) use log::Log;
pub(crate) use parent::Slot;
use tokio_util::codec::LengthDelimitedCodec;

/// A big-endian `u32` before each message. Checkpoints pass through, so that is the only limit.
fn codec() -> LengthDelimitedCodec {
    LengthDelimitedCodec::builder().max_frame_length(u32::MAX as usize).new_codec()
}
