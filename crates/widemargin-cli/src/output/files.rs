//! Saves files so that an error or Ctrl-C leaves the old ones whole.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use widemargin::Destination;

use super::{interrupt, terminal};

/// Checks, before any long work, that `path` can be written and is none of the `inputs`.
pub fn destination(path: &Path, inputs: &[&Path]) -> Result<Destination> {
    if path == Path::new("-") {
        bail!("-o takes a file's name; for a file called `-`, write `./-`");
    }
    if path.is_file() && inputs.iter().any(|input| are_same(input, path)) {
        bail!("{} is also an input, and would be overwritten", path.display());
    }
    // The check creates a temporary file, which Ctrl-C must not leave behind.
    let _saving = interrupt::defer();
    Ok(Destination::new(path)?)
}

/// Whether two paths lead to one file. `-` is standard input.
pub fn are_same(a: &Path, b: &Path) -> bool {
    let source = |path: &Path| {
        let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
        // A file that does not exist yet is known by its folder and its name.
        let in_folder = || {
            let path = std::path::absolute(path).ok()?;
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
        };
        path.canonicalize().ok().or_else(in_folder)
    };
    a == b || source(a).is_some_and(|a| source(b) == Some(a))
}

pub fn save(destination: &Destination, bytes: &[u8]) -> Result<()> {
    save_all(&[(destination, bytes)])
}

/// Saves several files, and replaces none of them until all are written.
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

/// Calls `body` with each destination's position and the file to write.
fn write_all(
    destinations: &[&Destination],
    body: impl Fn(usize, &mut dyn Write) -> Result<()>,
) -> Result<()> {
    let mut drafts = Vec::new();
    for (k, destination) in destinations.iter().enumerate() {
        let name = destination.path().display().to_string();
        // Ctrl-C is not delayed for a pipe, whose opening can block and creates no temporary file.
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
