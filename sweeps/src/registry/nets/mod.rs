//! A sweep's own networks: each is a choice with options, for `field`, `stem` or `head`.

pub(crate) mod layers;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;

use self::layers::{ACTIVATIONS, Layers};
use super::{Description, Family, Kind, Range, Registry, Setting, lasting};
use crate::error::{Checked, Origin, Problem};
use crate::value::Value;
use crate::yaml::{Content, Entry, Node};
use crate::{Layer, Nets, Settings};

/// The name of the task's own network.
pub(crate) const OWN: &str = "default";

/// A width, or anything else that an option counts.
pub(crate) const SIZE: Range = Range::whole(1, 16_384);

/// Says whether a training's networks fit their inputs and outputs.
pub trait ShapeCheck: Debug + Send + Sync {
    /// The first layer that does not fit.
    fn misfit(&self, settings: &Settings) -> Option<Misfit>;
}

/// A layer that does not fit.
#[derive(Debug, Clone)]
pub struct Misfit {
    /// `field`, `stem` or `head`.
    pub site: String,
    /// Its position, from 0.
    pub layer: usize,
    /// What is wrong.
    pub problem: String,
}

#[derive(Debug, Clone)]
pub(super) struct Net {
    pub(super) description: Description,
    layers: Node,
}

/// A setting whose value is a network.
pub(super) const fn site(name: &'static str, own: &'static Description) -> Setting {
    Setting::new(name, Kind::Choice(Family::Nets(own))).or_named(OWN)
}

impl Registry {
    /// Adds the networks under a sweep's `nets`.
    pub(crate) fn with_nets_of(mut self, root: &Node) -> Checked<Self> {
        for entry in root.get("nets").map_or(Ok(&[][..]), |nets| nets.entries("nets"))? {
            let net = self.parse_net(entry)?;
            layers::read(&net.layers, &self.blank(net.description.options))?;
            self.nets.push(net);
        }
        Ok(self)
    }

    fn parse_net(&self, Entry { key, origin, value }: &Entry) -> Checked<Net> {
        let names = self.nets.iter().map(|net| net.description.name);
        if names.chain([OWN]).any(|name| name.eq_ignore_ascii_case(key)) {
            return Err(Problem::Duplicate { what: "the network", name: key.clone() }.at(*origin));
        }
        let [options, layers] = match value.content {
            Content::Map(_) => value.fields(key, ["options", "layers"])?,
            _ => [None, Some(value)],
        };
        let options = options.map_or(Ok(&[][..]), |options| options.entries("options"))?;
        let options = options.iter().map(|option| self.parse_option(option)).try_collect()?;
        Ok(Net {
            description: Description::new(lasting(key), lasting_options(options)),
            layers: layers.ok_or_else(|| value.missing(&format!("`{key}`"), "layers"))?.clone(),
        })
    }

    /// An option is a size or an activation, as its default is.
    fn parse_option(&self, Entry { key, origin, value }: &Entry) -> Checked<Setting> {
        if key == "name" || key.contains('.') || layers::is_keyword(key) {
            return Err(
                Problem::Impossible(format!("an option cannot be called `{key}`")).at(*origin)
            );
        }
        let mut namesakes = self.nets.iter().flat_map(|net| net.description.options);
        let is_size = match namesakes.find(|option| option.name == key) {
            Some(earlier) => matches!(earlier.kind, Kind::Number(_)),
            None => key == "width" || !matches!(value.content, Content::Text(_)),
        };
        if matches!(value.content, Content::List(_)) {
            let expected = format!("one default; an axis goes under `grid`, as `field.{key}`");
            return Err(value.expected(key, expected));
        }
        Ok(if is_size {
            Setting::number(lasting(key), SIZE).or(SIZE.check(value, key)?)
        } else {
            let words = ACTIVATIONS.iter().map(|word| (*word, *word)).collect_vec();
            Setting::word(lasting(key), ACTIVATIONS).or_named(value.one_of("activation", &words)?)
        })
    }

    /// The layers of a checked choice. The task's own network has none.
    fn layers(&self, chosen: &Value) -> Checked<Layers> {
        let net = self.nets.iter().find(|net| net.description.name == chosen.name());
        net.map_or(Ok(Vec::new()), |net| layers::read(&net.layers, chosen))
    }
}

/// Options that last as long as those in descriptions. Each list is stored once.
fn lasting_options(options: Vec<Setting>) -> &'static [Setting] {
    static LISTS: Mutex<BTreeMap<String, &[Setting]>> = Mutex::new(BTreeMap::new());
    let mut lists = LISTS.lock().unwrap_or_else(PoisonError::into_inner);
    lists.entry(format!("{options:?}")).or_insert_with(|| options.leak())
}

pub(super) fn resolve(point: &Value, registry: &Registry) -> Checked<Nets> {
    let task = &registry.task(point["task"].name()).task;
    let at = |site| -> Checked<Vec<Layer>> {
        let layers = registry.layers(&point[site])?;
        let refuse = |message, origin: Origin| Err(Problem::Impossible(message).at(origin));
        match layers.iter().find(|(layer, _)| *layer == Layer::Time) {
            _ if !layers.is_empty() && !task.sites.contains(&site) => {
                let name = task.description.name;
                refuse(
                    format!("the task `{name}` takes no `{site}` from `nets`"),
                    point[site].origin,
                )
            }
            Some(&(_, origin)) if site != "field" => {
                refuse(format!("only a field sees the time, and this is a `{site}`"), origin)
            }
            _ => Ok(layers.into_iter().map(|(layer, _)| layer).collect()),
        }
    };
    Ok(Nets { stem: at("stem")?, field: at("field")?, head: at("head")? })
}

/// Blames the layer as it is written. Where that is one of the task's own, a stem has changed its input.
pub(crate) fn check_shapes(point: &Value, settings: &Settings, registry: &Registry) -> Checked<()> {
    let check = registry.shape_check.as_ref().filter(|_| settings.nets != Nets::default());
    let Some(Misfit { site, layer, problem }) = check.and_then(|check| check.misfit(settings))
    else {
        return Ok(());
    };
    let (model, task) = (&point["model"], &settings.task.name);
    let layers = registry.layers(&point[site.as_str()])?;
    let (what, origin) = match layers.get(layer) {
        Some(&(_, origin)) => (format!("this layer does not fit the {site}"), origin),
        None => (format!("this stem does not fit the task's own {site}"), point["stem"].origin),
    };
    Err(Problem::Impossible(format!("{what} of `{model}` on `{task}`: {problem}")).at(origin))
}
