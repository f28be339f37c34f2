//! A sweep's tables with their plots, as documents and as a folder.

use std::path::Path;
use std::{fs, thread};

use itertools::Itertools;

use crate::fill::Numbers;
use crate::render::{html, latex};
use crate::selection::Selection;
use crate::{AnalysisError, Plot, Results, Table, export, plot};

/// All that a sweep's `report` asks for.
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    /// The sweep's name.
    pub name: String,
    /// Each table, and what is drawn of it.
    pub parts: Vec<(Table, Vec<Plot>)>,
}

impl Results {
    /// The tables under the sweep's `report`, or else one whose rows follow its axes.
    /// Plots and earlier epochs need the [wanted curves](Self::wanted_curves).
    pub fn report(&self) -> Result<Report, AnalysisError> {
        let part = |layout| {
            let selection = Selection::new(self, layout);
            let chosen = selection.chosen()?;
            let plots = layout.plots.iter().map(|it| plot::draw(&selection, it, &chosen));
            let plots = plots.flatten_ok().try_collect::<_, _, AnalysisError>()?;
            Ok::<_, AnalysisError>((Numbers::new(&selection, &chosen)?.table(), plots))
        };
        let parts = self.layouts().iter().map(part).try_collect()?;
        Ok(Report { name: self.sweep().name().to_owned(), parts })
    }

    /// Writes the report in every format, and the rows as `results.parquet`, into a folder that it makes if need be.
    pub fn write_report(&self, folder: &Path) -> Result<Report, AnalysisError> {
        let documents = || self.report().and_then(|report| Ok((report.files()?, report)));
        let (documents, rows) = thread::scope(|scope| {
            let rows = scope.spawn(|| export::parquet(self));
            (documents(), rows.join().expect("an export does not panic"))
        });
        let (mut files, report) = documents?;
        files.push(("results.parquet".to_owned(), rows?));

        let failed = |path: &Path, source| AnalysisError::Report { path: path.to_owned(), source };
        fs::create_dir_all(folder).map_err(|source| failed(folder, source))?;
        for (name, bytes) in &files {
            let path = folder.join(name);
            fs::write(&path, bytes).map_err(|source| failed(&path, source))?;
        }
        // An earlier revision's further tables and plots would pass for this one's.
        let (tables, plots) = (report.parts.len(), report.plots().count());
        let kinds = ["csv", "tex", "parquet"].map(|extension| ("table", tables, extension));
        for (kind, count, extension) in kinds.into_iter().chain([("plot", plots, "svg")]) {
            let further =
                (count + 1..).map(|number| folder.join(format!("{kind}-{number}.{extension}")));
            for stale in further.take_while(|path| path.exists()) {
                fs::remove_file(&stale).map_err(|source| failed(&stale, source))?;
            }
        }
        Ok(report)
    }
}

impl Report {
    /// In the report's order.
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.parts.iter().map(|(table, _)| table)
    }

    /// In the report's order.
    pub fn plots(&self) -> impl Iterator<Item = &Plot> {
        self.parts.iter().flat_map(|(_, plots)| plots)
    }

    /// The tables, for a terminal.
    pub fn terminal(&self) -> String {
        self.tables().map(Table::terminal).join("\n")
    }

    /// The tables, as Markdown.
    pub fn markdown(&self) -> String {
        self.tables().map(Table::markdown).join("\n")
    }

    /// The tables, as a whole LaTeX document.
    pub fn latex(&self) -> String {
        latex::document(&self.tables().map(Table::latex).collect_vec())
    }

    /// The tables and the plots, as one page that needs no other file.
    pub fn html(&self) -> String {
        html::document(self)
    }

    fn files(&self) -> Result<Vec<(String, Vec<u8>)>, AnalysisError> {
        let (mut files, mut markdown, mut numbers) = (Vec::new(), Vec::new(), 1..);
        let latex = self.tables().map(Table::latex).collect_vec();
        for ((table, plots), number) in self.parts.iter().zip(1..) {
            files.push((format!("table-{number}.csv"), table.csv().into()));
            files.push((format!("table-{number}.tex"), latex[number - 1].clone().into()));
            files.push((format!("table-{number}.parquet"), table.parquet()?));
            markdown.push(table.markdown());
            for (plot, number) in plots.iter().zip(&mut numbers) {
                let name = format!("plot-{number}.svg");
                markdown.push(plot.markdown(&name));
                files.push((name, plot.svg.clone().into()));
            }
        }
        let documents =
            [("md", markdown.join("\n")), ("tex", latex::document(&latex)), ("html", self.html())];
        files.extend(
            documents.map(|(extension, text)| (format!("report.{extension}"), text.into())),
        );
        Ok(files)
    }
}
