//! Reports on standard output, and warnings and notes on standard error.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use serde::Serialize;
use widemargin::Destination;

static IS_STDOUT_TAKEN: AtomicBool = AtomicBool::new(false);

/// If the destination is standard output, sends later reports to stderr so that the two do not mix.
pub fn reserve_stdout_for(destination: &Destination) {
    IS_STDOUT_TAKEN.fetch_or(destination.is_stdout(), Ordering::Relaxed);
}

/// Buffers what `body` writes, and puts `name` in any I/O error. A closed pipe is not an error,
/// since its reader has seen all that it wanted.
pub fn write_to(
    out: impl Write,
    name: &str,
    body: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let Err(error) = body(&mut out).and_then(|()| Ok(out.flush()?)) else { return Ok(()) };
    match error.downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::BrokenPipe) => Ok(()),
        Some(_) => Err(error.context(name.to_owned())),
        None => Err(error),
    }
}

pub fn print_with(body: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    if IS_STDOUT_TAKEN.load(Ordering::Relaxed) {
        write_to(io::stderr().lock(), "standard error", body)
    } else {
        write_to(io::stdout().lock(), "standard output", body)
    }
}

pub fn print(text: &str) -> Result<()> {
    print_with(|out| Ok(out.write_all(text.as_bytes())?))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_with(|out| {
        serde_json::to_writer_pretty(&mut *out, value).map_err(io::Error::from)?;
        Ok(writeln!(out)?)
    })
}

pub fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "warning: {message}");
}

pub fn note(message: &str) {
    let _ = writeln!(io::stderr(), "note: {message}");
}
