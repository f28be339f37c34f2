//! How a file's columns become numbers, which a trained model must remember.

use itertools::Itertools;
use odesweep_frames::{Frame, FrameError};
use odesweep_sweeps::{Aim, Columns};
use serde::{Deserialize, Serialize};

/// A label is one byte. So many categories are more likely an id, or numbers that were not read as such.
const MAX_LEVELS: usize = 256;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Encoding {
    /// What a model sees.
    pub(crate) features: Vec<Feature>,
    /// What it predicts.
    pub(crate) targets: Vec<String>,
    /// Sorted. None, unless it classifies.
    pub(crate) classes: Vec<String>,
    /// The time and the features that were dates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) dates: Vec<String>,
    /// Known once there is a training set.
    pub(crate) scaling: Option<Scaling>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Feature {
    pub(crate) name: String,
    /// The sorted categories of a column of text, each of which gets a 0 or a 1.
    pub(crate) levels: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Scaling {
    /// One for each of a row's values.
    pub(crate) values: Vec<Scale>,
    pub(crate) targets: Vec<Scale>,
    /// The data's time in one unit of the field's.
    pub(crate) time: f64,
}

/// A model sees `(value - mean) / deviation`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Scale {
    pub(crate) mean: f64,
    pub(crate) deviation: f64,
}

impl Scale {
    pub(crate) const NONE: Self = Self { mean: 0.0, deviation: 1.0 };

    /// Of the values that were observed. A constant is only shifted.
    pub(crate) fn of(values: impl Iterator<Item = f64>) -> Self {
        let values = values.filter(|value| !value.is_nan()).collect_vec();
        if values.iter().all_equal() {
            return Self { mean: values.first().copied().unwrap_or(0.0), ..Self::NONE };
        }
        let average = |sum: f64| sum / values.len() as f64;
        let mean = average(values.iter().sum());
        Self { mean, deviation: average(values.iter().map(|it| (it - mean).powi(2)).sum()).sqrt() }
    }

    pub(crate) fn apply(self, value: f64) -> f64 {
        (value - self.mean) / self.deviation
    }

    pub(crate) fn undo(self, value: f64) -> f64 {
        value * self.deviation + self.mean
    }
}

impl Encoding {
    pub(super) fn of(frame: &Frame, columns: &Columns) -> Result<Self, FrameError> {
        let names = |wanted: &mut dyn Iterator<Item = &String>| -> Result<Vec<_>, _> {
            wanted.map(|name| frame.names(name)).flatten_ok().try_collect()
        };
        // A pattern never takes in the answer, nor what places a row.
        let places = names(&mut columns.id.iter().chain(&columns.time))?;
        let targets = names(&mut columns.target.iter())?;
        let targets =
            targets.into_iter().filter(|name| !places.contains(name)).unique().collect_vec();
        let inputs = names(&mut columns.inputs.iter())?.into_iter().unique();
        let inputs = inputs.filter(|name| !places.contains(name) && !targets.contains(name));
        let inputs = inputs.map(|name| spelling(frame, columns, &name));
        let targets = targets.iter().map(|name| spelling(frame, columns, name)).collect_vec();

        let forecast = targets.iter().filter(|_| columns.goal == Aim::Forecast);
        let mut features = forecast.map(|name| Feature::number(name)).collect_vec();
        for name in inputs {
            let is_category =
                frame.is_text(&name) && !frame.has_times(&name) && columns.goal != Aim::Density;
            let levels = if is_category { levels(frame, &name)? } else { Vec::new() };
            features.push(Feature { name, levels });
        }
        let classes = match (columns.goal, &targets[..]) {
            _ if features.is_empty() => {
                return Err(frame.error("`inputs` leaves no column to learn from"));
            }
            (Aim::Classification, [target]) => levels(frame, target)?,
            (Aim::Density, _) => Vec::new(),
            (Aim::Classification, _) | (_, []) => {
                return Err(frame.error(format!("`target` stands for {} columns", targets.len())));
            }
            _ => Vec::new(),
        };
        if let [only] = &classes[..] {
            return Err(frame.error(format!("every case has the class `{only}`")));
        }
        let dates = numeric(&features, columns).filter(|name| frame.has_dates(name));
        let dates = dates.cloned().collect();
        Ok(Self { features, targets, classes, dates, scaling: None })
    }

    /// Refuses dates where the model saw numbers, and the reverse.
    pub(super) fn check_dates(&self, frame: &Frame, columns: &Columns) -> Result<(), FrameError> {
        for name in numeric(&self.features, columns) {
            let problem = match (self.dates.contains(name), frame.has_dates(name)) {
                (true, false) => "the model was trained on dates, and this is not one",
                (false, true) => "this is a date, and the model was not trained on dates",
                _ => continue,
            };
            if let Some(row) = frame.times(name)?.iter().position(Option::is_some) {
                return Err(frame.error_at(row, name, problem));
            }
        }
        Ok(())
    }

    /// What can be told without the file, for checking shapes. No head fits its classes but by `output`.
    pub(crate) fn guess(columns: &Columns) -> Self {
        let forecast = columns.target.iter().filter(|_| columns.goal == Aim::Forecast);
        let classes = if columns.goal == Aim::Classification { 100_003 } else { 0 };
        Self {
            features: forecast
                .chain(&columns.inputs)
                .unique()
                .map(|name| Feature::number(name))
                .collect(),
            targets: columns.target.clone(),
            classes: vec![String::new(); classes],
            dates: Vec::new(),
            scaling: None,
        }
    }

    /// The values in a row.
    pub(crate) fn width(&self) -> usize {
        self.features.iter().map(Feature::width).sum()
    }

    /// The values that a head gives.
    pub(crate) fn outputs(&self) -> usize {
        self.classes.len().max(self.targets.len())
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }
}

impl Feature {
    fn number(name: &str) -> Self {
        Self { name: name.to_owned(), levels: Vec::new() }
    }

    pub(crate) fn width(&self) -> usize {
        self.levels.len().max(1)
    }
}

/// The time, and the features that are not categories.
fn numeric<'a>(features: &'a [Feature], columns: &'a Columns) -> impl Iterator<Item = &'a String> {
    let features = features.iter().filter(|feature| feature.levels.is_empty());
    columns.time.iter().chain(features.map(|feature| &feature.name))
}

/// A column's name as the sweep writes it, or else in lower case, so that the file's case is not in
/// the digest. The file's own stays only where nothing else tells two columns apart.
fn spelling(frame: &Frame, columns: &Columns, name: &str) -> String {
    let lower = name.to_lowercase();
    let written = columns.inputs.iter().chain(&columns.target);
    let mut candidates = written.filter(|it| it.to_lowercase() == lower).chain([&lower]);
    let found = candidates.find(|it| frame.names(it).is_ok_and(|names| names == [name]));
    found.map_or(name, String::as_str).to_owned()
}

fn levels(frame: &Frame, name: &str) -> Result<Vec<String>, FrameError> {
    let levels = frame.texts(name)?.into_iter().flatten().unique().sorted().collect_vec();
    if levels.len() > MAX_LEVELS {
        let (count, example) = (levels.len(), &levels[0]);
        return Err(frame.error(format!(
            "the column `{name}` has {count} categories, such as `{example}`, and the limit is {MAX_LEVELS}"
        )));
    }
    Ok(levels)
}
