//! Writes output safely. A file is replaced atomically, by a rename, and a stream is written in place.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::Error;

/// A path that has been checked to be writable, so that a long fit does not fail only when it is saved.
#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
    target: Target,
}

#[derive(Clone, Debug)]
enum Target {
    /// A regular file or an unused name, after following symbolic links, so that a link is not replaced.
    File(PathBuf),
    /// A device, a named pipe, or a descriptor such as `/dev/fd/3`.
    Stream,
    /// Standard output or error. Its descriptor is duplicated, as reopening it would lose the shared file position.
    #[cfg(unix)]
    Standard { is_stdout: bool },
}

impl Destination {
    /// Checks that `path` can be written. The check leaves no file behind.
    pub fn new(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref().to_owned();
        match Target::checked(&path) {
            Ok(target) => Ok(Self { path, target }),
            Err(cause) => Err(Error::Io { path, cause }),
        }
    }

    /// The path as it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is written in place. Opening or writing a stream may block.
    pub fn is_stream(&self) -> bool {
        !matches!(self.target, Target::File(_))
    }

    /// Whether it is this process's standard output.
    pub fn is_stdout(&self) -> bool {
        match self.target {
            #[cfg(unix)]
            Target::Standard { is_stdout } => is_stdout,
            _ => false,
        }
    }

    /// Writes all of the output. A failure leaves an existing file as it was.
    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        let write = |draft: Draft| {
            draft.file().write_all(bytes)?;
            draft.sync()?;
            draft.commit()
        };
        self.open().and_then(write).map_err(|cause| Error::Io { path: self.path.clone(), cause })
    }

    /// Opens the stream, or a temporary file beside the destination.
    pub fn open(&self) -> io::Result<Draft> {
        let file = match &self.target {
            Target::File(path) => return Draft::beside(path),
            Target::Stream => File::options().append(true).open(&self.path)?,
            #[cfg(unix)]
            Target::Standard { is_stdout } => {
                use std::os::fd::AsFd;
                let (stdout, stderr) = (io::stdout(), io::stderr());
                let descriptor = if *is_stdout { stdout.as_fd() } else { stderr.as_fd() };
                descriptor.try_clone_to_owned()?.into()
            }
        };
        Ok(Draft { file, paths: None })
    }
}

impl Target {
    fn checked(path: &Path) -> io::Result<Self> {
        if path.to_string_lossy().ends_with(std::path::is_separator) || path.is_dir() {
            return Err(ErrorKind::IsADirectory.into());
        }
        let (target, existing) = match fs::metadata(path) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            found => (Self::resolve(std::path::absolute(path)?)?, found),
        };
        match (&target, existing) {
            (Self::File(_) | Self::Stream, Ok(existing)) => {
                target.check_writable(path, &existing)?
            }
            (Self::Stream, Err(error)) => return Err(error),
            _ => {}
        }
        if let Self::File(path) = &target {
            Draft::beside(path)?;
        }
        Ok(target)
    }

    /// Refuses an existing file that may not be written, which a rename would replace regardless.
    fn check_writable(&self, path: &Path, existing: &Metadata) -> io::Result<()> {
        #[cfg(unix)]
        let is_pipe = std::os::unix::fs::FileTypeExt::is_fifo(&existing.file_type());
        #[cfg(not(unix))]
        let is_pipe = !existing.is_file();
        if existing.permissions().readonly() {
            Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"))
        } else if is_pipe {
            // Opening it would wait for a reader, and closing it would end that reader's input.
            Ok(())
        } else {
            File::options().write(true).append(matches!(self, Self::Stream)).open(path).map(drop)
        }
    }

    /// Follows links one at a time, because a descriptor such as `/dev/fd/3` is itself a link to the file that it has
    /// open. The caller's `fs::metadata` has already ruled out a loop.
    fn resolve(path: PathBuf) -> io::Result<Self> {
        let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
        #[cfg(unix)]
        if let Ok(folder) = folder.canonicalize() {
            let is_descriptor = Path::new("/dev/fd").canonicalize().is_ok_and(|own| own == folder);
            if is_descriptor && (path.ends_with("1") || path.ends_with("2")) {
                return Ok(Self::Standard { is_stdout: path.ends_with("1") });
            } else if is_descriptor || folder.starts_with("/proc") {
                return Ok(Self::Stream);
            }
        }
        match fs::read_link(&path) {
            Ok(target) => Self::resolve(folder.join(target)),
            Err(_) if path.exists() && !path.is_file() => Ok(Self::Stream),
            Err(_) => Ok(Self::File(path)),
        }
    }
}

/// Output on its way to a [`Destination`]. Dropping it removes the temporary file.
#[derive(Debug)]
pub struct Draft {
    file: File,
    /// The temporary file, and the file that it is to replace. A stream has neither.
    paths: Option<(TempPath, PathBuf)>,
}

impl Draft {
    /// Creates a temporary file beside `path`. Its name is short, so that the real name may have the maximum length.
    fn beside(path: &Path) -> io::Result<Self> {
        let create = |path: &Path| File::create_new(path);
        let temporary = tempfile::Builder::new().make_in(path.with_file_name(""), create)?;
        let (file, temporary) = temporary.into_parts();
        if let Ok(existing) = fs::metadata(path) {
            // A failure is ignored, since only root may give a file to another user.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(&file, Some(existing.uid()), Some(existing.gid()));
            }
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self { file, paths: Some((temporary, path.to_owned())) })
    }

    /// The file or stream to write to.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// The temporary file, unless this is a stream.
    pub fn temporary(&self) -> Option<&Path> {
        self.paths.as_ref().map(|(temporary, _)| temporary.as_ref())
    }

    /// Waits until a temporary file is on disk.
    pub fn sync(&self) -> io::Result<()> {
        if self.paths.is_some() { self.file.sync_all() } else { Ok(()) }
    }

    /// Renames a [synced](Self::sync) temporary file to the destination.
    pub fn commit(self) -> io::Result<()> {
        let Some((temporary, path)) = self.paths else { return Ok(()) };
        let Err(failure) = temporary.persist(&path) else {
            // Syncing the folder makes the rename durable. Not every system can do it.
            let _ = File::open(path.with_file_name("")).and_then(|folder| folder.sync_all());
            return Ok(());
        };
        match failure.error.kind() {
            // A bind mount, or another user's file in a sticky folder, can be written but not replaced.
            ErrorKind::ResourceBusy | ErrorKind::PermissionDenied => {
                let mut file = File::options().write(true).truncate(true).open(&path)?;
                io::copy(&mut File::open(&failure.path)?, &mut file)?;
                file.sync_all()
            }
            _ => Err(failure.error),
        }
    }
}
