//! Rollouts of the simulated Walker2d (Lechner and Hasani), from their NumPy files.

use super::{Arrays, DataError, Dataset, Folder, PublishedFile, Source, note_subset};

pub(crate) const DATASET: Dataset = Dataset {
    name: "walker2d",
    source: Source::Address("https://www.mit.edu/~mlechner/"),
    files: &[PublishedFile::unchecked("walker.zip")],
    members: &[],
    unpacks_to: "walker",
    decode,
};

pub(crate) const ROLLOUTS: usize = 400;
const FRAMES: usize = 254_963;
/// Eight positions and angles, and nine velocities.
pub(crate) const FEATURES: usize = 17;

/// Rollout `i` is the rows `starts[i]..starts[i + 1]` of `frames`.
fn decode(folder: &Folder) -> Result<Arrays, DataError> {
    let names = (0..ROLLOUTS).map(|index| format!("rollout_{index:03}.npy"));
    let (mut starts, mut frames) = (vec![0], Vec::new());
    for rollout in folder.members(names, |bytes| rollout(&bytes))? {
        frames.extend(rollout);
        starts.push((frames.len() / FEATURES) as u32);
    }
    let mut arrays = Arrays::default();
    arrays.insert("starts", &[starts.len()], &starts);
    arrays.insert("frames", &[frames.len() / FEATURES, FEATURES], &frames);
    note_subset(&mut arrays, frames.len() / FEATURES, FRAMES);
    Ok(arrays)
}

/// The values of an NPY 1.0 file, whose header must describe exactly the rows that follow it.
fn rollout(bytes: &[u8]) -> Result<Vec<f64>, String> {
    let split = || {
        let (length, rest) = bytes.strip_prefix(b"\x93NUMPY\x01\x00")?.split_first_chunk()?;
        rest.split_at_checked(u16::from_le_bytes(*length).into())
    };
    let (header, body) = split().ok_or("the file does not start with NumPy's header")?;
    let (header, rows) = (String::from_utf8_lossy(header), body.len() / (8 * FEATURES));
    let entries =
        ["'descr': '<f8'", "'fortran_order': False", &format!("'shape': ({rows}, {FEATURES})")];
    if rows == 0
        || body.len() != 8 * FEATURES * rows
        || !entries.iter().all(|entry| header.contains(entry))
    {
        return Err(format!("the file is truncated, or is not rows of {FEATURES} float64 values"));
    }
    let values: Vec<_> =
        body.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect();
    match values.iter().all(|value| value.is_finite()) {
        true => Ok(values),
        false => Err("the file holds a value that is not finite".to_owned()),
    }
}
