//! Standard output, warnings and the progress bar.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};
use serde::Serialize;
use widemargin::io::Note;
use widemargin::{Destination, Progress};

use crate::output::advice;

/// Draws on stderr, and only if that is a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

static IS_STDOUT_TAKEN: AtomicBool = AtomicBool::new(false);

/// If a file is to be written to standard output, what is printed from now on goes to stderr.
pub fn keep_clear_of(destination: &Destination) {
    IS_STDOUT_TAKEN.fetch_or(destination.is_stdout(), Ordering::Relaxed);
}

pub fn clear_progress() {
    let _ = BARS.clear();
}

/// Buffers what `body` writes, and calls `out` by `name` if it fails. A reader that has closed the pipe has
/// seen all that it wanted.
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

/// Passes on what a table's reader says, with the flag that changes it.
pub fn tell(note: &Note) {
    let advice = advice::for_note(note).map(|advice| format!(" ({advice})")).unwrap_or_default();
    (if note.is_warning() { warn } else { self::note })(&format!("{note}{advice}"));
}

/// Shows a fit's progress until it is dropped.
pub struct FitBar(ProgressBar);

impl FitBar {
    pub fn new(is_shown: bool) -> Result<Self> {
        if is_shown {
            Self::styled("{spinner} training {elapsed} {wide_msg}")
        } else {
            Ok(Self(ProgressBar::hidden()))
        }
    }

    pub fn for_search() -> Result<Self> {
        Self::styled("searching {wide_bar} {percent:>3}%  {elapsed} gone, {msg}")
    }

    fn styled(template: &str) -> Result<Self> {
        let bar =
            BARS.add(ProgressBar::no_length().with_style(ProgressStyle::with_template(template)?));
        if !BARS.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Ok(Self(bar))
    }

    /// Fits differ so much in length that the time left is best told from the pace of all so far.
    pub fn count(&self, progress: &Progress) -> ControlFlow<()> {
        let (done, all) = (progress.tasks_done as u64, progress.tasks as u64);
        if done > self.0.position() {
            let left = self.0.elapsed().mul_f64(all.saturating_sub(done) as f64 / done as f64);
            self.0.set_length(all);
            self.0.set_position(done);
            self.0.set_message(format!("about {} left", HumanDuration(left)));
        }
        ControlFlow::Continue(())
    }

    pub fn show(&self, progress: &Progress) -> ControlFlow<()> {
        let Progress { iterations, violation, tasks_done, tasks, .. } = *progress;
        match violation {
            _ if self.0.is_hidden() => {}
            _ if tasks > 1 => self.0.set_message(format!("{tasks_done} of {tasks} machines")),
            Some(violation) => self
                .0
                .set_message(format!("{iterations} iterations, KKT violation {violation:.1e}")),
            None if iterations > 0 => self.0.set_message(format!("{iterations} iterations")),
            None => {}
        }
        ControlFlow::Continue(())
    }
}

impl Drop for FitBar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
