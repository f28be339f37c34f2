//! Data files as people save them give the clean file's values, or an error that names the cause.

mod layout;
mod numbers;
mod times;
mod typed;

use std::fmt::Debug;

use odesweep_frames::{Conventions, Frame, FrameError};

fn read_as(
    name: &str,
    bytes: impl AsRef<[u8]>,
    wanted: &[&str],
    conventions: Conventions,
) -> Result<Frame, FrameError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    Frame::read(&folder.path().join(name), wanted, conventions)
}

fn csv(bytes: impl AsRef<[u8]>, wanted: &[&str]) -> Result<Frame, FrameError> {
    read_as("data.csv", bytes, wanted, Conventions::default())
}

/// A file whose column `x` has these cells, from row 2 on.
fn column(cells: &[&str], conventions: Conventions) -> Result<Frame, FrameError> {
    let rows: String = cells.iter().map(|cell| format!("{cell};0\n")).collect();
    read_as("data.csv", format!("x;other\n{rows}"), &["x"], conventions)
}

fn all<T>(values: Result<Vec<Option<T>>, FrameError>) -> Vec<T> {
    values.unwrap().into_iter().map(Option::unwrap).collect()
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, FrameError>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}
