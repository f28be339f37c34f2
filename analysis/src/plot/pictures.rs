//! What one seed of each row did in the plane: where it moved the points, and where it put the mass.

use std::collections::BTreeMap;

use itertools::Itertools;
use plotters::coord::ranged1d::Ranged;
use plotters::prelude::*;

use super::axis::Axis;
use super::canvas::{Area, Drawn, Figure, Legend, at, colour, font, px, shortened};
use super::{Drawing, Plot, seeds};
use crate::{AnalysisError, Curve};

/// Of a panel, in pixels, and of the line above it.
const SIDE: u32 = 150;
const LARGE_SIDE: u32 = 230;
const HEADING: u32 = 20;

/// Fainter cells of a density are left white.
const FAINTEST: f64 = 0.01;

impl Drawing<'_> {
    pub(super) fn positions(&self) -> Result<Option<Plot>, AnalysisError> {
        let rows = self.first_curves_with("position.0.0");
        let Some((_, first)) = rows.first() else { return Ok(None) };
        let frames = (0..)
            .take_while(|frame| first.series(&format!("position.{frame}.0")).is_some())
            .count();
        let (title, size) = (self.plot.title.as_deref(), [SIDE, SIDE + HEADING]);
        let figure = Figure {
            title,
            panels: rows.len() * frames,
            columns: frames,
            size,
            legend: Legend::NONE,
        };
        let svg = figure.draw(|index, area| {
            let ((label, curve), frame) = (rows[index / frames], index % frames);
            let heading = if frame == 0 { shortened(label, 100) } else { String::new() };
            draw_points(&framed(area, &heading)?, curve, frame)
        })?;
        let caption = "The first seed's test points at evenly spaced times, by class. \
                       Each panel shows the first two channels, to its own scale.";
        Ok(Some(Plot { caption: caption.to_owned(), svg }))
    }

    pub(super) fn densities(&self) -> Result<Option<Plot>, AnalysisError> {
        let rows = self.first_curves_with("density");
        let grids = rows.iter().filter_map(|(_, curve)| curve.series("density")).collect_vec();
        let Some(&peak) = grids.iter().flat_map(|grid| grid.values()).max_by(|a, b| a.total_cmp(b))
        else {
            return Ok(None);
        };
        let (title, size) = (self.plot.title.as_deref(), [LARGE_SIDE, LARGE_SIDE + HEADING]);
        let svg = Figure { title, panels: rows.len(), columns: 5, size, legend: Legend::NONE }
            .draw(|index, area| {
                draw_density(&framed(area, &shortened(rows[index].0, 30))?, grids[index], peak)
            })?;
        // Smoothed edges would show as seams between the cells.
        let svg = svg.replacen("<svg ", "<svg shape-rendering=\"crispEdges\" ", 1);
        let caption =
            format!("The first seed's density, from 0 in white to {peak:.2} in full colour.");
        Ok(Some(Plot { caption, svg }))
    }

    /// For each row, its label and its first seed that recorded a series.
    fn first_curves_with(&self, series: &str) -> Vec<(&str, &Curve)> {
        let results = self.selection.results;
        let first = self.rows.iter().filter_map(|(label, row)| {
            let mut curves = seeds(results, row).filter_map(|it| results.curves.get(&it.training));
            Some((label.as_str(), curves.find(|curve| curve.series(series).is_some())?))
        });
        first.collect()
    }
}

/// Writes a heading, and gives the square under it.
fn framed<'a>(area: &Area<'a>, heading: &str) -> Drawn<Area<'a>> {
    area.draw_text(heading, &font(12), at(6, 6))?;
    let square = area.margin(px(HEADING + 3), px(3), px(3), px(3));
    let (width, height) = square.dim_in_pixel();
    square.draw(&Rectangle::new(
        [(0, 0), (width as i32, height as i32)],
        BLACK.mix(0.25).stroke_width(px(1)),
    ))?;
    Ok(square)
}

fn draw_points(area: &Area, curve: &Curve, frame: usize) -> Drawn {
    let value = |series: &str, point| curve.series(series)?.get(point).copied();
    let [x, y] = [0, 1].map(|channel| format!("position.{frame}.{channel}"));
    let labels = curve.series("label").into_iter().flatten();
    let points = labels.filter_map(|(point, &label)| {
        Some((value(&x, point)?, value(&y, point).unwrap_or(0.0), label))
    });
    let points = points.collect_vec();
    let axes = [
        Axis::over(points.iter().map(|it| it.0), false),
        Axis::over(points.iter().map(|it| it.1), false),
    ];
    // Both axes get the longer one's span, so that shapes are true.
    let ranges = axes.map(|axis| axis.range());
    let half = ranges.iter().map(|range| (range.end - range.start) / 2.0).fold(0.0, f64::max);
    let [x, y] = ranges
        .map(|it| f64::midpoint(it.start, it.end))
        .map(|it| Axis::between(it - half, it + half));
    let mut chart = ChartBuilder::on(area).build_cartesian_2d(x, y)?;
    let dot = |&(x, y, label): &(f64, f64, f64)| {
        Circle::new((x, y), px(2), colour(usize::from(label > 0.0)).filled())
    };
    chart.draw_series(points.iter().map(dot)).map(drop)
}

/// A grid is a square, row by row from the bottom left.
fn draw_density(area: &Area, grid: &BTreeMap<usize, f64>, peak: f64) -> Drawn {
    let side = grid.keys().last().map_or(0, |last| last.isqrt() + 1);
    let mut chart = ChartBuilder::on(area).build_cartesian_2d(0..side, 0..side)?;
    let cells =
        grid.iter().filter(|(_, density)| **density > FAINTEST * peak).map(|(index, density)| {
            let (x, y, RGBColor(red, green, blue)) = (index % side, index / side, colour(0));
            let [red, green, blue] =
                [red, green, blue].map(|full| 255 - (f64::from(255 - full) * density / peak) as u8);
            Rectangle::new([(x, y), (x + 1, y + 1)], RGBColor(red, green, blue).filled())
        });
    chart.draw_series(cells).map(drop)
}
