use comfy_table::presets::ASCII_MARKDOWN;
use itertools::Itertools;

use super::sheet::{Extras, Footnotes, TextColumn};
use crate::Table;
use crate::text::markdown;

impl Table {
    /// As GitHub's Markdown: a heading, the table, and a paragraph for each note.
    pub fn markdown(&self) -> String {
        let mut footnotes = Footnotes::default();
        let mut columns = self.label_columns(&mut footnotes);
        columns.extend(self.value_columns(Extras::Beside));

        let mut grid = comfy_table::Table::new();
        grid.load_style(ASCII_MARKDOWN)
            .set_header(columns.iter().map(|column| markdown(&column.heading)));
        for row in 0..self.rows.len() {
            grid.add_row(
                columns.iter().map(|TextColumn { cells, .. }| markdown(&cells[row].join(" "))),
            );
        }
        let notes = self.notes.iter().cloned().chain(footnotes.lines()).map(|note| markdown(&note));
        format!("## {}\n\n{grid}\n\n{}\n", markdown(&self.title), notes.format("\n\n"))
    }
}
