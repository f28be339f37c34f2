use comfy_table::{LineStyle, TableStyle};
use itertools::{Itertools, iproduct};

use super::sheet::{Extras, Footnotes, TextColumn};
use crate::{Table, printable};

const WIDTH: usize = 120;
const GAP: usize = 2;

/// The lengths that axes' labels are held to, one after another, until the table fits.
const LABEL_LIMITS: [usize; 4] = [usize::MAX, 32, 24, 16];

const STYLE: TableStyle = TableStyle::new().header_separator(LineStyle::none().fill('─'));

impl Table {
    /// As plain text for a terminal of 120 columns. To fit, long labels move into footnotes, then
    /// differences and published numbers move below the means, and then the last columns move into
    /// a further block. A number is never broken across lines.
    pub fn terminal(&self) -> String {
        let labels = LABEL_LIMITS.map(|limit| self.labels_within(limit));
        let values =
            [Extras::Beside, Extras::Below].map(|extras| starred(self.value_columns(extras)));
        let (blocks, labels, footnotes) = iproduct!(&values, &labels)
            .map(|(values, (labels, footnotes))| (blocks(labels, values), labels, footnotes))
            .min_by_key(|(blocks, labels, _)| (overflow(labels), blocks.len()))
            .expect("there is more than one arrangement");

        let blocks =
            blocks.into_iter().map(|values| self.grid(&labels.iter().chain(values).collect_vec()));
        let notes = self
            .notes
            .iter()
            .cloned()
            .chain(self.note_on_best("*"))
            .chain(footnotes.lines())
            .map(|note| printable(&note).into_owned());
        format!(
            "{}\n\n{}\n\n{}\n",
            printable(&self.title),
            blocks.format("\n\n"),
            notes.format("\n")
        )
    }

    fn grid(&self, columns: &[&TextColumn]) -> String {
        let mut grid = comfy_table::Table::new();
        grid.load_style(STYLE).set_header(columns.iter().map(|column| &column.heading));
        for row in 0..self.rows.len() {
            grid.add_row(
                columns
                    .iter()
                    .map(|column| column.cells[row].iter().map(|line| printable(line)).join("\n")),
            );
        }
        for column in grid.column_iter_mut() {
            column.set_padding((0, if column.index + 1 < columns.len() { GAP as u16 } else { 0 }));
        }
        grid.trim_fmt()
    }

    /// A label that a report gave to its row is never shortened.
    fn labels_within(&self, limit: usize) -> (Vec<TextColumn>, Footnotes) {
        let mut footnotes = Footnotes::default();
        let mut columns = self.label_columns(&mut footnotes);
        let of_axes = columns.iter_mut().filter(|column| !column.heading.is_empty());
        for label in of_axes
            .flat_map(|column| column.cells.iter_mut().flatten())
            .filter(|label| label.len() > limit)
        {
            *label = shorten(label, &mut footnotes);
        }
        (columns, footnotes)
    }
}

fn starred(mut columns: Vec<TextColumn>) -> Vec<TextColumn> {
    for TextColumn { cells, best, .. } in &mut columns {
        best.iter().for_each(|&row| cells[row][0].push('*'));
    }
    columns
}

/// How far the labels reach into the last quarter of the line, which the values need.
fn overflow(labels: &[TextColumn]) -> usize {
    labels
        .iter()
        .map(|column| column.width() + GAP)
        .sum::<usize>()
        .saturating_sub(WIDTH + GAP - WIDTH / 4)
}

/// Splits `values` into runs that each fit beside `labels`. Labels too wide to leave room overflow instead.
fn blocks<'a>(labels: &[TextColumn], values: &'a [TextColumn]) -> Vec<&'a [TextColumn]> {
    let width = |column: &TextColumn| column.width() + GAP;
    if overflow(labels) > 0 {
        return vec![values];
    }
    let room = WIDTH + GAP - labels.iter().map(width).sum::<usize>();
    let mut used = values.first().map_or(0, width);
    let fits = |_: &TextColumn, next: &TextColumn| {
        let fits = used + width(next) <= room;
        used = if fits { used + width(next) } else { width(next) };
        fits
    };
    values.chunk_by(fits).collect()
}

/// `random distribution=uniform` is as clear without its key. Any other options go into a footnote.
fn shorten(label: &str, footnotes: &mut Footnotes) -> String {
    let Some((name, options)) = label.split_once(' ') else { return label.to_owned() };
    match options.split_once('=') {
        Some((_, word)) if word.chars().all(|c| c.is_alphabetic() || c == '_') => {
            format!("{name} {word}")
        }
        _ => footnotes.mark(name, label),
    }
}
