//! Networks and neural ODE dynamics on SIMD kernels and burn tensors
