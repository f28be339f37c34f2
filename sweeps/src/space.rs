//! The values that one key stands for.

use crate::error::Origin;
use crate::value::{Data, Value};

/// A set of values, kept as it was written. It is counted, indexed and matched without being
/// listed, so a sweep of any size is measured before it costs any memory.
#[derive(Debug, Clone)]
pub(crate) struct Space {
    /// Saturates at `u64::MAX`.
    len: u64,
    shape: Shape,
}

#[derive(Debug, Clone)]
enum Shape {
    /// The values of each alternative in turn. `ends` holds the running sums of their lengths.
    Union { alternatives: Vec<Space>, ends: Vec<u64> },
    /// One name or number with every combination of its options.
    Value { origin: Origin, data: Data, options: Vec<(&'static str, Space)> },
    /// A list with every combination of its items.
    List { origin: Origin, items: Vec<Space> },
}

impl Space {
    pub(crate) fn union(alternatives: Vec<Self>) -> Self {
        let mut len = 0_u64;
        let extend = |alternative: &Self| {
            len = len.saturating_add(alternative.len);
            len
        };
        let ends = alternatives.iter().map(extend).collect();
        Self { len, shape: Shape::Union { alternatives, ends } }
    }

    pub(crate) fn value(origin: Origin, data: Data, options: Vec<(&'static str, Self)>) -> Self {
        Self {
            len: product(options.iter().map(|(_, option)| option)),
            shape: Shape::Value { origin, data, options },
        }
    }

    pub(crate) fn single(origin: Origin, data: Data) -> Self {
        Self::value(origin, data, Vec::new())
    }

    pub(crate) fn list(origin: Origin, items: Vec<Self>) -> Self {
        Self { len: product(&items), shape: Shape::List { origin, items } }
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    /// The value at `index`, which is below [`Space::len`].
    pub(crate) fn get(&self, index: u64) -> Value {
        match &self.shape {
            Shape::Union { alternatives, ends } => {
                let which = ends.partition_point(|&end| end <= index);
                alternatives[which].get(index - (ends[which] - alternatives[which].len))
            }
            Shape::Value { origin, data, options } => {
                let mut pick = combination(self.len, index);
                let options = options.iter().map(|(key, option)| (*key, pick(option))).collect();
                Value { origin: *origin, data: data.clone(), options }
            }
            Shape::List { origin, items } => {
                let items = items.iter().map(combination(self.len, index)).collect();
                Value { origin: *origin, data: Data::List(items), options: Vec::new() }
            }
        }
    }

    /// Whether `value` is in the space, where an option that was not written may be anything.
    pub(crate) fn contains(&self, value: &Value) -> bool {
        match &self.shape {
            Shape::Value { origin: Origin::Default, .. }
            | Shape::List { origin: Origin::Default, .. } => true,
            Shape::Union { alternatives, .. } => {
                alternatives.iter().any(|alternative| alternative.contains(value))
            }
            Shape::Value { data, options, .. } => {
                data.is(&value.data)
                    && options.iter().all(|(key, option)| option.contains(&value[key]))
            }
            Shape::List { items, .. } => {
                items.len() == value.items().len()
                    && items.iter().zip(value.items()).all(|(a, b)| a.contains(b))
            }
        }
    }
}

/// How many combinations `factors` have.
pub(crate) fn product<'a>(factors: impl IntoIterator<Item = &'a Space>) -> u64 {
    factors.into_iter().fold(1, |len, factor| len.saturating_mul(factor.len))
}

/// Called on each factor in turn, gives its value in the combination at `index` of `len`. The last
/// factor changes fastest.
pub(crate) fn combination(mut len: u64, index: u64) -> impl FnMut(&Space) -> Value {
    move |factor| {
        len /= factor.len;
        factor.get(index / len % factor.len)
    }
}
