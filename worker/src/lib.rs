//! The odesweep worker. It dials a coordinator, pulls leases, and runs each in a slot: a long-lived
//! child process, so that a crash costs one attempt and a device is set up only once.
//!
//! A `station` keeps the slots of one device busy. Each `attempt` feeds the heartbeat through
//! `leases`, and ends as a parcel that the `courier` delivers, by way of the `spool` if need be.
//!
//! The parent process calls [`run`], and each child calls [`serve_slot`] with a [`Trainer`]. A slot runs a
//! user's `program` by itself.

mod attempt;
mod blobs;
mod config;
mod courier;
mod error;
mod leases;
mod program;
mod slot;
mod spool;
mod station;
mod worker;

pub use config::{Config, Device, Timing};
pub use error::WorkerError;
pub use program::pack_files;
pub use slot::{Reporter, Trainer, TrainerError, serve_slot};
pub use worker::run;
