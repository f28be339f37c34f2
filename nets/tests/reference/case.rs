//! A case file, as `benches/peers/make_cases.py` writes it.

use std::collections::HashMap;
use std::path::PathBuf;

use odesweep_nets::{Activation, Layer};
use serde::Deserialize;

#[derive(Deserialize)]
pub(crate) struct Array {
    pub(crate) shape: Vec<usize>,
    pub(crate) data: Vec<f64>,
}

#[derive(Deserialize)]
pub(crate) struct Case {
    pub(crate) dynamics: Dynamics,
    pub(crate) layers: Vec<CaseLayer>,
    pub(crate) solver: Solver,
    pub(crate) gradient: String,
    pub(crate) penalty: Option<String>,
    pub(crate) times: Vec<f64>,
    pub(crate) weights: HashMap<String, Array>,
    pub(crate) y0: Array,
    pub(crate) cotangent: Array,
    pub(crate) expected: Expected,
}

#[derive(Deserialize)]
pub(crate) struct Dynamics {
    pub(crate) kind: String,
    pub(crate) sigma: Option<String>,
    /// A number, or "learned".
    #[serde(default)]
    pub(crate) xi: serde_json::Value,
    pub(crate) r: Option<f64>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(crate) enum Solver {
    Fixed { method: String, step: f64 },
    Adaptive { method: String, rtol: f64, atol: f64, end: String },
}

#[derive(Deserialize)]
pub(crate) struct Expected {
    pub(crate) y: Array,
    pub(crate) penalty: f64,
    pub(crate) nfe_forward: usize,
    pub(crate) nfe_backward: usize,
    pub(crate) grad_y0: Array,
    pub(crate) grad_weights: HashMap<String, Array>,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum CaseLayer {
    Time,
    Dense { out: usize },
    Conv { out: usize, kernel: usize },
    GroupNorm { groups: usize },
    Relu,
    LeakyRelu,
    Elu,
    Tanh,
    Softplus,
}

impl CaseLayer {
    pub(crate) fn layer(&self) -> Layer {
        match *self {
            Self::Time => Layer::Time,
            Self::Dense { out } => Layer::Dense(out),
            Self::Conv { out, kernel } => Layer::conv(out, kernel),
            Self::GroupNorm { groups } => Layer::GroupNorm(groups),
            Self::Relu => Layer::Activation(Activation::Relu),
            Self::LeakyRelu => Layer::Activation(Activation::LeakyRelu(0.3)),
            Self::Elu => Layer::Activation(Activation::Elu),
            Self::Tanh => Layer::Activation(Activation::Tanh),
            Self::Softplus => Layer::Activation(Activation::Softplus),
        }
    }
}

/// The cases in `ODESWEEP_CASES`, or else the bundled ones, by file name.
pub(crate) fn all() -> Vec<(String, Case)> {
    let bundled = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/reference/cases");
    let folder = std::env::var_os("ODESWEEP_CASES").map_or_else(bundled, PathBuf::from);
    let paths = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        (
            path.file_stem().unwrap().display().to_string(),
            serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap(),
        )
    };
    let mut cases: Vec<(String, Case)> =
        paths.filter(|path| path.extension().is_some_and(|e| e == "json")).map(read).collect();
    assert!(!cases.is_empty(), "no cases in {}", folder.display());
    cases.sort_by(|a, b| a.0.cmp(&b.0));
    cases
}
