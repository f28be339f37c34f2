//! The real binary, end to end, on small sweeps.

mod bad_input;
mod chaos;
mod cluster;
mod data;
mod gpu;
mod operation;
mod project;
mod results;
mod run;
