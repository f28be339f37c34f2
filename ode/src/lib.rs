//! Differentiable ODE solvers, generic over state and field
