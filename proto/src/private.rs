//! Folders and files that only their owner can read.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use tempfile::NamedTempFile;

const FOLDER_MODE: u32 = 0o700;

/// Makes sure that `folder` exists, and gives it mode 700 if it is new or empty, which it returns.
/// A folder with other things in it, such as `.` or `/scratch`, is not ours to close.
pub fn claim_folder(folder: &Path) -> io::Result<bool> {
    DirBuilder::new().recursive(true).mode(FOLDER_MODE).create(folder)?;
    let is_empty = fs::read_dir(folder)?.next().is_none();
    if is_empty {
        fs::set_permissions(folder, Permissions::from_mode(FOLDER_MODE))?;
    }
    Ok(is_empty)
}

/// Makes an empty file with mode 600, unless there is one.
pub fn touch(path: &Path) -> io::Result<()> {
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// Writes `folder/name` with mode 600. Readers, and a crash, see all of it or none of it.
pub fn write(folder: &Path, name: &str, contents: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    publish(file, folder, name)
}

/// Durably gives a temporary file in `folder` its final name.
pub(crate) fn publish(file: NamedTempFile, folder: &Path, name: &str) -> io::Result<()> {
    file.as_file().sync_all()?;
    file.persist(folder.join(name))?;
    File::open(folder)?.sync_all()
}
