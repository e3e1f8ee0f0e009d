//! Where output goes: a file, which is replaced whole or not at all, or a stream, which is written in place.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::Error;

/// A place for output.
///
/// Making one tests that the place can be written, so that long work need not end in that error.
#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
    target: Target,
}

#[derive(Clone, Debug)]
enum Target {
    /// A regular file or a free name, at the end of any links. A link stays a link.
    File(PathBuf),
    /// A device, a named pipe, or a descriptor such as `/dev/fd/3`.
    Stream,
    /// Opening `/dev/stdout` or `/dev/stderr` anew would not move the position that other writers share.
    #[cfg(unix)]
    Standard { is_stdout: bool },
}

impl Destination {
    /// Checks that `path` can be written. Nothing is left there.
    pub fn new(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref().to_owned();
        match Target::checked(&path) {
            Ok(target) => Ok(Self { path, target }),
            Err(cause) => Err(Error::Io { path, cause }),
        }
    }

    /// The place.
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

    /// Opens the stream, or a temporary file beside the place.
    pub fn open(&self) -> io::Result<Draft> {
        let file = match &self.target {
            Target::File(path) => return Draft::beside(path),
            Target::Stream => File::options().append(true).open(&self.path)?,
            #[cfg(unix)]
            Target::Standard { is_stdout } => {
                use std::os::fd::AsFd;
                let (stdout, stderr) = (io::stdout(), io::stderr());
                if *is_stdout { stdout.as_fd() } else { stderr.as_fd() }
                    .try_clone_to_owned()?
                    .into()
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
            found => (Self::of(std::path::absolute(path)?)?, found),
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

    /// A rename would replace a file that may not be written.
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

    /// Follows links one by one, since a descriptor is a link to the file that it has open. The system has ruled
    /// out a loop.
    fn of(path: PathBuf) -> io::Result<Self> {
        let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
        #[cfg(unix)]
        if let Ok(folder) = folder.canonicalize() {
            let is_own = Path::new("/dev/fd").canonicalize().is_ok_and(|own| own == folder);
            if is_own && (path.ends_with("1") || path.ends_with("2")) {
                return Ok(Self::Standard { is_stdout: path.ends_with("1") });
            } else if is_own || folder.starts_with("/proc") {
                return Ok(Self::Stream);
            }
        }
        match fs::read_link(&path) {
            Ok(target) => Self::of(folder.join(target)),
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
    /// The temporary name is short, so that the file's own may be as long as the system allows.
    fn beside(path: &Path) -> io::Result<Self> {
        let create = |path: &Path| File::create_new(path);
        let temporary = tempfile::Builder::new().make_in(path.with_file_name(""), create)?;
        let (file, temporary) = temporary.into_parts();
        if let Ok(existing) = fs::metadata(path) {
            // Only root may give a file away.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(&file, Some(existing.uid()), Some(existing.gid()));
            }
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self { file, paths: Some((temporary, path.to_owned())) })
    }

    /// What to write to.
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

    /// Puts a [synced](Self::sync) temporary file in its place.
    pub fn commit(self) -> io::Result<()> {
        let Some((temporary, path)) = self.paths else { return Ok(()) };
        let Err(failure) = temporary.persist(&path) else {
            // This makes the rename last, where a folder can be synced at all.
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
