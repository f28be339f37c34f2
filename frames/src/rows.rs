//! The rows of delimited text. polars cannot say on which line a row starts or which row is
//! malformed, and it loses its place at a quote inside a cell, as in `5" disk`.

use std::borrow::Cow;

use crate::column::MISSING;
use crate::error::{Fault, Problem, shown};
use crate::numbers::is_numeric;

/// What a spreadsheet's last row of sums or means begins with.
const SUMMARIES: [&str; 6] = ["total", "totals", "grand total", "sum", "mean", "average"];

/// The cells of the row that `text` starts with, and the text after it. Lines end in `\n`.
pub(crate) fn split(mut text: &str, separator: char) -> Result<(Vec<Cow<'_, str>>, &str), Problem> {
    let mut cells = Vec::new();
    loop {
        let opened = text.trim_start_matches(' ').strip_prefix('"');
        let (cell, rest) = match opened {
            Some(inside) => quoted(inside).ok_or(Problem::UnclosedQuote)?,
            None => {
                let (cell, rest) =
                    text.split_at(text.find([separator, '\n']).unwrap_or(text.len()));
                (cell.into(), rest)
            }
        };
        cells.push(cell);
        let mut after = rest.chars();
        match after.next() {
            None | Some('\n') => return Ok((cells, after.as_str())),
            Some(next) if next == separator => text = after.as_str(),
            Some(_) => return Err(Problem::UnclosedQuote),
        }
    }
}

/// The cell up to its closing quote, and what follows. A doubled quote stands for one.
fn quoted(inside: &str) -> Option<(Cow<'_, str>, &str)> {
    let mut end = inside.find('"')?;
    while inside[end + 1..].starts_with('"') {
        end += 2 + inside[end + 2..].find('"')?;
    }
    let cell = &inside[..end];
    let cell = if cell.contains('"') { cell.replace("\"\"", "\"").into() } else { cell.into() };
    Some((cell, inside[end + 1..].trim_start_matches(' ')))
}

/// The rows that hold data, in strict RFC 4180 form.
pub(crate) struct Body {
    pub(crate) text: String,
    /// The line of the file on which each row starts.
    pub(crate) lines: Vec<usize>,
    pub(crate) separator: char,
    /// The header's number of cells.
    pub(crate) width: usize,
}

impl Body {
    /// Takes the row that `text` starts with, unless it is blank. Returns the text after it.
    pub(crate) fn take<'a>(&mut self, text: &'a str, line: usize) -> Result<&'a str, Problem> {
        let Self { separator, width, .. } = *self;
        let (row, rest) = text.split_once('\n').unwrap_or((text, ""));
        if row.split(separator).all(is_blank) {
            return Ok(rest);
        }
        if !row.contains('"') && row.bytes().filter(|&byte| byte == separator as u8).count() < width
        {
            self.text.extend([row, "\n"]);
            self.lines.push(line);
            return Ok(rest);
        }
        let (cells, rest) = split(text, separator)?;
        if cells.iter().all(|cell| is_blank(cell)) {
            return Ok(rest);
        }
        if cells.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            return Err(Problem::TooManyCells { cells: cells.len(), width, separator });
        }
        let last = cells.len().min(width) - 1;
        for (index, cell) in cells[..=last].iter().enumerate() {
            if cell.contains([separator, '"', '\n']) {
                self.text.extend(["\"", &cell.replace('"', "\"\""), "\""]);
            } else {
                self.text.push_str(cell);
            }
            self.text.push(if index == last { '\n' } else { separator });
        }
        self.lines.push(line);
        Ok(rest)
    }

    /// Drops the notes below the table, and refuses a row of totals, which would pass for data.
    pub(crate) fn trim_foot(&mut self) -> Result<(), Fault> {
        while let Some((above, row)) = self.text[..self.text.len() - 1].rsplit_once('\n') {
            if self.width > 1 && !row.contains([self.separator, '"']) && !is_numeric(row.trim()) {
                self.text.truncate(above.len() + 1);
                self.lines.pop();
                continue;
            }
            let first = row.split(self.separator).map(str::trim).find(|cell| !cell.is_empty());
            let word = first.unwrap_or_default().trim_end_matches(':');
            // A word that other rows have too is a class.
            if SUMMARIES.iter().any(|s| s.eq_ignore_ascii_case(word)) && !above.contains(word) {
                return Err(Problem::Summary(shown(word)).at(self.lines.last().copied(), None));
            }
            break;
        }
        Ok(())
    }
}

/// A dash is what a row of units has under a column without one.
fn is_blank(cell: &str) -> bool {
    MISSING.contains(&cell.trim()) || cell.trim() == "-"
}
