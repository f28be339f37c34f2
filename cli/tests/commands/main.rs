//! The real binary, end to end, on small sweeps.

mod bad_input;
mod cluster;
mod project;
mod results;
mod run;
