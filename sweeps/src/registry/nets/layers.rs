//! A list of layers as it is written, and what it comes to under a network's options.

use itertools::Itertools;

use super::SIZE;
use crate::error::{Checked, Origin, Problem};
use crate::registry::Range;
use crate::value::{Data, Value};
use crate::yaml::{Content, Node};
use crate::{Layer, Width};

const MAX_LAYERS: usize = 1000;

pub(crate) const ACTIVATIONS: &[&str] =
    &["tanh", "relu", "leaky_relu", "elu", "sigmoid", "softplus", "hardtanh", "identity"];
pub(crate) const PLAIN: [(&str, Layer); 3] =
    [("time", Layer::Time), ("gate", Layer::Gate), ("mean_pool", Layer::MeanPool)];
const WIDTHS: [(&str, Width); 2] = [("state", Width::State), ("output", Width::Output)];

pub(crate) const DENSE: [&str; 1] = ["dense"];
pub(crate) const CONV: [&str; 4] = ["conv", "kernel", "stride", "padding"];
pub(crate) const GROUP_NORM: [&str; 1] = ["group_norm"];
pub(crate) const REPEAT: [&str; 2] = ["repeat", "of"];

/// Each with the place where it is written.
pub(super) type Layers = Vec<(Layer, Origin)>;

pub(super) fn is_keyword(word: &str) -> bool {
    let mut keywords = PLAIN.map(|(name, _)| name).into_iter().chain(WIDTHS.map(|(name, _)| name));
    ACTIVATIONS.contains(&word) || keywords.contains(&word)
}

/// `chosen` has the values of the options that the layers can name.
pub(super) fn read(list: &Node, chosen: &Value) -> Checked<Layers> {
    let mut layers = Layers::new();
    for node in list.some_items("layers")? {
        let (stretch, times) = match node.get(REPEAT[0]) {
            Some(times) => {
                let [_, of] = node.fields("a layer", REPEAT)?;
                let of = of.ok_or_else(|| node.missing("`repeat`", "of"))?;
                (read(of, chosen)?, size(times, "repeat", SIZE, chosen)?)
            }
            None => (vec![(layer(node, chosen)?, node.origin)], 1),
        };
        let count = layers.len() + stretch.len() * times;
        if count > MAX_LAYERS {
            let (count, limit) = (count as u64, MAX_LAYERS as u64);
            return Err(
                Problem::TooMany { what: "layers in a network", count, limit }.at(node.origin)
            );
        }
        layers.extend(stretch.repeat(times));
    }
    Ok(layers)
}

fn layer(node: &Node, chosen: &Value) -> Checked<Layer> {
    if !matches!(node.content, Content::Map(_)) {
        let activation = |word: &Value| Some(Layer::Activation(word.as_variant()?));
        let named = ACTIVATIONS.iter().map(|&name| (name, Value::unwritten(Data::Name(name))));
        let activations = named.chain(chosen.options.iter().cloned());
        let activations = activations.filter_map(|(name, word)| Some((name, activation(&word)?)));
        return node.one_of("layer", &activations.chain(PLAIN).collect_vec());
    }
    if let Some(channels) = node.get(CONV[0]) {
        let [_, kernel, stride, padding] = node.fields("a layer", CONV)?;
        let or = |node: Option<&Node>, key, range, usual| {
            node.map_or(Ok(usual), |node| size(node, key, range, chosen))
        };
        let kernel = or(kernel, "kernel", SIZE, 3)?;
        return Ok(Layer::Conv {
            channels: width(channels, "conv", chosen)?,
            kernel,
            stride: or(stride, "stride", SIZE, 1)?,
            padding: or(padding, "padding", Range::whole(0, kernel as u64 - 1), kernel / 2)?,
        });
    }
    match node.fields("a layer", [DENSE[0], GROUP_NORM[0], CONV[0], REPEAT[0]])? {
        [Some(units), None, ..] => width(units, "dense", chosen).map(Layer::Dense),
        [None, Some(groups), ..] => size(groups, "group_norm", SIZE, chosen).map(Layer::GroupNorm),
        _ => Err(node.expected("layers", "one layer to each item, such as `{dense: 32}`")),
    }
}

/// The options that are numbers.
fn sizes(chosen: &Value) -> impl Iterator<Item = (&'static str, usize)> {
    chosen.options.iter().filter_map(|(name, value)| Some((*name, value.as_number()? as usize)))
}

fn size(node: &Node, key: &str, range: Range, chosen: &Value) -> Checked<usize> {
    match node.content {
        Content::Text(_) if node.as_number().is_none() => {
            node.one_of("option", &sizes(chosen).collect_vec())
        }
        _ => Ok(range.check(node, key)? as usize),
    }
}

fn width(node: &Node, key: &str, chosen: &Value) -> Checked<Width> {
    match node.content {
        Content::Text(_) if node.as_number().is_none() => {
            let fixed = sizes(chosen).map(|(name, size)| (name, Width::Fixed(size)));
            node.one_of("width", &fixed.chain(WIDTHS).collect_vec())
        }
        _ => size(node, key, SIZE, chosen).map(Width::Fixed),
    }
}
