//! A program's files, or its checkpoint, as a tar archive.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

const MAX_BYTES: u64 = 2 << 30;

/// Zip, and with it Python's packaging, refuses a time before 1980.
const FIXED_TIME: u64 = 1 << 30;

/// Packs a program's files and folders, which are named relative to `root`.
///
/// The bytes depend only on their names, their contents and which can be run. One from outside `root` keeps
/// only its last name. Within a folder, only what `is_kept` is packed.
pub fn pack_files(
    root: &Path,
    names: &[String],
    is_kept: fn(&Path) -> bool,
) -> io::Result<Vec<u8>> {
    let mut places = BTreeMap::new();
    for name in names.iter().map(Path::new) {
        let parts = name.components().filter(|part| *part != Component::CurDir);
        let place: PathBuf = match parts.clone().all(|part| matches!(part, Component::Normal(_))) {
            true => parts.collect(),
            false => name.file_name().unwrap_or_default().into(),
        };
        if let Some(other) = places.insert(place, name).filter(|other| *other != name) {
            return Err(io::Error::other(format!(
                "{} and {} would be one file",
                other.display(),
                name.display()
            )));
        }
    }
    let mut archive = Archive { is_kept, keeps_times: false, ..Archive::new() };
    places.iter().try_for_each(|(place, name)| archive.add(&root.join(name), place))?;
    archive.into_bytes()
}

pub(super) struct Archive {
    builder: tar::Builder<Vec<u8>>,
    /// Of what lies within a folder.
    is_kept: fn(&Path) -> bool,
    keeps_times: bool,
}

impl Archive {
    /// It keeps all but links that lead nowhere.
    pub(super) fn new() -> Self {
        let is_kept = |path: &Path| !path.is_symlink() || path.exists();
        Self { builder: tar::Builder::new(Vec::new()), is_kept, keeps_times: true }
    }

    /// Links are followed. A file is read whole first, so one that grows meanwhile cannot break the archive.
    pub(super) fn add(&mut self, path: &Path, place: &Path) -> io::Result<()> {
        let named = |error: io::Error| io::Error::other(format!("{}: {error}", path.display()));
        let metadata = fs::metadata(path).map_err(named)?;
        let time = if self.keeps_times { metadata.mtime().unsigned_abs() } else { FIXED_TIME };
        let mut header = header(metadata.mode() & 0o100 != 0, time);
        if metadata.is_dir() {
            let names = fs::read_dir(path).map_err(named)?.map(|entry| Ok(entry?.file_name()));
            let mut names = names.collect::<io::Result<Vec<_>>>()?;
            names.retain(|name| (self.is_kept)(&path.join(name)));
            if names.is_empty() && place.file_name().is_some() {
                header.set_entry_type(tar::EntryType::Directory);
                return self.append(header, place, &[]);
            }
            names.sort();
            return names.iter().try_for_each(|name| self.add(&path.join(name), &place.join(name)));
        }
        if !metadata.is_file() {
            return Err(named(io::Error::other("it is neither a file nor a folder")));
        }
        if self.builder.get_ref().len() as u64 + metadata.len() > MAX_BYTES {
            return Err(named(io::Error::other(format!(
                "with it the files pass {} GiB",
                MAX_BYTES >> 30
            ))));
        }
        self.append(header, place, &fs::read(path).map_err(named)?)
    }

    pub(super) fn add_bytes(&mut self, place: &Path, bytes: &[u8]) -> io::Result<()> {
        self.append(header(false, FIXED_TIME), place, bytes)
    }

    fn append(&mut self, mut header: tar::Header, place: &Path, bytes: &[u8]) -> io::Result<()> {
        header.set_size(bytes.len() as u64);
        self.builder.append_data(&mut header, place, bytes)
    }

    pub(super) fn into_bytes(self) -> io::Result<Vec<u8>> {
        self.builder.into_inner()
    }
}

fn header(can_run: bool, time: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_mode(if can_run { 0o755 } else { 0o644 });
    header.set_mtime(time);
    header.set_uid(0);
    header.set_gid(0);
    header
}
