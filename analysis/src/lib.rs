//! Statistics, tables and plots from the rows of an odesweep sweep.
//!
//! ```
//! use odesweep_analysis::Results;
//! use odesweep_sweeps::{Registry, Sweep};
//!
//! let sweep = Sweep::parse("{name: demo, task: point_cloud, seeds: 3}", &[], &Registry::builtin())?;
//!
//! // A sweep has its tables from the start. They say what they are waiting for.
//! let report = Results::new(sweep).report()?;
//! assert!(report.terminal().contains("0 of 3; 3 pending"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cautions;
mod curves;
mod error;
mod export;
mod fill;
mod hardware;
mod metrics;
mod notes;
mod plot;
mod render;
mod report;
mod results;
mod selection;
mod statistics;
mod table;
mod tally;
mod text;
mod tune;
mod verdict;

pub use curves::Curve;
pub use error::AnalysisError;
pub use export::ExportFormat;
pub use plot::Plot;
pub use render::html::STYLE;
pub use report::Report;
pub use results::{Record, Results};
pub use statistics::Estimate;
pub use table::{Cell, Measurement, Table, TableRow};
pub use text::{inert, printable};
