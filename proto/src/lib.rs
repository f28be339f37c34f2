//! The `odesweep.v1` gRPC protocol, and what both of its ends share: the [`Access`] file that lets
//! a [`Client`] in, and [`blob`]s that travel by digest.

mod access;
pub mod blob;
mod client;
mod link;
mod messages;
pub mod private;

pub use access::{Access, AccessError};
pub use client::{Client, describe, is_transient};
pub use link::Link;

/// The messages and services generated from `odesweep/v1/*.proto`.
#[allow(missing_docs, reason = "the generator documents neither modules nor constructors")]
pub mod v1 {
    tonic::include_proto!("odesweep.v1");

    /// The same files as an encoded `FileDescriptorSet`, for reflection.
    pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
}

/// The largest message that either end accepts. Anything that can be larger is streamed.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// How many bytes of epochs go in one message. An epoch with series can be a thousand times the size of one without.
pub const CURVE_BYTES: usize = MAX_MESSAGE_BYTES / 4;

/// How much of the end of an attempt's output is kept.
pub const MAX_LOG_BYTES: usize = 16 << 10;

/// The name in a certificate that a coordinator made. Clients pin the certificate itself, so it stays
/// valid when the coordinator moves to another host.
pub const CERTIFICATE_NAME: &str = "odesweep";

/// The name by which this machine's coordinators and workers introduce themselves.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
