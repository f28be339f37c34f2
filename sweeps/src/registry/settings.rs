//! The settings of a training and of an evaluation.

use serde_json::{Map, Value as Json};

use super::{
    Description, Family, Kind, Range, Registry, Setting, models, nets, optimisation, policies,
    program, regularizers, solvers,
};
use crate::error::{Checked, Problem};
use crate::needs::{needs_cpu, needs_gpu};
use crate::value::{Data, Value, number_text};
use crate::{Choice, FieldOptions, Precision, Settings, Stepping};

/// A task without a dataset allocates as many samples as it is asked for.
const SAMPLES: Range = Range::whole(1, 1_000_000);

pub(crate) const TASK: Setting = Setting::new("task", Kind::Choice(Family::Tasks));

/// The keys of `train` and `grid`. Each task gives the required ones a default.
pub(crate) const TRAINING: &[Setting] = &[
    TASK,
    Setting::new("model", Kind::Choice(Family::Models)).or_named(DEFAULT_MODEL),
    nets::site("field", &Description::new(nets::OWN, &[Setting::number("width", nets::SIZE)])),
    nets::site("stem", &Description::new(nets::OWN, &[])),
    nets::site("head", &Description::new(nets::OWN, &[])),
    Setting::new("solver", Kind::Choice(policies::TRAINING)).or_named("dopri5"),
    solvers::TOLERANCE,
    solvers::RTOL,
    solvers::ATOL,
    solvers::STEP,
    solvers::END,
    solvers::ERROR_NORM,
    optimisation::GRADIENT,
    Setting::new("regularizer", Kind::Choice(regularizers::FAMILY)).or_named("none"),
    Setting::number("epochs", Range::COUNT),
    Setting::number("batch_size", SAMPLES),
    Setting::number("test_batch_size", SAMPLES),
    Setting::number("learning_rate", Range::POSITIVE),
    optimisation::OPTIMIZER,
    optimisation::SCHEDULE,
    Setting::number("clip", Range::POSITIVE).optional(),
    Setting::number("train_limit", SAMPLES).optional(),
    Setting::number("test_limit", SAMPLES).optional(),
    Setting::number("evaluate_every", Range::COUNT).optional(),
    Setting::word("dtype", &["float32", "float64"]),
    Setting::word("precision", &["full", "tf32"]).or_named("full"),
    Setting::number("max_steps", Range::COUNT).or(10_000.0),
    Setting::number("max_nfe", Range::COUNT).optional(),
    Setting::word("device", &["cpu", "cuda"]).optional(),
];

/// The keys of `evaluate`.
pub(crate) const EVALUATION: &[Setting] =
    &[Setting::new("integrator", Kind::Choice(policies::EVALUATION)).or_named("as_trained")];

pub(crate) const DEFAULT_MODEL: &str = "node";

/// Resolves a settled point, or says why it cannot be trained.
pub(crate) fn resolve(point: &Value, registry: &Registry) -> Checked<Settings> {
    check_complete(point, "the sweep")?;
    let settings = if registry.is_for_a_program() {
        program::resolve(point)
    } else {
        resolve_training(point, registry)?
    };
    (registry.task(&settings.task.name).task.check)(&settings)
        .map_err(|message| Problem::Impossible(message.to_owned()).at(point["task"].origin))?;
    Ok(settings)
}

fn resolve_training(point: &Value, registry: &Registry) -> Checked<Settings> {
    let sized = match point["field"].name() {
        nets::OWN => point,
        _ => registry.task(point["task"].name()).defaults(point["model"].name()),
    };
    let count = |key| point[key].as_number().map(|number| number as usize);
    let solver = policies::resolve(&point["solver"], None)?;
    let settings = Settings {
        task: choice(&point["task"]),
        model: models::resolve(&point["model"]),
        field: FieldOptions { width: sized["field"]["width"].number() as usize },
        nets: nets::resolve(point, registry)?,
        gradient: optimisation::gradient(&point["gradient"], &solver),
        solver,
        regularizer: regularizers::terms(&point["regularizer"])?.into_iter().map(choice).collect(),
        epochs: point["epochs"].number() as u32,
        batch_size: point["batch_size"].number() as usize,
        test_batch_size: point["test_batch_size"].number() as usize,
        learning_rate: point["learning_rate"].number(),
        optimizer: optimisation::optimizer(&point["optimizer"]),
        schedule: optimisation::schedule(&point["schedule"]),
        clip: point["clip"].as_number(),
        train_limit: count("train_limit"),
        test_limit: count("test_limit"),
        evaluate_every: count("evaluate_every").map(|epochs| epochs as u32),
        dtype: point["dtype"].variant(),
        precision: (point["precision"].name() == "tf32").then_some(Precision::Tf32),
        max_steps: point["max_steps"].number() as usize,
        max_nfe: count("max_nfe"),
        device: point["device"].as_variant(),
        config: Map::new(),
        is_smoke: false,
    };
    regularizers::check(point, &settings, registry)?;
    check_steps(point, &settings, registry)?;
    check_device(point, &settings)?;
    Ok(settings)
}

/// Refuses a fixed step that would end every training as over budget.
fn check_steps(point: &Value, settings: &Settings, registry: &Registry) -> Checked<()> {
    let (interval, budget) = (registry.task(&settings.task.name).task.interval, settings.max_steps);
    for solver in settings.solver.candidates() {
        // The margin keeps a step that divides the interval from being refused for its rounding.
        if let Stepping::Fixed { step } = solver.stepping
            && interval / step > budget as f64 + 1e-6
        {
            let (step, interval) = (number_text(step), number_text(interval));
            let message = format!(
                "a step of {step} cannot cross the task's interval of {interval} within the {budget} of `max_steps`"
            );
            return Err(Problem::Impossible(message).at(point["solver"].origin));
        }
    }
    Ok(())
}

/// Refuses settings that no device can run.
fn check_device(point: &Value, settings: &Settings) -> Checked<()> {
    let Some((gpu, cpu)) = needs_gpu(settings).zip(needs_cpu(settings)) else { return Ok(()) };
    let [gpu_setting, cpu_setting] =
        [gpu, cpu].map(|key| format!("`{key}: {}`", point[key].name()));
    let advice = if cpu == "dtype" { "; a GPU takes `dtype: float32`" } else { "" };
    let message = format!("{gpu_setting} needs a GPU, and {cpu_setting} needs a CPU{advice}");
    Err(Problem::Impossible(message).at(point[gpu].origin))
}

/// Only a whole point shows what is missing: a dotted path or the task may give what a choice omits.
fn check_complete(value: &Value, owner: &str) -> Checked<()> {
    if let Some((key, _)) =
        value.options.iter().find(|(_, option)| matches!(option.data, Data::Missing))
    {
        let owner =
            if value.name().is_empty() { owner.to_owned() } else { format!("`{}`", value.name()) };
        return Err(Problem::Missing { owner, key }.at(value.origin));
    }
    value.children().try_for_each(|child| check_complete(child, owner))
}

pub(super) fn choice(value: &Value) -> Choice {
    Choice { name: value.name().to_owned(), options: options(value) }
}

pub(super) fn options(value: &Value) -> Map<String, Json> {
    let set = value.options.iter().filter(|(_, option)| option.is_set());
    set.map(|(key, option)| ((*key).to_owned(), json(option))).collect()
}

fn json(value: &Value) -> Json {
    match &value.data {
        Data::Unset | Data::Missing => Json::Null,
        // serde reads an integer as a float, but not the reverse.
        Data::Number(number) if Range::SEED.contains(number.abs()) => Json::from(*number as i64),
        Data::Number(number) => Json::from(*number),
        Data::Name(name) if value.options.is_empty() => Json::from(*name),
        Data::Name(name) => {
            [("name".to_owned(), Json::from(*name))].into_iter().chain(options(value)).collect()
        }
        Data::Json(json) => json.clone(),
        Data::Group => Json::Object(options(value)),
        Data::List(items) => items.iter().map(json).collect(),
        Data::Shares(shares) => shares.iter().cloned().collect(),
    }
}
