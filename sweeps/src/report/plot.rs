//! A table's `plots`, which draw its rows.

use itertools::Itertools;

use super::Catalogue;
use crate::error::{Checked, Origin, Problem};
use crate::registry::Registry;
use crate::selector::Selector;
use crate::yaml::Node;

pub(crate) const KEYS: [&str; 6] = ["title", "x", "y", "show", "scale", "where"];
pub(crate) const PICTURES: [(&str, Picture); 3] =
    [("shares", Picture::Shares), ("positions", Picture::Positions), ("density", Picture::Density)];
pub(crate) const SCALES: [(&str, bool); 2] = [("linear", false), ("log", true)];

const MAX_PANELS: usize = 12;

/// A plot without its numbers.
#[derive(Debug, Clone, PartialEq)]
pub struct PlotLayout {
    /// Its `title`, if it has one.
    pub title: Option<String>,
    /// What it draws.
    pub subject: Subject,
    /// Whether the vertical axes are logarithmic.
    pub is_logarithmic: bool,
    /// The rows of its table that it draws.
    pub rows: Vec<usize>,
}

/// What a plot draws.
#[derive(Debug, Clone, PartialEq)]
pub enum Subject {
    /// A panel for each metric or series, with a line for each row.
    Lines(Along, Vec<String>),
    /// A panel for each metric against the first, with a point for each row.
    Against(String, Vec<String>),
    /// Something with no axes to choose.
    Picture(Picture),
}

/// What runs along the horizontal axis of lines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Along {
    /// The epochs of a curve.
    Epoch,
    /// The seconds that those took to train.
    Time,
    /// The index of a series.
    Index,
}

/// A plot under `show`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Picture {
    /// The fraction of the batches that each integrator got.
    Shares,
    /// The test points on their way through the block.
    Positions,
    /// A flow's density over the plane.
    Density,
}

#[derive(Debug)]
pub(super) struct PlotSpec {
    pub(super) selector: Option<Selector>,
    /// Where it asks for a metric that only `evaluate_every` puts on the curves.
    pub(super) evaluated: Option<Origin>,
    /// The plot, with no rows yet.
    pub(super) plot: PlotLayout,
}

impl PlotSpec {
    pub(super) fn parse(node: &Node, catalogue: &Catalogue, registry: &Registry) -> Checked<Self> {
        let [title, x, y, show, scale, selector] = node.fields("plots", KEYS)?;
        let mut evaluated = None;
        let subject = match (x, y, show) {
            (None, None, Some(show)) => Subject::Picture(show.one_of("show", &PICTURES)?),
            (x, Some(y), None) => {
                let names = y.some_items("y")?;
                if names.len() > MAX_PANELS {
                    let (count, limit) = (names.len() as u64, MAX_PANELS as u64);
                    return Err(Problem::TooMany { what: "panels", count, limit }.at(y.origin));
                }
                let checked = |node: &Node, is_on_a_curve: bool| {
                    let name = node.text("a plot")?;
                    if is_on_a_curve {
                        catalogue.check_on_a_curve(&name, node.origin, registry)?;
                    } else {
                        catalogue.check(&name, node.origin, &[], registry)?;
                    }
                    Ok(name)
                };
                let word = x.map(|x| x.text("x")).transpose()?;
                match word.as_deref().unwrap_or("epoch") {
                    "index" => Subject::Lines(
                        Along::Index,
                        names.iter().map(|it| it.text("y")).try_collect()?,
                    ),
                    word @ ("epoch" | "time") => {
                        let names: Vec<_> =
                            names.iter().map(|it| checked(it, true)).try_collect()?;
                        evaluated =
                            names.iter().any(|it| catalogue.is_evaluated(it)).then_some(y.origin);
                        Subject::Lines(
                            if word == "time" { Along::Time } else { Along::Epoch },
                            names,
                        )
                    }
                    _ => Subject::Against(
                        checked(x.unwrap_or(node), false)?,
                        names.iter().map(|it| checked(it, false)).try_collect()?,
                    ),
                }
            }
            _ => {
                let message = "a plot has either `y`, with or without `x`, or `show`";
                return Err(Problem::Impossible(message.to_owned()).at(node.origin));
            }
        };
        let plot = PlotLayout {
            title: title.map(|title| title.text("title")).transpose()?,
            subject,
            is_logarithmic: scale.map_or(Ok(false), |scale| scale.one_of("scale", &SCALES))?,
            rows: Vec::new(),
        };
        let selector = selector.map(|it| Selector::parse(it, "where", registry)).transpose()?;
        Ok(Self { selector, evaluated, plot })
    }

    /// What a sweep draws when it names no plot.
    pub(super) fn usual(catalogue: &Catalogue) -> Self {
        let names: &[_] =
            if catalogue.is_open { &["loss"] } else { &["train_loss", "nfe_forward"] };
        let subject = Subject::Lines(Along::Epoch, names.iter().map(|&it| it.to_owned()).collect());
        let plot = PlotLayout { title: None, subject, is_logarithmic: false, rows: Vec::new() };
        Self { selector: None, evaluated: None, plot }
    }
}
