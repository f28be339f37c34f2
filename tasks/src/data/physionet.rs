//! Set A of the PhysioNet/CinC Challenge 2012 (Silva, Moody, Scott, Celi and Mark): 48 hours of intensive care.

use std::collections::BTreeMap;

use super::{Arrays, DataError, Dataset, Folder, PublishedFile, Source, note_subset};

pub(crate) const DATASET: Dataset = Dataset {
    name: "physionet2012",
    source: Source::Address("https://physionet.org/files/challenge-2012/1.0.0/"),
    files: &[PublishedFile::unchecked(RECORDS), PublishedFile::unchecked(OUTCOMES)],
    members: &[],
    unpacks_to: "",
    decode,
};

const PATIENTS: usize = 4000;
const RECORDS: &str = "set-a.tar.gz";
const OUTCOMES: &str = "Outcomes-a.txt";

#[rustfmt::skip]
pub(crate) const VARIABLES: [&str; 41] = [
    "Age", "Gender", "Height", "ICUType", "Weight", "Albumin", "ALP", "ALT", "AST", "Bilirubin", "BUN",
    "Cholesterol", "Creatinine", "DiasABP", "FiO2", "GCS", "Glucose", "HCO3", "HCT", "HR", "K", "Lactate",
    "Mg", "MAP", "MechVent", "Na", "NIDiasABP", "NIMAP", "NISysABP", "PaCO2", "PaO2", "pH", "Platelets",
    "RespRate", "SaO2", "SysABP", "Temp", "TroponinI", "TroponinT", "Urine", "WBC",
];

/// Times are rounded to multiples of this many hours, which keeps distinct minutes apart.
const SLOT_HOURS: f64 = 0.016;

/// The values of each `(slot, variable)`.
type Record = BTreeMap<(u32, u8), Vec<f64>>;

/// Patients in order of their ids. Patient `i` has the observations `starts[i]..starts[i + 1]` of
/// `slots`, `variables` and `values`, in order of time, with repeats averaged; `deaths` holds the labels.
fn decode(folder: &Folder) -> Result<Arrays, DataError> {
    let outcomes =
        outcomes(&folder.read(OUTCOMES)?).map_err(|problem| folder.error(OUTCOMES, problem))?;
    let mut records = BTreeMap::new();
    for (name, text) in folder.unpack(RECORDS)? {
        let Some(Ok(id)) = name.strip_suffix(".txt").map(str::parse::<u32>) else { continue };
        records.insert(
            id,
            record(&text)
                .map_err(|problem| folder.error(RECORDS, format!("record {id}: {problem}")))?,
        );
    }
    if let Some(id) = outcomes.keys().find(|id| !records.contains_key(id)) {
        return Err(folder.error(RECORDS, format!("record {id} is missing")));
    }
    if let Some(id) = records.keys().find(|id| !outcomes.contains_key(id)) {
        return Err(folder.error(OUTCOMES, format!("record {id} has no outcome")));
    }

    let (mut starts, mut slots, mut variables, mut values) =
        (vec![0], Vec::new(), Vec::new(), Vec::new());
    for record in records.values() {
        for (&(slot, variable), repeats) in record {
            slots.push(slot);
            variables.push(variable);
            values.push((repeats.iter().sum::<f64>() / repeats.len() as f64) as f32);
        }
        starts.push(slots.len() as u32);
    }
    let mut arrays = Arrays::default();
    arrays.insert("starts", &[starts.len()], &starts);
    arrays.insert("slots", &[slots.len()], &slots);
    arrays.insert("variables", &[variables.len()], &variables);
    arrays.insert("values", &[values.len()], &values);
    arrays.insert("deaths", &[outcomes.len()], &outcomes.into_values().collect::<Vec<u8>>());
    note_subset(&mut arrays, records.len(), PATIENTS);
    Ok(arrays)
}

fn record(text: &[u8]) -> Result<Record, String> {
    let mut record = Record::new();
    for row in csv::Reader::from_reader(text).deserialize() {
        let (time, name, value): (String, String, f64) = row.map_err(|error| error.to_string())?;
        if name == "RecordID" {
            continue;
        }
        let clock = time
            .split_once(':')
            .and_then(|(hours, minutes)| hours.parse::<u8>().ok().zip(minutes.parse::<u8>().ok()));
        let variable =
            VARIABLES.iter().position(|&known| known == name).filter(|_| value.is_finite());
        let ((hours, minutes), variable) = clock
            .zip(variable)
            .ok_or_else(|| format!("`{time},{name},{value}` is not an observation"))?;
        let slot = ((f64::from(hours) + f64::from(minutes) / 60.0) / SLOT_HOURS).round_ties_even();
        record.entry((slot as u32, variable as u8)).or_default().push(value);
    }
    if record.is_empty() { Err("it holds no observation".to_owned()) } else { Ok(record) }
}

/// Whether each patient died in hospital.
fn outcomes(text: &[u8]) -> Result<BTreeMap<u32, u8>, String> {
    #[derive(serde::Deserialize)]
    struct Outcome {
        #[serde(rename = "RecordID")]
        id: u32,
        #[serde(rename = "In-hospital_death")]
        death: u8,
    }
    let rows: Vec<Outcome> = csv::Reader::from_reader(text)
        .deserialize()
        .collect::<Result<_, _>>()
        .map_err(|error| error.to_string())?;
    match rows.iter().find(|row| row.death > 1) {
        Some(row) => Err(format!("record {} has the outcome {}, not 0 or 1", row.id, row.death)),
        None if rows.len() < 2 => Err("the file holds too few outcomes to split".to_owned()),
        None => Ok(rows.iter().map(|row| (row.id, row.death)).collect()),
    }
}
