//! The real binary, end to end, on small sweeps.

mod bad_input;
mod chaos;
mod cluster;
mod data;
mod operation;
mod project;
mod results;
mod run;
