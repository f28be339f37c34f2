//! A figure: a title over a grid of panels, with a legend under them.

use plotters::coord::Shift;
use plotters::prelude::*;

use super::axis::Axis;
use crate::printable;

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;
pub(super) type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

/// The library rounds to whole units, so a unit is this many to a pixel.
const FINENESS: u32 = 4;
const FONT: &str = "sans-serif";
const LINE_HEIGHT: u32 = 20;
/// In pixels. Without the font at hand, text can only be estimated.
const CHARACTER_WIDTH: f64 = 7.2;

/// Okabe and Ito's, which colour-blind readers can tell apart, and two more.
const COLOURS: [RGBColor; 9] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(40, 40, 40),
    RGBColor(117, 80, 180),
    RGBColor(140, 100, 60),
];

pub(super) fn colour(index: usize) -> RGBColor {
    COLOURS[index % COLOURS.len()]
}

/// Once the colours have run out, lines are dashed and points hollow.
pub(super) fn is_repeat(index: usize) -> bool {
    index >= COLOURS.len()
}

pub(super) fn marker(index: usize) -> ShapeStyle {
    if is_repeat(index) { colour(index).stroke_width(px(2)) } else { colour(index).filled() }
}

pub(super) const fn px(pixels: u32) -> u32 {
    pixels * FINENESS
}

pub(super) fn font(pixels: u32) -> TextStyle<'static> {
    // The library writes a font's size as 1/1.24 of what it is given.
    (FONT, 1.24 * f64::from(px(pixels))).into()
}

/// In pixels.
pub(super) fn text_width(text: &str) -> u32 {
    (printable(text).chars().count() as f64 * CHARACTER_WIDTH) as u32
}

/// At most `limit` characters.
pub(super) fn shortened(text: &str, limit: usize) -> String {
    let text = printable(text);
    match text.char_indices().nth(limit) {
        Some(_) => text.chars().take(limit - 1).chain(['…']).collect(),
        None => text.into_owned(),
    }
}

pub(super) struct Figure<'a> {
    pub(super) title: Option<&'a str>,
    pub(super) panels: usize,
    pub(super) columns: usize,
    /// Of a panel, in pixels.
    pub(super) size: [u32; 2],
    pub(super) legend: Legend<'a>,
}

/// A label for each [`colour`].
#[derive(Clone, Copy)]
pub(super) enum Legend<'a> {
    Lines(&'a [String]),
    Points(&'a [String]),
}

impl Legend<'_> {
    pub(super) const NONE: Self = Self::Lines(&[]);

    fn draw_key(self, area: &Area, index: usize, x: u32, y: u32) -> Drawn {
        let dash = |start, end| {
            Rectangle::new([at(x + start, y + 7), at(x + end, y + 12)], colour(index).filled())
        };
        match self {
            Self::Points(_) => area.draw(&Circle::new(at(x + 8, y + 10), px(5), marker(index))),
            Self::Lines(_) if is_repeat(index) => {
                area.draw(&dash(0, 6)).and(area.draw(&dash(10, 16)))
            }
            Self::Lines(_) => area.draw(&dash(0, 16)),
        }
    }
}

impl Figure<'_> {
    /// Has `draw` fill each panel, and gives the SVG.
    pub(super) fn draw(&self, mut draw: impl FnMut(usize, &Area) -> Drawn) -> Drawn<String> {
        let columns = self.columns.min(self.panels).max(1);
        let rows = self.panels.div_ceil(columns);
        let width = columns as u32 * self.size[0];
        let (Legend::Lines(labels) | Legend::Points(labels)) = self.legend;
        let legend: Vec<_> =
            labels.iter().map(|it| shortened(it, (width as usize - 60) / 7)).collect();
        let entry = legend.iter().map(|label| text_width(label) + 44).max().unwrap_or(width);
        let abreast = (width.saturating_sub(20) / entry).max(1);
        let top = self.title.map_or(0, |_| LINE_HEIGHT + 8);
        let bottom = top + rows as u32 * self.size[1];
        let height = bottom + (legend.len() as u32).div_ceil(abreast) * LINE_HEIGHT + 6;

        let mut svg = String::new();
        {
            let whole =
                SVGBackend::with_string(&mut svg, (px(width), px(height))).into_drawing_area();
            whole.fill(&WHITE)?;
            if let Some(title) = self.title {
                whole.draw_text(&shortened(title, width as usize / 8), &font(14), at(12, 8))?;
            }
            let grid =
                whole.margin(px(top), px(height - bottom), 0, 0).split_evenly((rows, columns));
            grid.iter()
                .take(self.panels)
                .enumerate()
                .try_for_each(|(index, area)| draw(index, area))?;
            for (label, index) in legend.iter().zip(0..) {
                let (x, y) = (20 + index % abreast * entry, bottom + index / abreast * LINE_HEIGHT);
                self.legend.draw_key(&whole, index as usize, x, y)?;
                whole.draw_text(label, &font(12), at(x + 22, y + 4))?;
            }
            whole.present()?;
        }
        let size = |width, height| format!("width=\"{width}\" height=\"{height}\"");
        Ok(svg.replacen(&size(px(width), px(height)), &size(width, height), 1))
    }
}

pub(super) fn at(x: u32, y: u32) -> (i32, i32) {
    (px(x) as i32, px(y) as i32)
}

/// A panel with named axes and a light grid.
pub(super) fn chart<'a, 'b>(
    area: &'a Area<'b>,
    x: (&str, Axis),
    y: (&str, Axis),
) -> Drawn<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .margin(px(10))
        .margin_right(px(18))
        .x_label_area_size(px(38))
        .y_label_area_size(px(66))
        .build_cartesian_2d(x.1, y.1)?;
    chart
        .configure_mesh()
        .x_desc(shortened(x.0, 50))
        .y_desc(shortened(y.0, 36))
        .x_labels(8)
        .y_labels(7)
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08).stroke_width(px(1)))
        .axis_style(BLACK.mix(0.6).stroke_width(px(1)))
        .set_all_tick_mark_size(px(3))
        .label_style(font(11))
        .axis_desc_style(font(12))
        .draw()?;
    Ok(chart)
}
