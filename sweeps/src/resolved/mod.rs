//! What a sweep resolves to: plain data, with every default applied and nothing that has no effect.
//!
//! The serialised form of these types is what identities hash, so it is a storage format. A new
//! field must vanish at its neutral value: make it an `Option` or a `Vec`, or skip it with
//! [`is_neutral`].

mod choice;
mod integrator;
mod model;
mod nets;
mod settings;
mod upload;

pub use choice::{Choice, Split};
pub use integrator::{
    Costs, Dise, Distribution, Draw, End, ErrorNorm, Evaluation, Integrator, Latent, Random,
    Solver, Stepping, Tolerance, candidate_names,
};
pub use model::{Coefficient, FieldOptions, Form, Model, Sigma};
pub use nets::{Activation, Layer, Nets, Width};
pub use settings::{
    DeviceKind, Dtype, Gradient, Optimizer, Precision, Schedule, Settings, Training,
};
pub use upload::{Aim, Columns, DateOrder, Decimal, Upload};

fn is_neutral<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
