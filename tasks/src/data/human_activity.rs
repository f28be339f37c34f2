//! Localization Data for Person Activity (Luštrek, Kaluža, Piltaver, Krivec and Vidulin): four tags worn on the body.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Arrays, DataError, Dataset, Folder, PublishedFile, Source, note_subset};

pub(crate) const DATASET: Dataset = Dataset {
    name: "human_activity",
    source: Source::Address("https://archive.ics.uci.edu/ml/machine-learning-databases/00196/"),
    files: &[PublishedFile::md5(FILE, "280a677ae0d673ec9a50ada480d8a529")],
    members: &[],
    unpacks_to: "",
    decode,
};

const FILE: &str = "ConfLongDemo_JSI.txt";
const ROWS: usize = 164_860;
/// Times are rounded to 10 ms, and a tick is 100 ns.
const TICKS_IN_A_SLOT: f64 = 1e5;
/// Tags may report a little out of order, but not by this much.
const TICKS_IN_A_SECOND: u64 = 10_000_000;

/// The left ankle, the right ankle, the chest and the belt.
pub(crate) const TAGS: [&str; 4] =
    ["010-000-024-033", "010-000-030-096", "020-000-033-111", "020-000-032-221"];
/// Each tag's three coordinates, and then a 1 for each that was seen.
pub(crate) const INPUTS: usize = 2 * 3 * TAGS.len();

/// The eleven activities, merged into seven classes as the Latent ODE's authors did.
const CLASSES: [&[&str]; 7] = [
    &["walking"],
    &["falling"],
    &["lying", "lying down"],
    &["sitting", "sitting down"],
    &[
        "standing up from lying",
        "standing up from sitting",
        "standing up from sitting on the ground",
    ],
    &["on all fours"],
    &["sitting on the ground"],
];

struct Row<'a> {
    recording: &'a str,
    tag: usize,
    ticks: u64,
    position: [f32; 3],
    class: u8,
}

/// Recording `i` is the time points `starts[i]..starts[i + 1]` of `slots`, `inputs` and `labels`.
/// Neighbouring rows of one slot are one point, with the first one's label and a repeated tag's mean.
fn decode(folder: &Folder) -> Result<Arrays, DataError> {
    let text = folder.read_text(FILE)?;
    let unreadable =
        |line| folder.error(FILE, format!("line {line} is not a tag's position and an activity"));
    let rows = (1..)
        .zip(text.trim_end().split('\n'))
        .map(|(line, text)| row(text).ok_or_else(|| unreadable(line)));
    let rows: Vec<_> = rows.try_collect()?;
    check_order(&rows).map_err(|problem| folder.error(FILE, problem))?;

    let (mut starts, mut slots, mut inputs, mut labels) =
        (vec![0], Vec::new(), Vec::new(), Vec::new());
    for recording in rows.chunk_by(|a, b| a.recording == b.recording) {
        let elapsed = |row: &Row| row.ticks.saturating_sub(recording[0].ticks) as f64;
        let slot = |row: &Row| (elapsed(row) / TICKS_IN_A_SLOT).round_ties_even() as u32;
        for point in recording.chunk_by(|a, b| slot(a) == slot(b)) {
            slots.push(slot(&point[0]));
            labels.push(point[0].class);
            inputs.extend(merged(point));
        }
        starts.push(slots.len() as u32);
    }
    let mut arrays = Arrays::default();
    arrays.insert("starts", &[starts.len()], &starts);
    arrays.insert("slots", &[slots.len()], &slots);
    arrays.insert("inputs", &[slots.len(), INPUTS], &inputs);
    arrays.insert("labels", &[labels.len()], &labels);
    note_subset(&mut arrays, rows.len(), ROWS);
    Ok(arrays)
}

/// Each recording must be one run of rows in order of time, as it is published.
fn check_order(rows: &[Row]) -> Result<(), String> {
    let mut finished = HashSet::new();
    for (line, (before, row)) in (2..).zip(rows.iter().tuple_windows()) {
        if row.recording != before.recording {
            finished.insert(before.recording);
            if finished.contains(row.recording) {
                return Err(format!("line {line} returns to a recording that has ended"));
            }
        } else if before.ticks.saturating_sub(row.ticks) > TICKS_IN_A_SECOND {
            return Err(format!("line {line} goes back in time"));
        }
    }
    Ok(())
}

fn row(text: &str) -> Option<Row<'_>> {
    let [recording, tag, ticks, _date, x, y, z, activity] =
        text.trim_end().split(',').collect_array()?;
    let coordinate = |text: &str| text.parse().ok().filter(|value: &f32| value.is_finite());
    Some(Row {
        recording,
        tag: TAGS.iter().position(|&known| known == tag)?,
        ticks: ticks.parse().ok()?,
        position: [coordinate(x)?, coordinate(y)?, coordinate(z)?],
        class: CLASSES.iter().position(|names| names.contains(&activity))? as u8,
    })
}

fn merged(point: &[Row]) -> [f32; INPUTS] {
    let mut inputs = [0.0; INPUTS];
    for row in point {
        let repeats = point.iter().filter(|other| other.tag == row.tag).count() as f32;
        for (feature, value) in (3 * row.tag..).zip(row.position) {
            inputs[feature] += value / repeats;
            inputs[INPUTS / 2 + feature] = 1.0;
        }
    }
    inputs
}
