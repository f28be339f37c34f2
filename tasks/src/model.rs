//! A trained model on its own: its weights as safetensors, and what it makes of new data.

use std::path::Path;
use std::rc::Rc;

use itertools::Itertools;
use odesweep_frames::Frame;
use odesweep_sweeps::{Aim, Columns, DateOrder, Decimal, Training};
use serde::{Deserialize, Serialize};

use crate::data::Arrays;
use crate::data::own::{self, Arranged, Encoding};
use crate::loss::softmax;
use crate::parts::Part;
use crate::pass::Pass;
use crate::tasks::{self, own::series};
use crate::{Device, TaskError, checkpoint, solvers};

const FORMAT: u32 = 1;

/// Parameters under their names, in PyTorch's layouts.
pub struct Model {
    weights: Arrays,
    about: About,
}

/// The file's metadata.
#[derive(Serialize, Deserialize)]
struct About {
    format: u32,
    training: Training,
    /// For a model of the user's own data.
    encoding: Option<Encoding>,
}

/// A table of text and numbers.
pub struct Predictions {
    /// The names of its columns.
    pub header: Vec<String>,
    /// One for each row of the data, or for each series that is judged as a whole.
    pub rows: Vec<Vec<String>>,
}

impl Model {
    /// The model that a training's last checkpoint holds.
    pub fn of_checkpoint(training: Training, checkpoint: &[u8]) -> Result<Self, TaskError> {
        let mut weights = Arrays::from_bytes(checkpoint)?;
        weights.retain(checkpoint::is_parameter);
        let encoding = weights.note.as_deref().map(serde_json::from_str);
        let encoding = encoding.filter(|_| training.settings.columns().is_some()).transpose()?;
        let about = About { format: FORMAT, training, encoding };
        weights.note = Some(serde_json::to_string(&about)?);
        Ok(Self { weights, about })
    }

    /// A safetensors file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, TaskError> {
        Ok(self.weights.to_bytes()?)
    }

    /// Reads what [`Model::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, TaskError> {
        let foreign =
            || TaskError::Model("it is not a file that `odesweep weights` wrote".to_owned());
        let weights = Arrays::from_bytes(bytes).map_err(|_| foreign())?;
        let about = weights.note.as_deref().and_then(|note| note.parse::<serde_json::Value>().ok());
        let about = about.ok_or_else(foreign)?;
        if about["format"].as_u64() > Some(FORMAT.into()) {
            return Err(TaskError::Model("a newer odesweep wrote it: upgrade".to_owned()));
        }
        Ok(Self { about: serde_json::from_value(about).map_err(|_| foreign())?, weights })
    }

    /// Predicts for a file with the columns that it was trained on. `decimal` and `dates` are the training's, unless given.
    pub fn predict(
        &self,
        data: &Path,
        decimal: Option<Decimal>,
        dates: Option<DateOrder>,
    ) -> Result<Predictions, TaskError> {
        let settings = &self.about.training.settings;
        let Some((columns, encoding)) = settings.columns().zip(self.about.encoding.as_ref()) else {
            let task = &settings.task.name;
            return Err(TaskError::Model(format!(
                "only `table` and `series` models read new data, and this is of `{task}`"
            )));
        };
        let columns = Columns {
            decimal: decimal.or(columns.decimal),
            dates: dates.or(columns.dates),
            ..columns
        };
        let frame =
            own::read(data, encoding.features.iter().map(|feature| &feature.name), &columns)?;
        let arranged = Arranged::for_prediction(&frame, &columns, encoding)?;
        let outputs = self.outputs(Rc::new(arranged.arrays(encoding)), &columns, encoding)?;
        describe(&frame, &columns, encoding, &arranged.places, &outputs)
    }

    /// What the model gives at each arranged row that it has an answer for: a whole series has its at its last.
    fn outputs(
        &self,
        arrays: Rc<Arrays>,
        columns: &Columns,
        encoding: &Encoding,
    ) -> Result<Vec<Vec<f64>>, TaskError> {
        let Training { seed, settings } = &self.about.training;
        let (width, count) =
            (encoding.outputs().max(1), arrays.get::<f64>("values")?.len() / encoding.width());
        let stretches = match columns.time {
            Some(_) => series::stretches(&arrays, settings)?.concat(),
            None => (0..count).map(|row| row..row + 1).collect(),
        };
        let (task, engine) =
            (tasks::build(settings, Some(arrays))?, Device::Cpu(None).engine(settings)?);
        let parameters = checkpoint::read_groups(&self.weights, "", task.layouts(), &engine)?;
        let solver = solvers::solver(&settings.solver.candidates()[0], settings)?;
        let mut outputs = vec![Vec::new(); count];
        for batch in task.parts().batches(Part::Test, 0, *seed, settings) {
            let ran = task.run(&parameters, &batch, &mut Pass::evaluating(&solver, &batch, 0));
            let all = ran.map_err(TaskError::Solver)?.0.outputs;
            for (&sample, own) in
                batch.samples.iter().zip(all.chunks(all.len() / batch.samples.len()))
            {
                let rows = stretches[sample].clone();
                let first =
                    if columns.goal == Aim::Forecast { rows.start + 1 } else { rows.end - 1 };
                outputs[first..rows.end]
                    .iter_mut()
                    .set_from(own.chunks(width).map(<[f64]>::to_vec));
            }
        }
        Ok(outputs)
    }
}

/// Puts the outputs in the file's order and in its units, after what names each row.
fn describe(
    frame: &Frame,
    columns: &Columns,
    encoding: &Encoding,
    places: &[Option<usize>],
    outputs: &[Vec<f64>],
) -> Result<Predictions, TaskError> {
    let is_by_series = columns.time.is_some() && columns.goal != Aim::Forecast;
    let named = columns
        .id
        .iter()
        .chain(columns.time.iter().filter(|_| !is_by_series))
        .cloned()
        .collect_vec();
    let texts: Vec<_> =
        named.iter().map(|name| frame.texts(&frame.names(name)?[0])).try_collect()?;
    let predicted = match columns.goal {
        Aim::Classification => {
            let probabilities = encoding.classes.iter().map(|class| format!("probability.{class}"));
            encoding.targets.iter().cloned().chain(probabilities).collect()
        }
        Aim::Regression | Aim::Forecast => encoding.targets.clone(),
        Aim::Density => vec!["log_density".to_owned()],
    };
    let scales = encoding.scaling.iter().flat_map(|scaling| &scaling.targets);
    let cells = |output: &[f64]| match columns.goal {
        _ if output.is_empty() => vec![String::new(); predicted.len()],
        Aim::Classification => {
            let mut probabilities = output.to_vec();
            softmax(&mut probabilities);
            let best = output.iter().position_min_by(|a, b| b.total_cmp(a)).unwrap_or(0);
            [encoding.classes[best].clone()]
                .into_iter()
                .chain(probabilities.iter().map(f64::to_string))
                .collect()
        }
        Aim::Density => vec![output[0].to_string()],
        _ => scales
            .clone()
            .zip(output)
            .map(|(scale, &value)| scale.undo(value).to_string())
            .collect(),
    };

    let placed = places.iter().enumerate().filter_map(|(row, place)| Some((row, (*place)?)));
    let answered = placed.filter(|&(_, place)| !(is_by_series && outputs[place].is_empty()));
    let rows = answered.unique_by(|&(row, place)| if is_by_series { place } else { row }).map(
        |(row, place)| {
            let number = (!is_by_series).then(|| frame.row_number(row).to_string());
            let names = texts.iter().map(|column| column[row].clone().unwrap_or_default());
            number.into_iter().chain(names).chain(cells(&outputs[place])).collect()
        },
    );
    let rows = rows.collect();
    let header =
        (!is_by_series).then(|| "row".to_owned()).into_iter().chain(named).chain(predicted);
    Ok(Predictions { header: header.collect(), rows })
}
