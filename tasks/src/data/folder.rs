//! Finding and reading a dataset's files, packed or unpacked.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use super::archive::{self, Members};
use super::{DataError, Dataset, Source};

/// Where a dataset's files should be, and how much of it is wanted.
pub(super) struct Folder {
    dataset: &'static Dataset,
    root: PathBuf,
    /// Training samples, unless all are wanted.
    pub(super) samples: Option<usize>,
}

impl Folder {
    pub(super) fn new(dataset: &'static Dataset, root: &Path, samples: Option<usize>) -> Self {
        Self { dataset, root: root.to_owned(), samples }
    }

    /// Another dataset's folder, beside this one.
    pub(super) fn beside(&self, dataset: &'static Dataset) -> Self {
        Self::new(dataset, &self.root, self.samples)
    }

    fn path(&self) -> PathBuf {
        self.root.join(self.dataset.name)
    }

    /// Blames a published file, or a member of the dataset's archive.
    pub(super) fn error(&self, file: &str, problem: impl ToString) -> DataError {
        let Dataset { name, source, files, .. } = self.dataset;
        let published = files.iter().find(|published| published.name == file).unwrap_or(&files[0]);
        let how = match source {
            Source::Address(address) => format!("Download {address}{}", published.name),
            Source::Instructions(instructions) => {
                format!("{instructions}, and put {}", published.name)
            }
        };
        let command = match source {
            Source::Address(_) => {
                format!(" (`odesweep data fetch {name}` gets it once no file is in its place)")
            }
            Source::Instructions(_) => String::new(),
        };
        let remedy = format!(
            "{how} into {}{command}, or name another folder with --data",
            self.path().display()
        );
        DataError { path: self.find(file), problem: problem.to_string(), remedy, is_missing: false }
    }

    fn missing(&self, file: &str) -> DataError {
        DataError { is_missing: true, ..self.error(file, "the file is missing") }
    }

    /// A published file, or what it unpacks to if only that is there.
    pub(super) fn find(&self, file: &str) -> PathBuf {
        let unpacked = [".tar.gz", ".gz"].iter().filter_map(|suffix| file.strip_suffix(suffix));
        let mut candidates = [file].into_iter().chain(unpacked).map(|name| self.path().join(name));
        candidates.find(|path| path.exists()).unwrap_or_else(|| self.path().join(file))
    }

    /// A file's contents, without its gzip if it has one.
    pub(super) fn read(&self, file: &str) -> Result<Vec<u8>, DataError> {
        let (path, mut bytes) = (self.find(file), Vec::new());
        let read = File::open(&path).and_then(|mut opened| {
            match path.extension().is_some_and(|extension| extension == "gz") {
                true => MultiGzDecoder::new(opened).read_to_end(&mut bytes),
                false => opened.read_to_end(&mut bytes),
            }
        });
        read.map(|_| bytes).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => self.missing(file),
            io::ErrorKind::UnexpectedEof => self.error(file, "the file is truncated"),
            _ => self.error(file, error),
        })
    }

    /// A text file's contents, without a byte-order mark.
    pub(super) fn read_text(&self, file: &str) -> Result<String, DataError> {
        let text = String::from_utf8(self.read(file)?)
            .map_err(|_| self.error(file, "the file is not text"))?;
        Ok(text.trim_start_matches('\u{feff}').to_owned())
    }

    /// Every member of an archive, or of the folder of its name.
    pub(super) fn unpack(&self, archive: &str) -> Result<Members, DataError> {
        let members = match self.find(archive) {
            place if place.is_dir() => archive::of_folder(&place),
            _ if archive.ends_with(".zip") => archive::of_zip(&self.read(archive)?),
            _ => archive::of_tar(&self.read(archive)?),
        };
        members.map_err(|error| self.error(archive, error))
    }

    /// Decodes these members of the dataset's one archive. Each may instead lie loose, here or where it unpacks to.
    pub(super) fn members<T>(
        &self,
        names: impl IntoIterator<Item = String>,
        decode: impl Fn(Vec<u8>) -> Result<T, String>,
    ) -> Result<Vec<T>, DataError> {
        let (archive, mut packed) = (self.dataset.files[0].name, None);
        let member = |name: String| {
            let places = [format!("{}/{name}", self.dataset.unpacks_to), name.clone()];
            if let Some(loose) = places.iter().find(|place| self.find(place).exists()) {
                return decode(self.read(loose)?).map_err(|problem| self.error(loose, problem));
            }
            let packed = match &mut packed {
                Some(packed) => packed,
                None if self.find(archive).exists() => packed.insert(self.unpack(archive)?),
                None => return Err(self.missing(&name)),
            };
            let bytes = packed.remove(&name).ok_or_else(|| "the file is missing".to_owned());
            bytes
                .and_then(&decode)
                .map_err(|problem| self.error(archive, format!("{name}: {problem}")))
        };
        names.into_iter().map(member).collect()
    }
}
