//! JSON Schema for editors, from the descriptions and the lists of keys that sweeps are checked against.

use std::ops::Bound;

use itertools::Itertools;
use serde_json::{Map, Value as Json, json};

use crate::expand::Sample;
use crate::file::SECTIONS;
use crate::path::options_of;
use crate::registry::nets::layers;
use crate::registry::{
    Description, Fallback, Family, Kind, Range, Registry, Setting, program, settings,
};
use crate::report::{
    BEST, COLUMN_KEYS, PICTURES, PLOT_KEYS, SCALES, STOP_EARLY_KEYS, Spread, TABLE_KEYS,
};

impl Registry {
    /// The schema of a sweep file. It knows each key and name, but not what only a whole sweep shows.
    pub fn schema(&self) -> Json {
        let text = json!({"type": "string"});
        let [grid, selector, layer] = ["grid", "selector", "layer"].map(reference);
        let distribution = {
            let ends = json!({"type": "array", "minItems": 2, "maxItems": 2});
            let ranges = Sample::RANGES.map(|name| (name, ends.clone()));
            object(ranges.into_iter().chain([("choice", json!({"type": "array"}))]))
        };
        let methods = json!({"enum": Sample::METHODS.map(|(name, _)| name)});
        let (count, seed) = (number(Range::COUNT), number(Range::SEED));
        let net = object([("options", json!({"type": "object"})), ("layers", list(&layer))]);
        let criterion = keyed(["min", "max", "within"], [&text, &text, &json!({})]);
        let tune = keyed(["over", "at", "by"], [&some(&text), &selector, &some(&criterion)]);
        let row = keyed(
            ["label", "where", "published", "no_verdict"],
            [&json!({}), &selector, &json!({"type": "object"}), &text],
        );
        let words = |words: &[&str]| json!({"enum": words});
        let (flag, any) = (json!({"type": "boolean"}), json!({}));
        let column =
            keyed(COLUMN_KEYS, [&text, &any, &number(Range::SEED), &words(&BEST.map(|it| it.0))]);
        let (pictures, scales) = (words(&PICTURES.map(|it| it.0)), words(&SCALES.map(|it| it.0)));
        let plot = keyed(PLOT_KEYS, [&text, &text, &some(&text), &pictures, &scales, &selector]);
        let extreme = keyed(["min", "max"], [&text, &text]);
        let table = keyed(
            TABLE_KEYS,
            [
                &text,
                &some(&json!({"anyOf": [text, column]})),
                &words(&Spread::ALL.map(Spread::as_str)),
                &some(&row),
                &selector,
                &extreme,
                &selector,
                &tune,
                &json!({"anyOf": [words(&["last"]), count, extreme]}),
                &flag,
                &some(&plot),
            ],
        );

        let mut schema = keyed(
            SECTIONS,
            [
                &text,
                &self.setting(settings::TASK),
                &json!({"anyOf": [count, list(&seed)]}),
                &json!({"type": "object", "additionalProperties": {"anyOf": [list(&layer), net]}}),
                &grid,
                &grid,
                &some(&grid),
                &keyed(
                    Sample::KEYS,
                    [&methods, &count, &seed, &json!({"additionalProperties": distribution})],
                ),
                &some(&grid),
                &some(&selector),
                &object(self.paths("", settings::EVALUATION)),
                &keyed(STOP_EARLY_KEYS, [&text, &text, &count, &count, &some(&text)]),
                &some(&table),
                &grid,
                &keyed(["gpu", "memory", "exclusive"], [&flag, &number(Range::POSITIVE), &flag]),
                &flag,
            ],
        );
        // What a grid may hold depends on whether the task is a program.
        let name = json!({"const": program::NAME});
        let task = json!({"anyOf": [name, {"type": "object", "required": ["name"], "properties": {"name": name}}]});
        let known = reference("settings");
        let strict =
            json!({"train": known, "grid": known, "zip": some(&known), "include": some(&known)});
        let more = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": "An odesweep sweep",
            "required": ["name"],
            "if": {"required": ["task"], "properties": {"task": task}},
            "else": {"properties": strict},
            "definitions": {
                "grid": {"type": ["object", "null"]},
                "selector": {"type": "object"},
                "settings": self.grid(),
                "layer": layer_schema(),
            },
        });
        more.as_object().into_iter().flatten().for_each(|(key, value)| schema[key] = value.clone());
        schema
    }

    /// The options of a sweep's own networks can have any name.
    fn grid(&self) -> Json {
        let mut grid = object(self.paths("", settings::TRAINING));
        grid["type"] = json!(["object", "null"]);
        grid["patternProperties"] = json!({r"^(field|stem|head)\.": {}});
        grid
    }

    /// These settings, and every dotted path into them.
    fn paths(&self, prefix: &str, settings: &[Setting]) -> Vec<(String, Json)> {
        let within = |setting: &Setting| {
            let path = format!("{prefix}{}", setting.name);
            let deeper = self.paths(&format!("{path}."), &options_of(setting.kind, self));
            [(path, self.setting(*setting))].into_iter().chain(deeper)
        };
        settings.iter().unique_by(|setting| setting.name).flat_map(within).collect()
    }

    /// One value, or an axis of them.
    fn setting(&self, setting: Setting) -> Json {
        let one = self.kind(setting.kind);
        match setting.fallback {
            Fallback::Unset => some(&json!({"anyOf": [one, {"enum": ["none", null]}]})),
            _ => some(&one),
        }
    }

    fn kind(&self, kind: Kind) -> Json {
        match kind {
            Kind::Number(range) => number(range),
            Kind::Word(words) => json!({"enum": words}),
            Kind::Text | Kind::Verbatim => json!({"type": ["string", "number", "boolean"]}),
            Kind::Any => json!({}),
            Kind::List(item) => some(&self.kind(*item)),
            Kind::Group(options) => self.options(options),
            Kind::Choice(Family::Nets(_)) => json!({"type": ["string", "object"]}),
            Kind::Choice(family) => self.choice(family),
            Kind::NumberOr(range, family) => json!({"anyOf": [number(range), self.choice(family)]}),
            Kind::SharesOr(family) => {
                let shares =
                    json!({"type": "object", "additionalProperties": number(Range::FRACTION)});
                json!({"anyOf": [shares, self.choice(family)]})
            }
        }
    }

    fn options(&self, options: &[Setting]) -> Json {
        object(options.iter().map(|option| (option.name, self.setting(*option))))
    }

    /// Members with the same options share one mapping.
    fn choice(&self, family: Family) -> Json {
        let members = self.members(family);
        let alike =
            members.chunk_by(|a, b| format!("{:?}", a.options) == format!("{:?}", b.options));
        let names = |members: &[Description]| json!({"enum": members.iter().map(|it| it.name).collect_vec()});
        let mappings = alike.map(|members| {
            let mut mapping = self.options(members[0].options);
            (mapping["properties"]["name"], mapping["required"]) =
                (names(members), json!(["name"]));
            mapping
        });
        json!({"anyOf": mappings.chain([names(&members)]).collect_vec()})
    }
}

fn layer_schema() -> Json {
    let size = json!({"type": ["integer", "string"]});
    let words = layers::PLAIN.iter().map(|(name, _)| name).chain(layers::ACTIVATIONS).collect_vec();
    json!({"anyOf": [
        {"type": "string", "examples": words},
        keyed(layers::DENSE, [&size]),
        keyed(layers::CONV, [&size; 4]),
        keyed(layers::GROUP_NORM, [&size]),
        keyed(layers::REPEAT, [&size, &some(&reference("layer"))]),
    ]})
}

fn reference(name: &str) -> Json {
    json!({"$ref": format!("#/definitions/{name}")})
}

fn number(Range { low, high, whole }: Range) -> Json {
    let mut schema = json!({"type": if whole { "integer" } else { "number" }});
    let ends = [(low, "minimum", "exclusiveMinimum"), (high, "maximum", "exclusiveMaximum")];
    for (bound, included, excluded) in ends {
        match bound {
            Bound::Included(end) => schema[included] = end.into(),
            Bound::Excluded(end) => schema[excluded] = end.into(),
            Bound::Unbounded => {}
        }
    }
    schema
}

fn list(item: &Json) -> Json {
    json!({"type": "array", "items": item})
}

/// One, or a list.
fn some(item: &Json) -> Json {
    json!({"anyOf": [item, list(item)]})
}

fn object(properties: impl IntoIterator<Item = (impl Into<String>, Json)>) -> Json {
    let properties: Map<_, _> =
        properties.into_iter().map(|(key, value)| (key.into(), value)).collect();
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

/// A key that is added to a list cannot be left out here.
fn keyed<const N: usize>(keys: [&str; N], values: [&Json; N]) -> Json {
    object(keys.into_iter().zip(values.map(Json::clone)))
}
