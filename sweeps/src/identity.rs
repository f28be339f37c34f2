//! Identities: hashes of everything that decides a result, under which finished work is reused.
//!
//! They outlive releases, so what is hashed is canonical JSON: keys are sorted, and a member that
//! is null or an empty list is left out. A setting added later changes no identity until it is used.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Columns, Evaluation, Training};

macro_rules! identity {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(into = "String", try_from = "String")]
        pub struct $name(u128);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:032x}", self.0)
            }
        }

        impl FromStr for $name {
            type Err = ParseIntError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                u128::from_str_radix(text, 16).map(Self)
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = ParseIntError;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }
    };
}

identity! {
    /// The identity of a [`Training`], written as 32 hexadecimal digits.
    TrainingId
}

identity! {
    /// The identity of an [`Evaluation`] of one training, written as 32 hexadecimal digits.
    EvaluationId
}

impl Training {
    /// Its identity on the data with this digest (`None` for a task without a dataset), under this
    /// version of the numerics.
    pub fn id(&self, data_digest: Option<&str>, numerics_version: u32) -> TrainingId {
        let mut training = json!(self);
        let settings = &mut training["settings"];
        if let Some(config) = settings.get_mut("config") {
            // To a program, null and an empty list are values like any other.
            config.sort_all_objects();
            *config = config.to_string().into();
        }
        if self.settings.columns().is_some() {
            Columns::SPELLING.iter().for_each(|key| settings["task"]["options"][key] = Value::Null);
        }
        TrainingId(hash(
            json!({"training": training, "data": data_digest, "numerics": numerics_version}),
        ))
    }
}

impl Evaluation {
    /// Its identity when applied to that training.
    pub fn id(&self, training: TrainingId) -> EvaluationId {
        EvaluationId(hash(json!({"evaluation": self, "training": training})))
    }
}

fn hash(mut value: Value) -> u128 {
    canonicalise(&mut value);
    digest(value.to_string().as_bytes())
}

/// The first 128 bits of BLAKE3.
pub(crate) fn digest(bytes: &[u8]) -> u128 {
    let mut first = [0; 16];
    first.copy_from_slice(&blake3::hash(bytes).as_bytes()[..16]);
    u128::from_be_bytes(first)
}

fn canonicalise(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(canonicalise),
        Value::Object(members) => {
            members.values_mut().for_each(canonicalise);
            // An empty object stays: it can be all there is of an enum's variant.
            members.retain(|_, member| {
                !member.is_null() && member.as_array().is_none_or(|items| !items.is_empty())
            });
            members.sort_keys();
        }
        _ => {}
    }
}
