//! Files as their authors distribute them.

use std::io;
use std::path::Path;

/// One file of a dataset.
#[derive(Clone, Copy, Debug)]
pub struct PublishedFile {
    /// Its name, at its address and in its dataset's folder.
    pub name: &'static str,
    /// Its digest, where one is published. A file without one is checked only by decoding it.
    pub checksum: Option<Checksum>,
}

/// A digest in hexadecimal, of whichever kind is published. It guards against damage, not against forgery.
#[derive(Clone, Copy, Debug)]
pub enum Checksum {
    /// MD5.
    Md5(&'static str),
    /// SHA-1.
    Sha1(&'static str),
}

impl PublishedFile {
    pub(super) const fn unchecked(name: &'static str) -> Self {
        Self { name, checksum: None }
    }

    pub(super) const fn md5(name: &'static str, digest: &'static str) -> Self {
        Self { name, checksum: Some(Checksum::Md5(digest)) }
    }

    pub(super) const fn sha1(name: &'static str, digest: &'static str) -> Self {
        Self { name, checksum: Some(Checksum::Sha1(digest)) }
    }
}

impl Checksum {
    /// Whether the file at `path` has this digest.
    pub fn matches(self, path: &Path) -> io::Result<bool> {
        let bytes = std::fs::read(path)?;
        Ok(match self {
            Self::Md5(digest) => format!("{:x}", md5::compute(bytes)) == digest,
            Self::Sha1(digest) => sha1_smol::Sha1::from(bytes).digest().to_string() == digest,
        })
    }
}
