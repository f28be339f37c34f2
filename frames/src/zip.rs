//! The members of a zip archive, in memory.

use std::io::{self, Read};

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive};

use crate::MAX_BYTES;
use crate::error::Problem;

/// Each member's full path and bytes, in the archive's order. Nothing reaches the disk.
///
/// An archive that inflates past 2 GiB is refused with [`io::ErrorKind::FileTooLarge`].
pub fn zip_members(bytes: &[u8]) -> io::Result<Vec<(String, Vec<u8>)>> {
    let archive = ZipArchive::from_slice(bytes).map_err(io::Error::other)?;
    let (mut headers, mut listed, mut size) = (archive.entries(), Vec::new(), 0_u64);
    while let Some(header) = headers.next_entry().map_err(io::Error::other)? {
        let path = String::from_utf8_lossy(header.file_path().as_ref()).into_owned();
        listed.push((path, header.wayfinder(), header.compression_method()));
        // The verifying reader fails once a member passes the size that it declares.
        size = size.saturating_add(header.uncompressed_size_hint());
    }
    if size > MAX_BYTES {
        let problem = Problem::TooLarge("the archive inflates to");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
    }
    let members = listed.into_iter().map(|(path, wayfinder, method)| {
        let entry = archive.get_entry(wayfinder).map_err(io::Error::other)?;
        let contents: Box<dyn Read> = match method {
            CompressionMethod::Store => Box::new(entry.data()),
            CompressionMethod::Deflate => Box::new(DeflateDecoder::new(entry.data())),
            other => return Err(io::Error::other(format!("it is compressed by {other:?}"))),
        };
        let mut bytes = Vec::new();
        entry.verifying_reader(contents).read_to_end(&mut bytes)?;
        Ok((path, bytes))
    });
    members.collect()
}
