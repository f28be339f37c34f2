//! Tables and plots for a browser.

use maud::{DOCTYPE, Markup, PreEscaped, Render, html};

use super::sheet::Sheet;
use crate::{Plot, Report, Table, printable};

/// The style sheet that the markup of a [`Report`] expects.
pub const STYLE: &str = include_str!("style.css");

impl Render for Table {
    fn render(&self) -> Markup {
        let Sheet { columns, notes } = self.sheet();
        html! {
            h2 { (printable(&self.title)) }
            div.wide { table {
                thead { tr { @for column in &columns { th { (printable(&column.heading)) } } } }
                tbody { @for row in 0..self.rows.len() {
                    tr { @for column in &columns {
                        td.best[column.is_best(row)] { @for line in &column.cells[row] { div { (printable(line)) } } }
                    } }
                } }
            } }
            @for note in &notes { p.note { (printable(note)) } }
        }
    }
}

impl Render for Plot {
    fn render(&self) -> Markup {
        html! { figure { (PreEscaped(&self.svg)) figcaption.note { (printable(&self.caption)) } } }
    }
}

impl Render for Report {
    fn render(&self) -> Markup {
        html! { @for (table, plots) in &self.parts { section { (table) @for plot in plots { (plot) } } } }
    }
}

pub(crate) fn document(report: &Report) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (report.name) }
                style { (PreEscaped(STYLE)) }
            }
            body { main {
                @if report.tables().all(|table| table.title != report.name) { h1 { (report.name) } }
                (report)
            } }
        }
    };
    page.into_string()
}
