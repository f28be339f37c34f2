//! What a reader must be told about a training's data. It travels as a metric, so it stays with the result.

/// A way in which the data that was found differs from the published dataset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caveat {
    /// Only a part of the records is there. Its value is that fraction.
    Subset,
    /// The fixed binarisation of MNIST is absent, and MNIST stands in for it.
    BinarizedBySeed,
}

impl Caveat {
    /// Every caveat.
    pub const ALL: [Self; 2] = [Self::Subset, Self::BinarizedBySeed];

    /// The metric that a training has if, and only if, this applies.
    pub fn metric(self) -> &'static str {
        match self {
            Self::Subset => "dataset_fraction",
            Self::BinarizedBySeed => "binarized_by_seed",
        }
    }

    /// A sentence for a reader, given the metric's value.
    pub fn describe(self, value: f64) -> String {
        match self {
            // Rounded down, so that a subset never shows as the whole.
            Self::Subset => format!(
                "The data is a subset: {}% of the published records.",
                (value * 1e3).floor() / 10.0
            ),
            Self::BinarizedBySeed => {
                "The data is MNIST binarised by a seed, not its published fixed binarisation."
                    .to_owned()
            }
        }
    }
}
