//! Points drawn from distributions. The file alone fixes each, whatever their number.

use itertools::Itertools;

use super::Section;
use crate::error::{Checked, Origin, Problem};
use crate::identity::digest;
use crate::path::Path;
use crate::registry::{Kind, Range, Registry, Setting};
use crate::space::Space;
use crate::value::{Data, Value};
use crate::yaml::Node;

/// The lengths of the Sobol sequences, and how many there are.
const MAX_COUNT: u64 = 1 << 16;
const MAX_AXES: usize = sobol_burley::NUM_DIMENSIONS as usize;

/// Of a range's width. More would only lengthen labels, and let two machines' `exp` disagree.
const DIGITS: i32 = 5;

#[derive(Debug, Clone)]
pub(crate) struct Sample {
    /// Sorted by name, since that decides each one's Sobol dimension.
    pub(crate) keys: Vec<(Path, Origin)>,
    pub(super) count: u32,
    is_sobol: bool,
    seed: u32,
    distributions: Vec<Distribution>,
}

#[derive(Debug, Clone)]
enum Distribution {
    Choice(Space),
    Between { ends: [f64; 2], is_logarithmic: bool, is_whole: bool, is_for_a_program: bool },
}

impl Sample {
    pub(crate) const KEYS: [&str; 4] = ["method", "count", "seed", "axes"];
    pub(crate) const METHODS: [(&str, bool); 2] = [("sobol", true), ("random", false)];
    pub(crate) const RANGES: [&str; 3] = ["uniform", "log_uniform", "integer"];

    pub(crate) fn parse(node: &Node, registry: &Registry) -> Checked<Self> {
        let [method, count, seed, axes] = node.fields("sample", Self::KEYS)?;
        let count = count.ok_or_else(|| node.missing("`sample`", "count"))?;
        let seeds = Range::whole(0, u32::MAX.into());
        let mut sample = Self {
            keys: Vec::new(),
            count: Range::whole(1, MAX_COUNT).check(count, "count")? as u32,
            is_sobol: method.map_or(Ok(true), |method| method.one_of("method", &Self::METHODS))?,
            seed: seed.map_or(Ok(0.0), |seed| seeds.check(seed, "seed"))? as u32,
            distributions: Vec::new(),
        };
        let axes = axes.ok_or_else(|| node.missing("`sample`", "axes"))?.entries("axes")?;
        if axes.len() > MAX_AXES {
            let (count, limit) = (axes.len() as u64, MAX_AXES as u64);
            return Err(Problem::TooMany { what: "sampled axes", count, limit }.at(node.origin));
        }
        for axis in axes.iter().sorted_by_key(|axis| &axis.key) {
            let (path, setting) = Section::Grid.admit(&axis.key, axis.origin, registry)?;
            sample.distributions.push(Distribution::parse(&axis.value, setting, registry)?);
            sample.keys.push((path, axis.origin));
        }
        Ok(sample)
    }

    /// The value of each axis at one point.
    pub(super) fn draw(&self, index: u64) -> impl Iterator<Item = Value> {
        let axes = self.keys.iter().zip(&self.distributions).zip(0..);
        axes.map(move |(((path, origin), distribution), dimension)| {
            let quantile = if self.is_sobol {
                sobol_burley::sample(index as u32, dimension, self.seed).into()
            } else {
                let bits = digest(format!("{} {path} {index}", self.seed).as_bytes());
                f64::from(bits as u32) / 2_f64.powi(32)
            };
            distribution.at(quantile, *origin)
        })
    }
}

impl Distribution {
    fn parse(node: &Node, setting: Setting, registry: &Registry) -> Checked<Self> {
        let [uniform, log_uniform, integer] = Sample::RANGES;
        node.fields(setting.name, [uniform, log_uniform, integer, "choice"])?;
        let [written] = node.entries(setting.name)? else {
            let expected = "one distribution, such as `{log_uniform: [1e-4, 1e-2]}`";
            return Err(node.expected(setting.name, expected));
        };
        let (name, ends) = (written.key.as_str(), &written.value);
        let range = match setting.kind {
            _ if name == "choice" => return registry.check(ends, setting).map(Self::Choice),
            Kind::Number(range) | Kind::NumberOr(range, _) => range,
            Kind::Any => Range::ANY,
            _ => return Err(node.expected(setting.name, "a `choice`, since it is not a number")),
        };
        let range = Range { whole: range.whole || name == integer, ..range };
        let [low, high] = ends.items() else { return Err(ends.expected(name, "[low, high]")) };
        let (low, high) = (range.check(low, setting.name)?, range.check(high, setting.name)?);
        let is_logarithmic = name == log_uniform;
        if low >= high || !(high - low).is_finite() || (is_logarithmic && low <= 0.0) {
            let floor = if is_logarithmic { "0 < " } else { "" };
            let message = format!("`{name}` takes [low, high], with {floor}low < high");
            return Err(Problem::Impossible(message).at(ends.origin));
        }
        let is_for_a_program = matches!(setting.kind, Kind::Any);
        Ok(Self::Between {
            ends: [low, high],
            is_logarithmic,
            is_whole: range.whole,
            is_for_a_program,
        })
    }

    /// The value that this fraction of the distribution lies below.
    fn at(&self, quantile: f64, origin: Origin) -> Value {
        match *self {
            Self::Choice(ref values) => values.get((quantile * values.len() as f64) as u64),
            Self::Between { ends: [low, high], is_logarithmic, is_whole, is_for_a_program } => {
                // Each whole number stands for the stretch up to the next.
                let end = high + f64::from(is_whole);
                let (exact, width) = if is_logarithmic {
                    let span = end.ln() - low.ln();
                    let exact = (low.ln() + quantile * span).exp();
                    (exact, exact * span.min(1.0))
                } else {
                    (low + quantile * (end - low), end - low)
                };
                let number = if is_whole { exact.floor() } else { round(exact, width) };
                let data = match number.clamp(low, high) + 0.0 {
                    number if !is_for_a_program => Data::Number(number),
                    number if is_whole => Data::Json((number as i64).into()),
                    number => Data::Json(number.into()),
                };
                Value { origin, data, options: Vec::new() }
            }
        }
    }
}

fn round(number: f64, width: f64) -> f64 {
    let decimals = (DIGITS - 1 - width.log10().floor() as i32).clamp(0, 340) as usize;
    format!("{number:.decimals$}").parse().expect("a number reads back")
}
