//! The fraction of the batches that each integrator got, as a bar for each row.

use itertools::Itertools;
use plotters::prelude::*;

use super::canvas::{Figure, Legend, at, colour, font, shortened, text_width};
use super::{Drawing, Plot};
use crate::AnalysisError;

const PREFIX: &str = "share.";
/// In pixels.
const BAR: [u32; 2] = [420, 26];

impl Drawing<'_> {
    pub(super) fn shares(&self) -> Result<Option<Plot>, AnalysisError> {
        let metrics =
            self.selection.results.metrics.names().filter(|name| name.starts_with(PREFIX));
        let metrics = metrics.map(str::to_owned).sorted().collect_vec();
        let conditions = self.rows.iter().map(|(_, row)| row.condition).unique();
        let estimates =
            self.selection.samples(conditions, metrics.iter().cloned().collect())?.estimates()?;
        let bars = self.rows.iter().map(|(label, row)| {
            let shares =
                metrics.iter().map(|it| estimates.get(it, row.condition).map_or(0.0, |it| it.mean));
            (shortened(label, 60), shares.collect_vec())
        });
        let bars = bars.filter(|(_, shares)| shares.iter().any(|&share| share > 0.0)).collect_vec();
        let Some(left) = bars.iter().map(|(label, _)| text_width(label) + 24).max() else {
            return Ok(None);
        };

        let legend = metrics.iter().map(|name| name[PREFIX.len()..].to_owned()).collect_vec();
        let size = [left + BAR[0] + 16, BAR[1]];
        let figure = Figure {
            title: self.plot.title.as_deref(),
            panels: bars.len(),
            columns: 1,
            size,
            legend: Legend::Lines(&legend),
        };
        let svg = figure.draw(|index, area| {
            let ((label, shares), mut done) = (&bars[index], 0.0);
            area.draw_text(label, &font(12), at(12, 7))?;
            for (integrator, share) in shares.iter().enumerate().filter(|(_, share)| **share > 0.0)
            {
                let [start, end] =
                    [done, done + share].map(|it| left + (it * f64::from(BAR[0])).round() as u32);
                area.draw(&Rectangle::new(
                    [at(start, 3), at(end, BAR[1] - 3)],
                    colour(integrator).filled(),
                ))?;
                let percent = format!("{:.0}%", 100.0 * share);
                if end - start > text_width(&percent) + 8 {
                    area.draw_text(&percent, &font(11).color(&WHITE), at(start + 5, 8))?;
                }
                done += share;
            }
            Ok(())
        })?;
        Ok(Some(Plot {
            caption: "Share of the test batches, as a mean over seeds.".to_owned(),
            svg,
        }))
    }
}
