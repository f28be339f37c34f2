//! Tasks: their options, their metrics and their papers' settings.

mod cifar10;
mod cnf_circles;
mod command;
mod ffjord_vae;
mod human_activity;
mod mnist;
mod mnist_odenet;
mod own_data;
mod physionet;
mod point_cloud;
mod silverbox;
mod walker2d;

use super::{Description, Kind, Range, Registry, Setting, models, settings};
use crate::error::Origin;
use crate::expand::{Grid, Section, spread_tolerance};
use crate::value::{Data, Value};
use crate::yaml::Source;
use crate::{Settings, SweepError};

pub(super) const BUILTIN: &[Task] = &[
    silverbox::TASK,
    point_cloud::TASK,
    mnist::TASK,
    cifar10::TASK,
    walker2d::TASK,
    human_activity::TASK,
    ffjord_vae::TASK,
    mnist_odenet::TASK,
    physionet::TASK,
    cnf_circles::TASK,
    own_data::TABLE,
    own_data::SERIES,
    command::TASK,
];

/// The option `split`, which every task lists. It resolves to a [`Split`](crate::Split).
pub const SPLIT: Setting = Setting::new(
    "split",
    Kind::Group(&[
        Setting::number("validation", Range::BELOW_ONE).or(0.0),
        Setting::number("seed", Range::SEED).or(0.0),
    ]),
);

/// Asks for the series behind a figure, where they cost time or space.
const RECORD: Setting = Setting::word("record", &["series"]).optional();
/// The observations in one sample of a sequence.
const WINDOW: Setting = Setting::number("window", Range::whole(2, 100_000));
/// The channels of a second-order model's position. Those beyond the image's are learned from it.
const POSITION_CHANNELS: Setting = Setting::number("position_channels", Range::whole(2, 4096));

/// A task that a sweep can name.
#[derive(Debug, Clone, Copy)]
pub struct Task {
    /// Its name and options.
    pub description: Description,
    /// What an evaluation measures, beyond the metrics that all tasks have.
    pub metrics: &'static [&'static str],
    /// The columns of a table that names none.
    pub columns: fn(&Settings) -> &'static [&'static str],
    /// Which of `field`, `stem` and `head` a sweep's own networks can replace.
    pub sites: &'static [&'static str],
    /// The length of its time interval.
    pub interval: f64,
    /// Whether its samples are images, which makes its trainings large.
    pub reads_images: bool,
    /// Whether its state carries a log-density.
    pub is_flow: fn(&Settings) -> bool,
    /// Whether its initial state is drawn at random, which gives a policy's `latent` its meaning.
    pub samples_latent: bool,
    /// Says why it cannot run with some settings, if that is so.
    pub check: fn(&Settings) -> Result<(), &'static str>,
    /// Its default settings, written like a sweep's `train`.
    pub defaults: &'static str,
    /// Further defaults, each for the models that it lists.
    pub model_defaults: &'static [(&'static [&'static str], &'static str)],
}

impl Task {
    /// What most tasks have, for the rest of a struct literal.
    pub const USUAL: Self = Self {
        description: Description::new("", &[SPLIT]),
        metrics: &[],
        columns: |_| &["loss", "nfe"],
        sites: &["field", "stem", "head"],
        interval: 1.0,
        reads_images: false,
        is_flow: |_| false,
        samples_latent: false,
        check: |_| Ok(()),
        defaults: "",
        model_defaults: &[],
    };
}

/// A task whose defaults have been checked.
#[derive(Debug)]
pub(crate) struct RegisteredTask {
    pub(crate) task: Task,
    /// For each model, the point at which a sweep has written nothing else.
    defaults: Vec<Value>,
}

impl RegisteredTask {
    pub(super) fn new(task: Task, registry: &Registry) -> Result<Self, SweepError> {
        let defaults = models::ALL.iter().map(|model| {
            let name = model.description.name;
            let texts = task
                .model_defaults
                .iter()
                .filter(|(models, _)| models.contains(&name))
                .map(|(_, text)| *text);
            let mut point = registry.blank(settings::TRAINING);
            [&format!("model: {name}"), task.defaults]
                .into_iter()
                .chain(texts)
                .try_for_each(|text| apply(text, &mut point, registry))?;
            point.walk_mut(&mut |value| value.origin = Origin::Default);
            spread_tolerance(&mut point);
            point.fill("tolerance", Data::Unset);
            Ok(point)
        });
        Ok(Self { task, defaults: defaults.collect::<Result<_, _>>()? })
    }

    pub(crate) fn defaults(&self, model: &str) -> &Value {
        self.defaults
            .iter()
            .find(|point| point["model"].name() == model)
            .expect("the name was checked")
    }
}

fn apply(text: &str, point: &mut Value, registry: &Registry) -> Result<(), SweepError> {
    let source = Source::new(text, &[]);
    let grid = Grid::parse(&source.read()?, Section::Train, registry)
        .map_err(|fault| source.locate(fault))?;
    grid.point(0).apply(point);
    Ok(())
}
