//! The files that commands read and write.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use widemargin::io::{Dataset, Reader};
use widemargin::{Classifier, Destination, Error, IndexBase, Label};

use crate::terminal;

/// A file or standard input, and what to call it.
pub fn open(path: &Path) -> Result<(Box<dyn Read>, String)> {
    if path == "-" {
        return Ok((Box::new(std::io::stdin().lock()), "standard input".to_owned()));
    }
    let name = path.display().to_string();
    Ok((Box::new(File::open(path).with_context(|| name.clone())?), name))
}

pub fn read_data(path: &Path, reader: Reader) -> Result<Dataset> {
    let (source, name) = open(path)?;
    Ok(reader.read(source, &name)?)
}

/// Reads data for `model`, with the numbering of its training file.
pub fn read_data_for(model: &Classifier<Label>, path: &Path, reader: Reader) -> Result<Dataset> {
    let data = read_data(path, reader.index_base(model.index_base().unwrap_or(IndexBase::One)))?;
    if data.has_index_below_base() {
        terminal::warn(
            "the data has index 0, but the model counts from 1; it is taken as a feature that training never saw",
        );
    }
    if data.features().iter().all(|row| row.stored() == 0) {
        terminal::warn(
            "no row has a feature: a bare number is a label, and features are `index:value`",
        );
    }
    Ok(data)
}

pub fn load_model(path: &Path) -> Result<Classifier<Label>> {
    Classifier::load(path).map_err(|error| match error {
        Error::Io { .. } => error.into(),
        _ => anyhow::Error::new(error).context(path.display().to_string()),
    })
}

/// Checks, before any long work, that `path` can be written and is none of the `inputs`.
pub fn destination(path: &Path, inputs: &[&Path]) -> Result<Destination> {
    if path == Path::new("-") {
        bail!("-o takes a file's name; for a file called `-`, write `./-`");
    }
    let existing = path.canonicalize().ok().filter(|path| path.is_file());
    let source = |input: &Path| {
        if input == "-" { Path::new("/dev/stdin") } else { input }.canonicalize().ok()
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
