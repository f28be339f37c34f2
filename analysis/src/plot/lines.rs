//! Means along epochs, time or a series, with a band over the seeds.

use std::collections::BTreeMap;

use itertools::Itertools;
use odesweep_sweeps::report::{Along, Candidate};
use plotters::prelude::*;

use super::axis::Axis;
use super::canvas::{Area, Drawn, Figure, Legend, chart, colour, is_repeat, px};
use super::{Drawing, MAX_SEEDS, Plot, seeds};
use crate::hardware::is_time;
use crate::{AnalysisError, Curve, Estimate, Record, notes};

/// A longer line is thinned, which at this size looks the same.
const MAX_POINTS: usize = 600;
/// Of a single training's metrics.
const MAX_PANELS: usize = 12;

#[derive(Default)]
struct Line {
    /// Each with its mean, and the band's half width.
    points: Vec<(f64, f64, f64)>,
    /// The fewest that any point has.
    seeds: u64,
}

impl Drawing<'_> {
    pub(super) fn lines(
        &self,
        along: Along,
        names: &[String],
    ) -> Result<Option<Plot>, AnalysisError> {
        let lines =
            |name| self.rows.iter().map(|(_, row)| self.line(row, along, name)).collect_vec();
        let panels = names.iter().map(|name| (name, lines(name)));
        let panels =
            panels.filter(|(_, lines)| lines.iter().any(|line| line.seeds > 0)).collect_vec();
        if panels.is_empty() {
            return Ok(None);
        }
        let all = self.selection.results.sweep().plan().seeds;
        let counted =
            |row: usize| panels.iter().map(|(_, lines)| lines[row].seeds).max().unwrap_or(0);
        let legend =
            (0..self.rows.len()).map(|row| self.entry(row, counted(row), MAX_SEEDS as u64));
        let legend = legend.filter(|it| !it.is_empty()).collect_vec();
        let x = match along {
            Along::Epoch => "epoch",
            Along::Time => "seconds of training",
            Along::Index => "index",
        };
        let size = if panels.len() == 1 { [640, 360] } else { [480, 300] };
        let (title, columns) = (self.plot.title.as_deref(), 2);
        let svg =
            Figure { title, panels: panels.len(), columns, size, legend: Legend::Lines(&legend) }
                .draw(|index, area| {
                draw(
                    area,
                    [x, self.heading(panels[index].0)],
                    &panels[index].1,
                    self.plot.is_logarithmic,
                )
            })?;
        let spread = notes::spread(self.selection.layout.spread);
        let which = if all > MAX_SEEDS as u64 {
            format!("the first {MAX_SEEDS} seeds")
        } else {
            "seeds".into()
        };
        let mut caption = format!("Mean ± {spread} over {which}.");
        if along == Along::Time || names.iter().any(|name| is_time(name)) {
            let results = self.selection.results;
            let timers = self
                .rows
                .iter()
                .filter_map(|(_, row)| results.commonest_timer(seeds(results, row), "", true));
            let timers = timers.filter(|it| !it.is_empty()).unique().join(" or ");
            caption.extend(
                (!timers.is_empty()).then(|| format!(" Each line's times are from {timers}.")),
            );
        }
        Ok(Some(Plot { caption, svg }))
    }

    fn line(&self, row: &Candidate, along: Along, name: &str) -> Line {
        let results = self.selection.results;
        let timer = results.commonest_timer(seeds(results, row), name, true);
        let counts = |record: &&Record| {
            !(along == Along::Time || is_time(name))
                || (timer.is_some() && results.timer(record, name, true) == timer)
        };
        let mut samples = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for curve in
            seeds(results, row).filter(counts).filter_map(|it| results.curves.get(&it.training))
        {
            for (index, point) in points(curve, along, name) {
                samples.entry(index).or_default().extend([point]);
            }
        }
        let spread = self.selection.layout.spread;
        let estimates =
            samples.values().filter_map(|(xs, ys)| Estimate::of(xs).zip(Estimate::of(ys)));
        let point =
            |(x, y): (Estimate, Estimate)| (x.mean, y.mean, y.spread(spread).unwrap_or(0.0));
        let seeds = estimates.clone().map(|(_, y)| y.n).min().unwrap_or(0);
        Line { points: estimates.map(point).collect(), seeds }
    }
}

/// Each under the epoch or the index by which seeds are averaged.
fn points(curve: &Curve, along: Along, name: &str) -> Vec<(usize, (f64, f64))> {
    let epochs = curve.points(name).into_iter();
    match along {
        Along::Epoch => epochs.map(|(epoch, y)| (epoch as usize, (epoch.into(), y))).collect(),
        Along::Time => {
            let times = BTreeMap::from_iter(curve.points("train_seconds"));
            epochs
                .filter_map(|(epoch, y)| Some((epoch as usize, (*times.get(&epoch)?, y))))
                .collect()
        }
        Along::Index => curve
            .series(name)
            .into_iter()
            .flatten()
            .map(|(&index, &y)| (index, (index as f64, y)))
            .collect(),
    }
}

fn draw(area: &Area, [x_name, y_name]: [&str; 2], lines: &[Line], is_logarithmic: bool) -> Drawn {
    let all = || lines.iter().flat_map(|line| &line.points);
    // On a logarithmic axis, a band that comes close to 0 would squeeze the lines together.
    let ends =
        all().flat_map(|&(_, y, half)| [if is_logarithmic { y } else { y - half }, y + half]);
    let (x_axis, y_axis) =
        (Axis::over(all().map(|it| it.0), false), Axis::over(ends, is_logarithmic));
    let mut chart = chart(area, (x_name, x_axis), (y_name, y_axis))?;
    let shown = lines.iter().map(|Line { points, .. }| {
        let thinned = points.iter().rev().step_by(points.len().div_ceil(MAX_POINTS).max(1)).rev();
        thinned.copied().filter(|&(_, y, _)| y_axis.can_show(y)).collect_vec()
    });
    let shown = shown.collect_vec();
    for (index, points) in shown.iter().enumerate().filter(|(_, it)| it.iter().any(|it| it.2 > 0.0))
    {
        let upper = points.iter().map(|&(x, y, half)| (x, y + half));
        let outline = upper.chain(points.iter().rev().map(|&(x, y, half)| (x, y - half)));
        chart.draw_series([Polygon::new(outline.collect_vec(), colour(index).mix(0.13))])?;
    }
    for (index, points) in shown.iter().enumerate() {
        let (means, style) =
            (points.iter().map(|&(x, y, _)| (x, y)), colour(index).stroke_width(px(3) / 2));
        match points.len() {
            1 => chart.draw_series(means.map(|mean| Circle::new(mean, px(3), style.filled())))?,
            _ if is_repeat(index) => {
                chart.draw_series(DashedLineSeries::new(means, px(6), px(3), style))?
            }
            _ => chart.draw_series(LineSeries::new(means, style))?,
        };
    }
    Ok(())
}

impl Curve {
    /// Its first metrics by epoch, once it has any.
    pub fn plot(&self) -> Result<Option<Plot>, AnalysisError> {
        let names = self.names().take(MAX_PANELS).collect_vec();
        let figure = Figure {
            title: None,
            panels: names.len(),
            columns: 3,
            size: [380, 220],
            legend: Legend::NONE,
        };
        let panel = |index: usize, area: &Area| {
            let points =
                self.points(names[index]).into_iter().map(|(epoch, y)| (epoch.into(), y, 0.0));
            draw(
                area,
                ["epoch", names[index]],
                &[Line { points: points.collect(), seeds: 1 }],
                false,
            )
        };
        let svg = (!names.is_empty()).then(|| figure.draw(panel)).transpose()?;
        Ok(svg.map(|svg| Plot { caption: String::new(), svg }))
    }
}
