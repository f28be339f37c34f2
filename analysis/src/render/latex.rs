//! Tables for a paper, in booktabs.

use itertools::Itertools;

use super::sheet::Sheet;
use crate::Table;
use crate::text::latex;

const PREAMBLE: &str = r"\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage{booktabs,graphicx}
\usepackage[margin=2cm]{geometry}
\begin{document}
";

/// With its notes, a longer table would run off an article's page.
const ROWS_PER_PAGE: usize = 32;

/// Shrinks only what is wider than the text.
const FIT: &str = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}";

impl Table {
    /// As a `table` environment, or one for each page. It needs the packages `booktabs` and `graphicx`.
    pub fn latex(&self) -> String {
        let Sheet { columns, notes } = self.sheet();
        let header = columns.iter().map(|column| latex(&column.heading)).join(" & ");
        let row = |row| {
            let cells = columns.iter().map(|column| match latex(&column.line(row)) {
                text if column.is_best(row) => format!("{{\\bfseries\\boldmath {text}}}"),
                text => text,
            });
            format!("{} \\\\", cells.format(" & "))
        };
        let (title, alignment) = (latex(&self.title), "l".repeat(columns.len().max(1)));
        let notes = notes.iter().map(|note| latex(note)).join("\\par\n");
        let page = |first: usize| {
            let rows = (first..self.rows.len()).take(ROWS_PER_PAGE).map(row).join("\n");
            let caption = match first {
                0 => format!("\\caption{{{title}}}"),
                _ => format!("\\addtocounter{{table}}{{-1}}\\caption{{{title}, continued}}"),
            };
            format!(
                "\\begin{{table}}[htbp]\n\\centering\n{caption}\n\\smallskip\n{FIT}{{%\n\
                 \\begin{{tabular}}{{{alignment}}}\n\\toprule\n{header} \\\\\n\\midrule\n{rows}\n\\bottomrule\n\
                 \\end{{tabular}}}}\n\\par\\smallskip\n\\parbox{{\\linewidth}}{{\\footnotesize {notes}}}\n\\end{{table}}\n"
            )
        };
        (0..self.rows.len()).step_by(ROWS_PER_PAGE).map(page).join("\\clearpage\n")
    }
}

pub(crate) fn document(tables: &[String]) -> String {
    format!("{PREAMBLE}\n{}\n\\end{{document}}\n", tables.join("\n"))
}
