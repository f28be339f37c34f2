use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A member of an open set, such as a task or a regulariser, with all its options.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// Its name in the [`Registry`](crate::Registry).
    pub name: String,
    /// Its options, as its description lists them.
    #[serde(default)]
    pub options: Map<String, Value>,
}

impl Choice {
    /// Reads the options as a `T`, whose fields have their names.
    ///
    /// ```
    /// # use odesweep_sweeps::Choice;
    /// #[derive(serde::Deserialize)]
    /// struct Kinetic {
    ///     weight: f64,
    /// }
    ///
    /// let choice: Choice = serde_json::from_str(r#"{"name": "kinetic", "options": {"weight": 0.01}}"#)?;
    /// assert_eq!(choice.options::<Kinetic>()?.weight, 0.01);
    /// # Ok::<(), serde_json::Error>(())
    /// ```
    pub fn options<'a, T: Deserialize<'a>>(&'a self) -> Result<T, serde_json::Error> {
        T::deserialize(&self.options)
    }
}

/// The option `split`, which every task has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Split {
    /// The fraction of the training set that is held out. A task without a dataset draws a fresh
    /// set of that relative size.
    pub validation: f64,
    /// Seeds the split and the samples that limits take, so all seeds of a sweep see the same data.
    pub seed: u64,
}
