//! odesweep's CubeCL kernels, on burn's CUDA and wgpu runtimes.
//!
//! A [`Gpu`] holds [`Buffer`]s of float32 and runs four kinds of kernel on them: an elementwise
//! [`Program`], a reduction of one, a convolution that ends in one, and a whole small dense network.
//! Nothing here is generic over the runtime, so the kernels compile once, in this crate.

mod buffer;
#[cfg(feature = "cuda")]
mod cuda_source;
mod device;
mod failure;
mod kernels;
mod launch;
mod probe;
mod program;
mod queue;

pub use buffer::Buffer;
pub use device::{Api, Gpu, Precision, Traffic, cache_kernels_in};
pub use kernels::elementwise::{Elementwise, Source, Target, View};
pub use kernels::patches::Patches;
pub use kernels::perceptron::{DenseLayer, Perceptron};
pub use probe::{Card, GpuError};
pub use program::{Binary, Program, Register, Unary};
