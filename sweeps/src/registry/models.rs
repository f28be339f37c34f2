//! The seven models of the NesterovNODE paper.

use super::{Description, Family, Kind, Range, Setting};
use crate::value::Value;
use crate::{Coefficient, Model, Sigma};

pub(crate) struct ModelEntry {
    pub(crate) description: Description,
    resolve: fn(&Value) -> Model,
}

pub(crate) const ALL: &[ModelEntry] = &[
    ModelEntry { description: Description::new("node", &[]), resolve: |_| Model::Node },
    ModelEntry { description: Description::new("anode", &[AUGMENT]), resolve: anode },
    ModelEntry { description: Description::new("sonode", &[]), resolve: |_| Model::Sonode },
    ModelEntry { description: Description::new("hbnode", &[GAMMA]), resolve: heavy_ball },
    ModelEntry {
        description: Description::new("ghbnode", &[SIGMA, XI, GAMMA]),
        resolve: heavy_ball,
    },
    ModelEntry { description: Description::new("nesterov", &[FORM, R]), resolve: nesterov },
    ModelEntry {
        description: Description::new("gnesterov", &[FORM, SIGMA, XI, R]),
        resolve: nesterov,
    },
];

const AUGMENT: Setting = Setting::number("augment", Range::whole(1, 4096)).or(1.0);
const FORM: Setting = Setting::word("form", &["paper", "code", "direct"]);
const R: Setting = Setting::number("r", Range::POSITIVE).or(3.0);

const SIGMA: Setting = Setting::choice(
    "sigma",
    &[
        Description::new("tanh", &[]),
        Description::new("hardtanh", &[Setting::number("limit", Range::POSITIVE).or(1.0)]),
        Description::new("identity", &[]),
    ],
);

const START: Setting = Setting::number("start", Range::ANY);
const XI: Setting = learnable("xi", &[Description::new("learned", &[START.or(0.0)])]);
/// The heavy-ball papers start γ at sigmoid(−3).
const GAMMA: Setting = learnable("gamma", &[Description::new("learned", &[START.or(-3.0)])]);

const fn learnable(name: &'static str, learned: &'static [Description]) -> Setting {
    Setting::new(name, Kind::NumberOr(Range::NON_NEGATIVE, Family::Listed(learned)))
        .or_named("learned")
}

pub(super) fn resolve(model: &Value) -> Model {
    let entry = ALL
        .iter()
        .find(|entry| entry.description.name == model.name())
        .expect("the name was checked");
    (entry.resolve)(model)
}

fn anode(model: &Value) -> Model {
    Model::Anode { augment: model["augment"].number() as usize }
}

fn heavy_ball(model: &Value) -> Model {
    Model::HeavyBall {
        sigma: sigma(&model["sigma"]),
        xi: coefficient(&model["xi"]),
        gamma: coefficient(&model["gamma"]),
    }
}

fn nesterov(model: &Value) -> Model {
    Model::Nesterov {
        form: model["form"].variant(),
        sigma: sigma(&model["sigma"]),
        xi: coefficient(&model["xi"]),
        r: model["r"].number(),
    }
}

/// A model without the option has no activation.
fn sigma(sigma: &Value) -> Sigma {
    match sigma.name() {
        "tanh" => Sigma::Tanh,
        "hardtanh" => Sigma::Hardtanh(sigma["limit"].number()),
        _ => Sigma::Identity,
    }
}

/// A model without the option has no such term.
fn coefficient(coefficient: &Value) -> Coefficient {
    match coefficient["start"].as_number() {
        Some(start) => Coefficient::Learned { start },
        None => Coefficient::Fixed(coefficient.as_number().unwrap_or(0.0)),
    }
}
