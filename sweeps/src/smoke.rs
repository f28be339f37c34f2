//! Smoke tests: each path through the code, for a few steps.

use serde_json::{Value, json};

use crate::Settings;

pub(crate) const CAUTION: &str = "This is a smoke test: its numbers mean nothing.";

const BATCHES: usize = 2;

/// The same training, cut to a few batches of the same size.
pub(crate) fn shorten(settings: Settings) -> Settings {
    let at_most = |limit: Option<usize>, most: usize| Some(limit.map_or(most, |own| own.min(most)));
    Settings {
        epochs: 1,
        train_limit: at_most(settings.train_limit, BATCHES * settings.batch_size),
        test_limit: at_most(settings.test_limit, settings.test_batch_size),
        evaluate_every: settings.evaluate_every.map(|_| 1),
        is_smoke: true,
        ..settings
    }
}

/// What trainings share if they differ only in magnitudes. A zero is none: it can switch a term off.
pub(crate) fn path(settings: Settings) -> String {
    fn blur(value: &mut Value) {
        match value {
            Value::Number(number) => *value = json!(u8::from(number.as_f64() != Some(0.0))),
            Value::Array(items) => items.iter_mut().for_each(blur),
            Value::Object(members) => members.values_mut().for_each(blur),
            _ => {}
        }
    }
    let mut settings = json!(shorten(settings));
    blur(&mut settings);
    settings.to_string()
}
