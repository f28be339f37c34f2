//! A model's parameters, as two flat tensors.

use odesweep_nets::{Engine, Layout, Shape, Tensor};

use crate::random::{Purpose, stream};

/// Something for each group of parameters. The field's stand apart because the adjoint integrates
/// their gradient, and should not carry the others'.
#[derive(Clone, Default)]
pub struct Groups<T> {
    /// The learned function's, and the equation's.
    pub field: T,
    /// Stems, encoders and read-outs.
    pub outer: T,
}

/// Where each parameter lies.
pub type Layouts = Groups<Layout>;
/// Their values, or a gradient.
pub type Parameters = Groups<Tensor>;

impl<T> Groups<T> {
    pub(crate) fn both(&self) -> [&T; 2] {
        [&self.field, &self.outer]
    }

    pub(crate) fn map<U>(&self, mut f: impl FnMut(&T) -> U) -> Groups<U> {
        Groups { field: f(&self.field), outer: f(&self.outer) }
    }
}

impl Layouts {
    pub(crate) fn size(&self) -> usize {
        self.field.size() + self.outer.size()
    }

    /// Each group has its own stream, so models that differ in one start alike in the other.
    pub(crate) fn initial(&self, engine: &Engine, seed: u64) -> Parameters {
        let draw = |layout: &Layout, group| {
            flat(engine, layout.draw(&mut stream(seed, Purpose::Weights, [group, 0])))
        };
        Groups { field: draw(&self.field, 0), outer: draw(&self.outer, 1) }
    }
}

/// A flat tensor. No tensor is empty, so a group with no parameter holds one unused zero.
pub(crate) fn flat(engine: &Engine, mut values: Vec<f64>) -> Tensor {
    values.resize(values.len().max(1), 0.0);
    engine.tensor(Shape::flat(values.len()), &values)
}
