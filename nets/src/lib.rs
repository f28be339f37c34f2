//! Networks and neural ODE dynamics, on a CPU or a GPU.
//!
//! A network is a list of [`Layer`]s. Its forward pass and derivatives are written once, over a few
//! primitives, and an [`Engine`] supplies those: fused SIMD kernels on a CPU, or CubeCL
//! kernels on a GPU. Elementwise arithmetic is written once too, with [`map!`]. [`Dynamics`] turns a network into
//! a field that `odesweep_ode` can solve and differentiate.

mod activation;
mod convolution;
mod cpu;
mod dynamics;
mod engine;
mod estimate;
mod formula;
mod gpu;
mod group_norm;
mod layout;
mod network;
mod number;
mod shape;
mod tensor;

pub use activation::Activation;
pub use dynamics::{
    Call, Coefficient, Divergence, Dynamics, Form, Function, Gradient, Kept, LayerFunction,
    LowRankFunction, Motion, Outputs, State, StateMap,
};
pub use engine::{DType, Engine};
pub use formula::{AsOperand, Formula, Math, Operand};
pub use layout::{Entry, Init, Layout};
pub use network::{Applied, Bound, Layer, Network, ShapeError, Trace};
pub use number::Number;
pub use odesweep_gpu::{Api, Card, GpuError, Precision, Traffic, cache_kernels_in};
pub use shape::Shape;
pub use tensor::Tensor;
