//! MNIST (LeCun, Cortes and Burges), from its four IDX files.

use super::{Arrays, DataError, Dataset, Folder, PublishedFile, Source, note_subset};

pub(crate) const DATASET: Dataset = Dataset {
    name: "mnist",
    source: Source::Address("https://ossci-datasets.s3.amazonaws.com/mnist/"),
    files: &[
        PublishedFile::md5("train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
        PublishedFile::md5("train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432"),
        PublishedFile::md5("t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"),
        PublishedFile::md5("t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c"),
    ],
    members: &[],
    unpacks_to: "",
    decode,
};

pub(crate) const SIDE: usize = 28;
pub(super) const IMAGES: usize = 70_000;

/// `images` and `labels` hold the training set and then the test set; `sizes` says how many of each.
pub(super) struct Digits {
    pub(super) images: Vec<u8>,
    labels: Vec<u8>,
    pub(super) sizes: Vec<u32>,
}

fn decode(folder: &Folder) -> Result<Arrays, DataError> {
    let (Digits { images, labels, sizes }, mut arrays) = (read(folder)?, Arrays::default());
    arrays.insert("images", &[labels.len(), 1, SIDE, SIDE], &images);
    arrays.insert("labels", &[labels.len()], &labels);
    arrays.insert("sizes", &[2], &sizes);
    note_subset(&mut arrays, labels.len(), IMAGES);
    Ok(arrays)
}

pub(super) fn read(folder: &Folder) -> Result<Digits, DataError> {
    let (mut images, mut labels, mut sizes) = (Vec::new(), Vec::<u8>::new(), Vec::new());
    for set in ["train", "t10k"] {
        let label_file = format!("{set}-labels-idx1-ubyte.gz");
        images.extend(read_idx(folder, &format!("{set}-images-idx3-ubyte.gz"), &[SIDE, SIDE])?);
        let own = read_idx(folder, &label_file, &[])?;
        labels.extend(&own);
        sizes.push(own.len() as u32);
        if labels.len() * SIDE * SIDE != images.len() || own.iter().any(|&label| label > 9) {
            return Err(
                folder.error(&label_file, "the file does not hold one digit for each image")
            );
        }
    }
    Ok(Digits { images, labels, sizes })
}

/// The bytes of an IDX file whose records have these dimensions.
fn read_idx(folder: &Folder, file: &str, record: &[usize]) -> Result<Vec<u8>, DataError> {
    let mut bytes = folder.read(file)?;
    let words = bytes.as_chunks::<4>().0.iter().map(|word| u32::from_be_bytes(*word) as usize);
    let header: Vec<_> = words.take(2 + record.len()).collect();
    let count = match header[..] {
        [magic, count, ref dims @ ..]
            if count > 0 && magic == 0x0801 + record.len() && dims == record =>
        {
            count
        }
        _ => {
            return Err(
                folder.error(file, "the file does not start with the header of MNIST's IDX format")
            );
        }
    };
    let (data, size) = (bytes.split_off(4 * header.len()), record.iter().product::<usize>());
    match data.len().cmp(&(count * size)) {
        std::cmp::Ordering::Equal => Ok(data),
        std::cmp::Ordering::Less => Err(folder.error(
            file,
            format!("the file is truncated: it holds {} of {count} records", data.len() / size),
        )),
        std::cmp::Ordering::Greater => {
            Err(folder.error(file, format!("the file holds more than its {count} records")))
        }
    }
}
