//! Tasks on the user's own data, which is split first and scaled by its training set alone.

mod density;
pub(crate) mod series;
mod table;

use std::rc::Rc;

use odesweep_sweeps::{Aim, Columns, Settings};

use super::Entry;
use crate::TaskError;
use crate::data::Arrays;
use crate::data::own::{Encoding, Scale, Scaling};
use crate::parts::{Order, Part, Parts, choose};
use crate::random::{Purpose, stream};
use crate::targets::Targets;

pub(super) const TABLE: Entry = Entry { name: "table", dataset: None, build: table::build };
pub(super) const SERIES: Entry = Entry { name: "series", dataset: None, build: series::build };

const TOO_FEW: TaskError = TaskError::TooLittleData("the rows or series are too few to split");

/// The arrays of a file, and how they are scaled.
struct Records {
    arrays: Rc<Arrays>,
    encoding: Encoding,
    goal: Aim,
}

impl Records {
    /// Without arrays it can only tell the shapes.
    fn new(settings: &Settings, arrays: Rc<Arrays>) -> Result<Self, TaskError> {
        let columns: Columns = settings.task.options()?;
        let encoding = match &arrays.note {
            Some(note) => serde_json::from_str(note)?,
            None => Encoding::guess(&columns),
        };
        Ok(Self { arrays, encoding, goal: columns.goal })
    }

    fn array(&self, name: &str) -> &[f64] {
        self.arrays.get(name).unwrap_or_default()
    }

    /// Whether a trained model has brought its own scaling, so that all rows are there to be predicted.
    fn is_for_prediction(&self) -> bool {
        self.encoding.scaling.is_some()
    }

    /// Splits `count` cases into the three sets. With `test: 0` a model is tested on its training set.
    fn split(&self, count: usize, settings: &Settings) -> Result<Parts, TaskError> {
        if self.is_for_prediction() {
            return Ok(Parts::all_for_testing(count));
        }
        let rng = stream(settings.split().seed, Purpose::Split, [2, 0]);
        let [test, train] = choose((0..count).collect(), test_size(count, settings)?, rng);
        let parts = |test: &[usize]| {
            Parts::holding_out(train.clone(), test.to_vec(), Order::Shuffled, settings)
        };
        Ok(if test.is_empty() { parts(parts(&[]).samples(Part::Train)) } else { parts(&test) })
    }

    /// Fits the scaling to some rows and cases, unless there is one.
    fn fit(&mut self, rows: &[usize], cases: &[usize], time: f64) {
        let column = |name, width: usize, places: &[usize], column: usize| {
            let all = self.array(name);
            Scale::of(places.iter().map(|place| all[place * width + column]))
        };
        let Encoding { features, targets, scaling: None, .. } = &self.encoding else { return };
        let (width, mut values) = (self.encoding.width(), Vec::new());
        for feature in features {
            match feature.levels.len() {
                0 => values.push(column("values", width, rows, values.len())),
                levels => values.extend(vec![Scale::NONE; levels]),
            }
        }
        let target = |index| match self.goal {
            Aim::Forecast => values[index],
            Aim::Regression => column("targets", targets.len(), cases, index),
            Aim::Classification | Aim::Density => Scale::NONE,
        };
        let targets = (0..targets.len()).map(target).collect();
        self.encoding.scaling = Some(Scaling { values, targets, time });
    }

    fn scaling(&self) -> &Scaling {
        self.encoding.scaling.as_ref().expect("a task fits it before any batch")
    }

    /// A row's scaled values.
    fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        let scales = &self.scaling().values;
        let values = &self.array("values")[row * scales.len()..];
        scales.iter().zip(values).map(|(scale, &value)| scale.apply(value))
    }

    /// Of some rows or series. Those that are to be predicted have none, and get zeros.
    fn targets(&self, cases: &[usize]) -> Targets {
        let (all, scales) = (self.array("targets"), &self.scaling().targets);
        let values = cases.iter().flat_map(|case| {
            let own = (case * scales.len()..).map(|place| all.get(place).copied().unwrap_or(0.0));
            scales.iter().zip(own).map(|(scale, value)| scale.apply(value))
        });
        match self.goal {
            Aim::Classification => Targets::Classes(values.map(|class| class as u8).collect()),
            _ => self.scaled_targets(values.collect(), cases.len()),
        }
    }

    fn scaled_targets(&self, values: Vec<f64>, cases: usize) -> Targets {
        let scales = self.scaling().targets.iter().map(|scale| scale.deviation).collect();
        Targets::Values { values, cases, scales }
    }
}

/// How many of `count` cases the option `test` holds out.
fn test_size(count: usize, settings: &Settings) -> Result<usize, TaskError> {
    let fraction = settings.task.options["test"].as_f64().unwrap_or_default();
    let held =
        if fraction == 0.0 { 0 } else { ((fraction * count as f64).round() as usize).max(1) };
    if count <= held + usize::from(settings.split().validation > 0.0) {
        return Err(TOO_FEW);
    }
    Ok(held)
}
