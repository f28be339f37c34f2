//! The odesweep coordinator, which owns every trial in one folder.
//!
//! A call enters through the gRPC `service`, and runs on the `engine`'s thread, where the pure
//! `scheduler` decides and the SQLite `store` remembers. It is answered once that is committed.

mod config;
mod coordinator;
mod credentials;
mod engine;
mod error;
mod folder;
mod metrics;
mod offline;
mod scheduler;
mod service;
mod store;
mod submission;

pub use config::{Backlog, Config, DataError, Datasets, OwnCertificate};
pub use coordinator::Coordinator;
pub use credentials::Credentials;
pub use error::CoordinatorError;
pub use folder::Folder;
pub use offline::Offline;
pub use store::StoreError;
