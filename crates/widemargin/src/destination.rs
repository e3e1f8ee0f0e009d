use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::Error;

/// A place for a file that is written whole or not at all.
///
/// Making one tests that the place can be written, so that long work need not end in that error.
#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
}

impl Destination {
    /// Checks that a file can be made at `path`. Nothing is left there.
    pub fn new(path: impl AsRef<Path>) -> Result<Self, Error> {
        let destination = Self { path: path.as_ref().to_owned() };
        let probe =
            destination.open().and_then(|file| file.map_or(Ok(()), AtomicWriteFile::discard));
        probe.map_err(|cause| destination.error(cause))?;
        Ok(destination)
    }

    /// The place.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes beside the place, and renames once all is on disk. A failure leaves an existing file
    /// as it was. A device or a named pipe cannot be replaced, and is written directly.
    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        let write = |file: Option<AtomicWriteFile>| match file {
            Some(mut file) => file.write_all(bytes).and_then(|()| file.commit()),
            None => File::options().write(true).open(&self.path)?.write_all(bytes),
        };
        self.open().and_then(write).map_err(|cause| self.error(cause))
    }

    /// `None` for something that is no regular file.
    fn open(&self) -> io::Result<Option<AtomicWriteFile>> {
        let names_folder = self.path.to_string_lossy().ends_with(std::path::is_separator);
        match fs::metadata(&self.path) {
            _ if names_folder || self.path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            // A link stays a link: it is its target that is replaced.
            Ok(found) if found.is_file() => {
                AtomicWriteFile::open(self.path.canonicalize()?).map(Some)
            }
            Ok(_) => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                AtomicWriteFile::open(end_of_links(&self.path)).map(Some)
            }
            Err(error) => Err(error),
        }
    }

    fn error(&self, cause: io::Error) -> Error {
        Error::Io { path: self.path.clone(), cause }
    }
}

/// Where a file that does not exist yet would be made. The system has ruled out a loop.
fn end_of_links(path: &Path) -> PathBuf {
    fs::read_link(path).map_or(path.to_owned(), |target| end_of_links(&path.with_file_name(target)))
}
