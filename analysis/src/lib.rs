//! Statistics and tables from the rows of an odesweep sweep.
//!
//! ```
//! use odesweep_analysis::Results;
//! use odesweep_sweeps::{Registry, Sweep};
//!
//! let sweep = Sweep::parse("{name: demo, task: point_cloud, seeds: 3}", &[], &Registry::builtin())?;
//!
//! // A sweep has its tables from the start. They say what they are waiting for.
//! let tables = Results::new(&sweep, Vec::new()).tables()?;
//! assert!(tables[0].terminal().contains("0 of 3; 3 pending"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cautions;
mod error;
mod export;
mod fill;
mod render;
mod results;
mod statistics;
mod table;
mod tally;
mod text;
mod tune;

pub use error::AnalysisError;
pub use export::ExportFormat;
pub use results::Results;
pub use table::{Cell, Estimate, Measurement, Table, TableRow};
pub use text::{inert, printable};
