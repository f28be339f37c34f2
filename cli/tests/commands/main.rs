//! The real binary, end to end, on small sweeps.

mod bad_input;
mod chaos;
mod cluster;
mod data;
mod gpu;
mod operation;
mod own_data;
mod programs;
mod project;
mod reports;
mod results;
mod run;
mod search;
