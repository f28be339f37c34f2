//! CIFAR-10 (Krizhevsky, Nair and Hinton), from its binary version.

use super::{Arrays, DataError, Dataset, Folder, PublishedFile, Source};

pub(crate) const DATASET: Dataset = Dataset {
    name: "cifar10",
    source: Source::Address("https://www.cs.toronto.edu/~kriz/"),
    files: &[PublishedFile::md5("cifar-10-binary.tar.gz", "c32a1d4ab5d03f1284b67883e8d87530")],
    members: &[
        PublishedFile::sha1("data_batch_1.bin", "aadd24acce27caa71bf4b10992e9e7b2d74c2540"),
        PublishedFile::sha1("data_batch_2.bin", "c0ba65cce70568cd57b4e03e9ac8d2a5367c1795"),
        PublishedFile::sha1("data_batch_3.bin", "1dd00a74ab1d17a6e7d73e185b69dbf31242f295"),
        PublishedFile::sha1("data_batch_4.bin", "aab85764eb3584312d3c7f65fd2fd016e36a258e"),
        PublishedFile::sha1("data_batch_5.bin", "26e2849e66a845b7f1e4614ae70f4889ae604628"),
        PublishedFile::sha1("test_batch.bin", "67eb016db431130d61cd03c7ad570b013799c88c"),
    ],
    unpacks_to: "cifar-10-batches-bin",
    decode,
};

pub(crate) const SIDE: usize = 32;
pub(crate) const BATCH: usize = 10_000;
const TRAINING_BATCHES: usize = 5;
/// A label, then three planes.
const RECORD: usize = 1 + 3 * SIDE * SIDE;

/// The training images in as few batches as hold this many samples.
pub(crate) fn images_holding(samples: Option<usize>) -> usize {
    BATCH
        * samples.map_or(TRAINING_BATCHES, |samples| samples.div_ceil(BATCH).min(TRAINING_BATCHES))
}

/// The arrays of [`mnist`](super::mnist), from the training batches that are wanted and the test batch.
fn decode(folder: &Folder) -> Result<Arrays, DataError> {
    let train = images_holding(folder.samples);
    let files = DATASET.members[..train / BATCH].iter().chain(DATASET.members.last());
    let batches = folder.members(files.map(|file| file.name.to_owned()), check)?;
    let (mut images, mut labels) = (Vec::new(), Vec::new());
    for record in batches.iter().flat_map(|batch| batch.chunks(RECORD)) {
        labels.push(record[0]);
        images.extend_from_slice(&record[1..]);
    }
    let mut arrays = Arrays::default();
    arrays.insert("images", &[labels.len(), 3, SIDE, SIDE], &images);
    arrays.insert("labels", &[labels.len()], &labels);
    arrays.insert("sizes", &[2], &[train as u32, BATCH as u32]);
    Ok(arrays)
}

fn check(batch: Vec<u8>) -> Result<Vec<u8>, String> {
    if batch.len() != BATCH * RECORD {
        return Err(format!("the file holds {} bytes, not {}", batch.len(), BATCH * RECORD));
    }
    match batch.iter().step_by(RECORD).position(|&label| label > 9) {
        Some(record) => Err(format!("record {} has no class", record + 1)),
        None => Ok(batch),
    }
}
