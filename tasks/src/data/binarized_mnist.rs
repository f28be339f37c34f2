//! The fixed binarisation of MNIST (Larochelle and Murray), or else one that is drawn from MNIST by a seed.

use odesweep_sweeps::Caveat;
use rand::RngExt;

use super::mnist::{self, SIDE};
use super::{Arrays, DataError, Dataset, Folder, PublishedFile, Source, add_caveat, note_subset};
use crate::random::{Purpose, stream};

pub(crate) const DATASET: Dataset = Dataset {
    name: "binarized_mnist",
    source: Source::Address("http://www.cs.toronto.edu/~larocheh/public/datasets/binarized_mnist/"),
    files: &[
        PublishedFile::unchecked("binarized_mnist_train.amat"),
        PublishedFile::unchecked("binarized_mnist_valid.amat"),
        PublishedFile::unchecked("binarized_mnist_test.amat"),
    ],
    members: &[],
    unpacks_to: "",
    decode,
};

const PIXELS: usize = SIDE * SIDE;

/// `images` holds zeros and ones: the training, validation and test sets, of which `sizes` says how many.
fn decode(folder: &Folder) -> Result<Arrays, DataError> {
    let mut arrays = Arrays::default();
    let is_absent = DATASET.files.iter().all(|file| !folder.find(file.name).exists());
    let sets = match is_absent.then(|| mnist::read(&folder.beside(&mnist::DATASET))) {
        Some(Ok(digits)) => {
            add_caveat(&mut arrays, Caveat::BinarizedBySeed, 1.0);
            binarize(digits)
        }
        Some(Err(damaged)) if !damaged.is_missing => return Err(damaged),
        _ => DATASET.files.iter().map(|file| read(folder, file.name)).collect::<Result<_, _>>()?,
    };
    let sizes: Vec<_> = sets.iter().map(|set| (set.len() / PIXELS) as u32).collect();
    let images = sets.concat();
    arrays.insert("images", &[images.len() / PIXELS, 1, SIDE, SIDE], &images);
    arrays.insert("sizes", &[3], &sizes);
    note_subset(&mut arrays, images.len() / PIXELS, mnist::IMAGES);
    Ok(arrays)
}

/// Each pixel is 1 with the probability of its brightness. As in the fixed set, the last sixth of the
/// training images is the validation set.
fn binarize(digits: mnist::Digits) -> Vec<Vec<u8>> {
    let mut rng = stream(0, Purpose::Data, [0, 0]);
    let draw = |&pixel: &u8| u8::from(rng.random_range(0..u8::MAX) < pixel);
    let mut images: Vec<_> = digits.images.iter().map(draw).collect();
    let train = digits.sizes[0] as usize;
    let test = images.split_off(train * PIXELS);
    let validation = images.split_off((train - train / 6) * PIXELS);
    vec![images, validation, test]
}

/// A line for each image.
fn read(folder: &Folder, file: &str) -> Result<Vec<u8>, DataError> {
    let mut images = Vec::new();
    for (line, text) in (1..).zip(folder.read_text(file)?.trim_end().split('\n')) {
        let pixels = text
            .split_ascii_whitespace()
            .map(|word| word.parse().ok().filter(|&bit: &u8| bit <= 1));
        match pixels.collect::<Option<Vec<_>>>() {
            Some(pixels) if pixels.len() == PIXELS => images.extend(pixels),
            _ => {
                return Err(
                    folder.error(file, format!("line {line} is not {PIXELS} zeros and ones"))
                );
            }
        }
    }
    Ok(images)
}
