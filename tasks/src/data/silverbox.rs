//! The Silverbox (Wigren and Schoukens): the input and output voltages of an electronic Duffing oscillator.

use super::{Arrays, DataError, Dataset, Folder, PublishedFile, Source, note_subset};

pub(crate) const DATASET: Dataset = Dataset {
    name: "silverbox",
    source: Source::Instructions(
        "It has no direct address: get the archive at https://www.nonlinearbenchmark.org/benchmarks/silverbox, unpack it",
    ),
    files: &[PublishedFile::unchecked(FILE)],
    members: &[],
    unpacks_to: "",
    decode,
};

const FILE: &str = "SNLS80mV.csv";
const SAMPLES: usize = 131_072;

/// `voltages` is `[sample, input and output]`, in volts.
fn decode(folder: &Folder) -> Result<Arrays, DataError> {
    let mut voltages = Vec::new();
    let text = folder.read_text(FILE)?;
    let is_header = |&(line, text): &(u32, &str)| line == 1 && text.contains("V1");
    for (line, text) in (1..).zip(text.trim_end().lines()).skip_while(is_header) {
        // Every row ends in a comma, so one that was cut short cannot pass for a number.
        let pair = text.trim_end().strip_suffix(',').and_then(|text| text.split_once(','));
        let volts = |text: &str| text.trim().parse().ok().filter(|volts: &f64| volts.is_finite());
        let (input, output) = pair
            .and_then(|(input, output)| volts(input).zip(volts(output)))
            .ok_or_else(|| folder.error(FILE, format!("line {line} is not `input,output,`")))?;
        voltages.extend([input, output]);
    }
    if voltages.is_empty() {
        return Err(folder.error(FILE, "the file holds no sample"));
    }
    let mut arrays = Arrays::default();
    arrays.insert("voltages", &[voltages.len() / 2, 2], &voltages);
    note_subset(&mut arrays, voltages.len() / 2, SAMPLES);
    Ok(arrays)
}
