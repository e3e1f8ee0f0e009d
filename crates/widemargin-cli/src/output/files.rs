//! The files that commands read and write.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use widemargin::{Destination, Error, Label, Model};

use crate::output::interrupt;
use crate::output::terminal;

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
    let model = Model::load(path).map_err(|error| match error {
        Error::Io { .. } => error.into(),
        _ => anyhow::Error::new(error).context(path.display().to_string()),
    })?;
    if model.may_be_cut_short() {
        terminal::warn(&format!(
            "{}: the last line has no line break, so its support vector may be cut short and predict wrongly (if the file is whole, add one)",
            path.display()
        ));
    }
    Ok(model)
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
    // The check makes a temporary file.
    let _saving = interrupt::defer();
    Ok(Destination::new(path)?)
}

pub fn save(destination: &Destination, bytes: &[u8]) -> Result<()> {
    save_all(&[(destination, bytes)])
}

/// No file is replaced until all are written.
pub fn save_all(outputs: &[(&Destination, &[u8])]) -> Result<()> {
    let destinations: Vec<_> = outputs.iter().map(|&(destination, _)| destination).collect();
    write_all(&destinations, |k, out| Ok(out.write_all(outputs[k].1)?))
}

/// Saves what `body` writes, without holding it in memory.
pub fn save_with(
    destination: &Destination,
    body: impl Fn(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    write_all(&[destination], |_, out| body(out))
}

/// `body` gets each destination's position.
fn write_all(
    destinations: &[&Destination],
    body: impl Fn(usize, &mut dyn Write) -> Result<()>,
) -> Result<()> {
    let mut drafts = Vec::new();
    for (k, destination) in destinations.iter().enumerate() {
        let name = destination.path().display().to_string();
        // Opening a pipe can block for ever, and leaves nothing to remove.
        let saving = (!destination.is_stream()).then(interrupt::defer);
        let draft = destination.open().with_context(|| name.clone())?;
        if let Some(mut saving) = saving {
            saving.temporaries.extend(draft.temporary().map(Path::to_owned));
        }
        terminal::write_to(draft.file(), &name, |out| body(k, out))?;
        draft.sync().with_context(|| name.clone())?;
        drafts.push((draft, name));
    }
    let mut saving = interrupt::defer();
    saving.has_replaced |= drafts.iter().any(|(draft, _)| draft.temporary().is_some());
    drafts.into_iter().try_for_each(|(draft, name)| draft.commit().context(name))
}
