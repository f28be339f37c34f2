//! Numbers that a batch shares, or that differ from sample to sample.

use std::rc::Rc;

/// A time, a step size or a weight.
///
/// It is `Each` only under [`ErrorNorm::PerSample`](crate::ErrorNorm::PerSample).
#[derive(Clone, Debug, PartialEq)]
pub enum Samplewise {
    /// One value for the whole batch.
    Shared(f64),
    /// One value for each sample.
    Each(Rc<[f64]>),
}

impl Samplewise {
    /// The value that applies to a sample.
    #[inline]
    pub fn get(&self, sample: usize) -> f64 {
        match self {
            Self::Shared(value) => *value,
            Self::Each(values) => values[sample],
        }
    }

    /// The distinct values held: one if shared.
    #[inline]
    pub fn values(&self) -> &[f64] {
        match self {
            Self::Shared(value) => std::slice::from_ref(value),
            Self::Each(values) => values,
        }
    }

    /// Applies `f` to each sample's value.
    #[inline]
    pub fn map(&self, f: impl Fn(f64) -> f64) -> Self {
        match self {
            Self::Shared(value) => Self::Shared(f(*value)),
            Self::Each(values) => Self::Each(values.iter().map(|&value| f(value)).collect()),
        }
    }

    /// Applies `f` to each sample's pair of values.
    #[inline]
    pub fn zip(&self, other: &Self, f: impl Fn(f64, f64) -> f64) -> Self {
        match (self, other) {
            (_, Self::Shared(b)) => self.map(|a| f(a, *b)),
            (_, Self::Each(values)) => {
                Self::Each(values.iter().enumerate().map(|(i, &b)| f(self.get(i), b)).collect())
            }
        }
    }

    /// The larger value for each sample. Unlike [`f64::max`], this keeps a NaN.
    #[inline]
    pub fn max(&self, other: &Self) -> Self {
        self.zip(other, |a, b| if a > b || a.is_nan() { a } else { b })
    }

    pub(crate) fn any(&self, test: impl Fn(f64) -> bool) -> bool {
        self.values().iter().any(|&value| test(value))
    }

    pub(crate) fn all(&self, test: impl Fn(f64) -> bool) -> bool {
        self.values().iter().all(|&value| test(value))
    }
}

impl From<f64> for Samplewise {
    #[inline]
    fn from(value: f64) -> Self {
        Self::Shared(value)
    }
}
