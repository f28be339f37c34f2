//! What can go wrong between rows and files.

use std::io;
use std::path::PathBuf;

use plotters::drawing::DrawingAreaErrorKind;
use polars::error::PolarsError;

/// Why a table or an export could not be made.
#[derive(Debug, thiserror::Error)]
pub enum AnalysisError {
    /// A query or an encoding failed.
    #[error("could not process the results")]
    Frame(#[source] PolarsError),
    /// A row's metrics are damaged.
    #[error("could not read a row's metrics")]
    Metrics(#[source] serde_json::Error),
    /// The plotting library gave up.
    #[error("could not draw a plot")]
    Plot(#[from] DrawingAreaErrorKind<io::Error>),
    /// The writer of an export failed, as when its reader has gone away.
    #[error("could not write the export")]
    Export(#[from] io::Error),
    /// A file or the folder of a report could not be written.
    #[error("could not write {}", path.display())]
    Report {
        /// Which.
        path: PathBuf,
        /// Why.
        source: io::Error,
    },
}

impl From<PolarsError> for AnalysisError {
    fn from(error: PolarsError) -> Self {
        match error {
            // Keeping the kind lets a caller treat a closed pipe the same in every format.
            PolarsError::IO { error, .. } => Self::Export(io::Error::new(error.kind(), error)),
            other => Self::Frame(other),
        }
    }
}
