//! The files that commands read and write.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use widemargin::{Destination, Error, Label, Model};

use crate::terminal;

/// The library may gain kinds of model.
pub const UNKNOWN_KIND: &str = "this command does not know the model's kind";

/// A file or standard input, and what to call it.
pub fn open(path: &Path) -> Result<(Box<dyn Read>, String)> {
    if path == Path::new("-") {
        return Ok((Box::new(std::io::stdin().lock()), "standard input".to_owned()));
    }
    let name = path.display().to_string();
    Ok((Box::new(File::open(path).with_context(|| name.clone())?), name))
}

pub fn load_model(path: &Path) -> Result<Model> {
    Model::load(path).map_err(|error| match error {
        Error::Io { .. } => error.into(),
        _ => anyhow::Error::new(error).context(path.display().to_string()),
    })
}

/// A class as a data file would name it.
pub fn integer(label: &Label) -> Result<i64> {
    i64::try_from(label.clone())
        .context("the model's classes are not numbers, as a LIBSVM file's labels are")
}

/// Checks, before any long work, that `path` can be written and is none of the `inputs`.
pub fn destination(path: &Path, inputs: &[&Path]) -> Result<Destination> {
    if path == Path::new("-") {
        bail!("-o takes a file's name; for a file called `-`, write `./-`");
    }
    let existing = path.canonicalize().ok().filter(|path| path.is_file());
    let source = |input: &Path| {
        if input == Path::new("-") { Path::new("/dev/stdin") } else { input }.canonicalize().ok()
    };
    if existing.is_some() && inputs.iter().any(|input| source(input) == existing) {
        bail!("{} is also an input, and would be overwritten", path.display());
    }
    Ok(terminal::uninterrupted(|| Destination::new(path))?)
}

pub fn save(destination: &Destination, bytes: &[u8]) -> Result<()> {
    // A pipe can block for ever, and leaves nothing behind if it is interrupted.
    let is_special = destination.path().metadata().is_ok_and(|found| !found.is_file());
    let write = || destination.write(bytes);
    match if is_special { write() } else { terminal::uninterrupted(write) } {
        Err(Error::Io { cause, .. }) if cause.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}
