use comfy_table::presets::ASCII_MARKDOWN;
use itertools::Itertools;

use super::sheet::Sheet;
use crate::Table;
use crate::text::markdown;

impl Table {
    /// As GitHub's Markdown: a heading, the table, and a paragraph for each note.
    pub fn markdown(&self) -> String {
        let Sheet { columns, notes } = self.sheet();
        let mut grid = comfy_table::Table::new();
        grid.load_style(ASCII_MARKDOWN)
            .set_header(columns.iter().map(|column| markdown(&column.heading)));
        for row in 0..self.rows.len() {
            grid.add_row(columns.iter().map(|column| match markdown(&column.line(row)) {
                text if column.is_best(row) => format!("**{text}**"),
                text => text,
            }));
        }
        let notes = notes.iter().map(|note| markdown(note));
        format!("## {}\n\n{grid}\n\n{}\n", markdown(&self.title), notes.format("\n\n"))
    }
}
