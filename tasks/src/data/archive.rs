//! The files of an archive, in memory. No path of an archive ever reaches the disk.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

/// Contents by the last part of their path.
pub(super) type Members = BTreeMap<String, Vec<u8>>;

fn add(members: &mut Members, path: &Path, mut contents: impl Read) -> io::Result<()> {
    let mut bytes = Vec::new();
    contents.read_to_end(&mut bytes)?;
    members.extend(path.file_name().map(|name| (name.to_string_lossy().into_owned(), bytes)));
    Ok(())
}

pub(super) fn of_folder(folder: &Path) -> io::Result<Members> {
    let mut members = Members::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.is_file() {
            add(&mut members, &path, std::fs::File::open(&path)?)?;
        }
    }
    Ok(members)
}

pub(super) fn of_tar(bytes: &[u8]) -> io::Result<Members> {
    let mut members = Members::new();
    for entry in tar::Archive::new(bytes).entries()? {
        let entry = entry?;
        let path = entry.path()?.into_owned();
        add(&mut members, &path, entry)?;
    }
    Ok(members)
}

pub(super) fn of_zip(bytes: &[u8]) -> io::Result<Members> {
    let mut members = Members::new();
    for (path, contents) in odesweep_frames::zip_members(bytes)? {
        add(&mut members, path.as_ref(), &contents[..])?;
    }
    Ok(members)
}
