//! Standard output, warnings, the progress bar and Ctrl-C.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};
use widemargin::Progress;
use widemargin::io::Note;

use crate::advice;

/// What shells report for a command that SIGINT ended.
const INTERRUPTED: i32 = 130;

/// Draws on stderr, and only if that is a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
/// Held while a file is being replaced.
static SAVING: Mutex<()> = Mutex::new(());

/// Ctrl-C ends the process at once, but lets a file that is being saved be finished or removed.
pub fn exit_on_interrupt() -> Result<()> {
    Ok(ctrlc::set_handler(|| {
        let _saving = SAVING.lock();
        let _ = BARS.clear();
        let _ = writeln!(io::stderr(), "error: interrupted");
        std::process::exit(INTERRUPTED);
    })?)
}

pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _saving = SAVING.lock();
    work()
}

/// A reader that has closed the pipe has seen all that it wanted.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("standard output"),
    }
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    print(&format!("{value:#}\n"))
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
