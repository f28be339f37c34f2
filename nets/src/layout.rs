//! Where each named parameter sits in one flat tensor, and how it starts.

use std::ops::Range;

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

/// How a parameter's values are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Init {
    /// This value.
    Constant(f64),
    /// Uniform within this bound of 0.
    Uniform(f64),
    /// Normal about 0, with this standard deviation.
    Normal(f64),
}

/// One parameter.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its name in a checkpoint.
    pub name: String,
    /// Its dimensions, in PyTorch's order.
    pub dims: Vec<usize>,
    /// Its place in the flat tensor.
    pub range: Range<usize>,
    /// How it starts.
    pub init: Init,
}

/// The parameters that share a flat tensor.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    entries: Vec<Entry>,
}

impl Layout {
    /// Makes room for a parameter, and gives its place.
    pub fn add(&mut self, name: impl Into<String>, dims: &[usize], init: Init) -> Range<usize> {
        let range = self.size()..self.size() + dims.iter().product::<usize>();
        self.entries.push(Entry {
            name: name.into(),
            dims: dims.to_vec(),
            range: range.clone(),
            init,
        });
        range
    }

    /// Changes how the parameters under a prefix start: the biases one way, the others another.
    pub fn set_init(&mut self, prefix: &str, weights: Init, biases: Init) {
        for entry in self.entries.iter_mut().filter(|entry| entry.name.starts_with(prefix)) {
            entry.init = if entry.name.ends_with(".bias") { biases } else { weights };
        }
    }

    /// The parameters, in order.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The number of values.
    pub fn size(&self) -> usize {
        self.entries.last().map_or(0, |entry| entry.range.end)
    }

    /// Starting values for the flat tensor.
    pub fn draw(&self, rng: &mut impl Rng) -> Vec<f64> {
        let inits = self
            .entries
            .iter()
            .flat_map(|entry| std::iter::repeat_n(entry.init, entry.range.len()));
        let draw = |init| match init {
            Init::Constant(value) => value,
            Init::Uniform(bound) => bound * (2.0 * rng.random::<f64>() - 1.0),
            Init::Normal(deviation) => deviation * rng.sample::<f64, _>(StandardNormal),
        };
        inits.map(draw).collect()
    }
}
