//! Networks and neural ODE dynamics, on SIMD kernels or burn tensors.
//!
//! A network is a list of [`Layer`]s. Its forward pass and derivatives are written once, over a few
//! primitives, and an [`Engine`] supplies those: fused SIMD kernels on a CPU, or burn tensors on
//! CUDA. Elementwise arithmetic is written once too, with [`map!`]. [`Dynamics`] turns a network into
//! a field that `odesweep_ode` can solve and differentiate.

mod activation;
mod convolution;
mod cpu;
mod dynamics;
mod engine;
mod formula;
mod group_norm;
mod layout;
mod network;
mod shape;
mod tensor;
mod tensors;

pub use activation::Activation;
pub use dynamics::{
    Call, Coefficient, Divergence, Dynamics, Form, Function, Gradient, Kept, LayerFunction,
    LowRankFunction, Motion, Outputs, State, StateMap,
};
pub use engine::{DType, Engine};
pub use formula::{AsOperand, Formula, Math, Operand};
pub use layout::{Entry, Init, Layout};
pub use network::{Applied, Bound, Layer, Network, ShapeError, Trace};
pub use shape::Shape;
pub use tensor::Tensor;
pub use tensors::cuda::{CudaError, probe_cuda};
