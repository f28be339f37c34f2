//! One metric against another, with the rows that no other beats on both.

use itertools::Itertools;
use odesweep_sweeps::report::{Goal, Spread};
use plotters::prelude::*;

use super::axis::Axis;
use super::canvas::{Area, Drawn, Figure, Legend, chart, colour, marker, px};
use super::{Drawing, Plot};
use crate::{AnalysisError, Estimate, notes};

/// A row's place among those drawn, and its two estimates.
type Point = (usize, [Estimate; 2]);

impl Drawing<'_> {
    pub(super) fn scatter(
        &self,
        x: &String,
        names: &[String],
    ) -> Result<Option<Plot>, AnalysisError> {
        let conditions = || self.rows.iter().map(|(_, row)| row.condition);
        let metrics = names.iter().chain([x]).cloned().collect();
        let estimates = self.selection.samples(conditions().unique(), metrics)?.estimates()?;
        let points = |y: &str| {
            let both =
                |condition| Some([estimates.get(x, condition)?, estimates.get(y, condition)?]);
            let points = conditions().enumerate().filter_map(|(row, it)| Some((row, both(it)?)));
            points.filter(|(_, [_, y])| y.mean > 0.0 || !self.plot.is_logarithmic).collect_vec()
        };
        let panels =
            names.iter().map(|y| (y, points(y))).filter(|(_, it)| !it.is_empty()).collect_vec();
        if panels.is_empty() {
            return Ok(None);
        }
        let seeds = |row| {
            panels
                .iter()
                .flat_map(|(_, it)| it)
                .filter(|it| it.0 == row)
                .map(|(_, [x, y])| x.n.min(y.n))
                .max()
        };
        let legend = (0..self.rows.len())
            .map(|row| self.entry(row, seeds(row).unwrap_or(0), u64::MAX))
            .collect_vec();
        let size = if panels.len() == 1 { [640, 400] } else { [480, 340] };
        let figure = Figure {
            title: self.plot.title.as_deref(),
            panels: panels.len(),
            columns: 2,
            size,
            legend: Legend::Points(&legend),
        };
        let spread = self.selection.layout.spread;
        let svg = figure.draw(|index, area| {
            let (y, points) = &panels[index];
            draw(
                area,
                [x, y].map(|it| self.heading(it)),
                points,
                &self.front([x, y], points),
                spread,
                self.plot.is_logarithmic,
            )
        })?;
        let caption = format!(
            "Mean ± {} over seeds. The grey line joins the rows with all their seeds that no other beats on both axes.",
            notes::spread(spread)
        );
        Ok(Some(Plot { caption, svg }))
    }

    /// The Pareto front, from the best on the horizontal axis. Times from different processors have none.
    fn front(&self, names: [&str; 2], points: &[Point]) -> Vec<(f64, f64)> {
        let goal = |name: &str| {
            let conditions = self.rows.iter().map(|(_, row)| row.condition);
            let column = self.selection.layout.columns.iter().find(|column| column.name == name);
            column
                .map_or(Goal::of(name), |column| column.best)
                .filter(|_| self.selection.can_rank(name, conditions))
        };
        let Some((across, up)) = goal(names[0]).zip(goal(names[1])) else { return Vec::new() };
        let seeds = self.selection.results.sweep().plan().seeds;
        let whole = points.iter().filter(|(_, both)| both.iter().all(|it| it.n == seeds));
        let losses = |&(x, y): &(f64, f64)| [across.as_loss(x), up.as_loss(y)];
        let mut means = whole.map(|(_, [x, y])| (x.mean, y.mean)).collect_vec();
        means.sort_by(|a, b| losses(a).partial_cmp(&losses(b)).expect("means are finite"));
        means.dedup_by(|next, kept| losses(next)[1] >= losses(kept)[1]);
        means
    }
}

fn draw(
    area: &Area,
    names: [&str; 2],
    points: &[Point],
    front: &[(f64, f64)],
    spread: Spread,
    is_logarithmic: bool,
) -> Drawn {
    let ends =
        |it: Estimate| [-1.0, 1.0].map(|side| it.mean + side * it.spread(spread).unwrap_or(0.0));
    let axis = |which: usize, is_logarithmic| {
        Axis::over(points.iter().flat_map(|(_, both)| ends(both[which])), is_logarithmic)
    };
    let mut chart = chart(area, (names[0], axis(0, false)), (names[1], axis(1, is_logarithmic)))?;
    chart
        .draw_series(LineSeries::new(front.iter().copied(), BLACK.mix(0.3).stroke_width(px(2))))?;
    for &(row, [x, y]) in points {
        let bars = [ends(x).map(|it| (it, y.mean)), ends(y).map(|it| (x.mean, it))];
        chart.draw_series(
            bars.map(|bar| PathElement::new(bar, colour(row).mix(0.5).stroke_width(px(1)))),
        )?;
        chart.draw_series([Circle::new((x.mean, y.mean), px(5), marker(row))])?;
    }
    Ok(())
}
