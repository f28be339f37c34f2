//! Tables for a paper, in booktabs.

use itertools::Itertools;

use super::sheet::Sheet;
use crate::Table;
use crate::text::latex;

const PREAMBLE: &str = r"\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{booktabs,graphicx}
\usepackage[margin=2cm]{geometry}
\begin{document}
";

/// Shrinks only what is wider than the text.
const FIT: &str = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}";

impl Table {
    /// As a `table` environment, which needs the packages `booktabs` and `graphicx`.
    pub fn latex(&self) -> String {
        let Sheet { columns, notes } = self.sheet();
        let header = columns.iter().map(|column| latex(&column.heading)).join(" & ");
        let rows = (0..self.rows.len()).map(|row| {
            let cells = columns.iter().map(|column| match latex(&column.line(row)) {
                text if column.is_best(row) => format!("{{\\bfseries\\boldmath {text}}}"),
                text => text,
            });
            format!("{} \\\\", cells.format(" & "))
        });
        format!(
            "\\begin{{table}}[htbp]\n\\centering\n\\caption{{{title}}}\n\\smallskip\n{FIT}{{%\n\
             \\begin{{tabular}}{{{alignment}}}\n\\toprule\n{header} \\\\\n\\midrule\n{rows}\n\\bottomrule\n\\end{{tabular}}}}\n\
             \\par\\smallskip\n\\parbox{{\\linewidth}}{{\\footnotesize {notes}}}\n\\end{{table}}\n",
            title = latex(&self.title),
            alignment = "l".repeat(columns.len().max(1)),
            rows = rows.format("\n"),
            notes = notes.iter().map(|note| latex(note)).format("\n"),
        )
    }
}

pub(crate) fn document<'a>(tables: impl Iterator<Item = &'a Table>) -> String {
    format!("{PREAMBLE}\n{}\n\\end{{document}}\n", tables.map(Table::latex).format("\n"))
}
